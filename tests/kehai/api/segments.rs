use axum::body::Body;
use axum::http::Request;
use http_body_util::BodyExt;
use hyper::service::Service as _;
use kehai::domain::time::{DAY, HOUR};
use serde_json::{Value, json};

use super::{view, with};
use crate::support::{NOW, TestApp, config};

#[test]
fn a_rule_holds_when_all_its_conditions_do() {
    let app = TestApp::new(
        "[sites.shop.segments.basket]\nvisited = '/basket*'\nwithin = '3d'\nmin_views = 2\nnot_converted_within = '7d'
         [sites.shop.segments.cart]\naction = 'Add_To_Cart'",
    );
    let twice = |user: &str, first| {
        [view(user, first, "https://a.example/basket"), view(user, NOW, "/basket/2")]
    };
    app.push(
        [
            twice("in", NOW - 3 * DAY + 1),
            twice("late", NOW - 3 * DAY),
            twice("bought", NOW - HOUR),
            twice("=cmd", NOW - 1),
        ]
        .concat(),
    );
    app.push([
        with(view("bought", NOW - 6 * DAY, ""), "event", "purchase"),
        with(view("late", NOW, ""), "event", "add_to_cart"),
    ]);
    for (user, segments) in
        [("in", json!(["shop:basket"])), ("late", json!(["shop:cart"])), ("bought", json!([]))]
    {
        assert_eq!(app.get(&format!("/score?user_id={user}")).ok()["segments"], segments);
        let expected = json!({"segment": "shop:basket", "user_id": user, "member": user == "in"});
        assert_eq!(app.get(&format!("/segments/shop:basket?user_id={user}")).ok(), expected);
    }
    let export = app.get("/segments/shop:basket/users").text;
    let mut rows: Vec<_> = export.lines().collect();
    rows.sort_unstable();
    assert_eq!(rows, ["'=cmd,", "in,", "user_id,probability"]);
    app.get("/segments/shop:none?user_id=in").fails(404, "no segment");
}

#[test]
fn a_holdout_is_a_stable_share_of_the_site() {
    let rule = "min_views = 1\nholdout_percent = 20";
    let app = TestApp::new(&format!("[sites.s.segments.a]\n{rule}\n[sites.s.segments.b]\n{rule}"));
    app.push((0..2000).map(|n| view(&format!("u{n}"), NOW, "/a")).collect::<Value>());
    let members = |app: &TestApp, id: &str| {
        let text = app.get(&format!("/segments/s:{id}/users")).text;
        text.lines().skip(1).map(String::from).collect::<std::collections::BTreeSet<_>>()
    };
    let first = members(&app, "a");
    assert!((1540..1660).contains(&first.len()), "{}", first.len());
    assert_eq!(members(&app.restart(), "b"), first);
}

#[test]
fn correcting_a_pattern_repairs_the_history() {
    let app = TestApp::new("[sites.s]\nconversion_urls = ['/wrong']\nkeep_query = ['id']");
    app.push([view("u", NOW - DAY, "/thanks"), view("u", NOW, "/item.php?utm=x&id=3")]);
    assert_eq!(app.features("u")["pages"], json!(["/item.php?id=3", "/thanks"]));
    app.service.reload_config(config("[sites.s]\nconversion_urls = ['/thanks']")).unwrap();
    assert_eq!(
        (&app.features("u")["conversions"], &app.features("u")["page_views"]),
        (&json!(1), &json!(1))
    );
}

#[test]
fn queries_that_arrive_together_each_get_their_own_answer() {
    let app = TestApp::new("[sites.shop.segments.basket]\nvisited = '/basket'");
    let page = |n: usize| if n.is_multiple_of(3) { "/basket" } else { "/" };
    app.push((0..150).map(|n| view(&format!("u{n}"), NOW, page(n))).collect::<Value>());
    let ask = |n| {
        let request = Request::get(format!("/score?user_id=u{n}")).body(Body::empty()).unwrap();
        app.runtime.spawn(app.front.call(request))
    };
    for (n, asked) in (0..200).map(ask).collect::<Vec<_>>().into_iter().enumerate() {
        let body = app.runtime.block_on(asked).unwrap().unwrap().into_body();
        let body = app.runtime.block_on(body.collect()).unwrap().to_bytes();
        let answer: Value = serde_json::from_slice(&body).unwrap();
        assert_eq!(answer["user_id"], format!("u{n}"));
        assert_eq!(answer["status"] == "unknown_user", n >= 150);
        assert_eq!(answer["segments"] == json!(["shop:basket"]), n < 150 && page(n) == "/basket");
    }
}
