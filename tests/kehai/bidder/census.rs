//! Segment sizes.

use kehai::domain::time::DAY;
use kehai::model::Model;
use kehai::service::access::Caller;
use serde_json::json;

use super::view;
use crate::support::{NOW, TestApp};

const BASKET: &str = "sites.shop.segments.basket.visited = '/basket'\n";

#[test]
fn a_small_store_is_counted_exactly_and_by_person() {
    let app = TestApp::new(BASKET);
    let sizes = |active, members| {
        let segments = json!([{"id": "shop:basket", "members": members}]);
        let sites = json!([{"site": "shop", "active_users": active, "segments": segments}]);
        json!({"share_read": 1.0, "sites": sites})
    };
    assert_eq!(app.get("/segments/sizes").ok(), sizes(0, 0));
    app.push([
        view("cookie", "/basket"),
        json!({"user_id": "ann", "anonymous_id": "cookie", "url": "/account"}),
        view("bob", "/basket"),
        view("cy", "/"),
        json!({"user_id": "idle", "url": "/basket", "timestamp": NOW - 40 * DAY}),
    ]);
    assert_eq!(app.get("/segments/sizes").ok(), sizes(3, 2));
    assert_eq!(app.metric(r#"kehai_active_users{site="shop"}"#), Some(3.0));
}

#[test]
fn a_large_store_is_estimated_from_a_bounded_sample() {
    let app = TestApp::new(BASKET);
    let page = |n| if n % 4 == 0 { "/basket" } else { "/" };
    app.push((0..10_000).map(|n| view(&format!("u{n}"), page(n))).collect::<Vec<_>>());
    let census = app.service.census(&Caller::OWNER, 2_000).unwrap();
    assert!((0.2..0.21).contains(&census.share_read), "{}", census.share_read);
    assert_eq!(census.sites[0].active_users, 10_000);
    // The store's hash picks the sample. These bounds are seven standard errors wide.
    assert!((1_900..3_100).contains(&census.sites[0].segments[0].members));
}

#[test]
fn a_slow_model_shrinks_the_sample_by_both_of_its_scores() {
    let app = TestApp::new("");
    let model =
        Model::from_bytes(include_bytes!("../sequence/fixtures/attention-1.model")).unwrap();
    app.service.models.publish(&model, "conversion").unwrap();
    app.post("/models/reload", ()).ok();
    let times = [NOW - model.settings.horizon.0, NOW];
    let views = |n| times.map(|time| json!({"user_id": n, "url": "/", "timestamp": time}));
    app.push((1..=1_000).flat_map(views).collect::<Vec<_>>());
    // Each id costs 1 to read, and 20 for each score.
    let census = app.service.census(&Caller::OWNER, 4_100).unwrap();
    assert!((0.1..0.12).contains(&census.share_read), "{}", census.share_read);
}

#[test]
fn sizes_need_an_admin_key_and_show_only_its_sites() {
    let keys = "auth.score = ['score-key-0123456789']\n\
                sites.travel.auth.admin = ['travel-key-0123456789']";
    let app = TestApp::new(&format!("{BASKET}{keys}"));
    app.with_key("score-key-0123456789", "GET", "/segments/sizes", ()).fails(403, "admin");
    let census = app.with_key("travel-key-0123456789", "GET", "/segments/sizes", ()).ok();
    let sites: Vec<_> = census["sites"].as_array().unwrap().iter().map(|it| &it["site"]).collect();
    assert_eq!(sites, ["travel"]);
}
