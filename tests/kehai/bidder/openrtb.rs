//! Finding the user of a bid request, and the answer's shape.

use kehai::config::Config;
use kehai::domain::time::DAY;
use kehai::learn::Options;
use kehai::model::{Kind, Model};
use serde_json::{Value, json};

use super::{bid, view};
use crate::support::models::trained;
use crate::support::shop::{MODEL, shop};
use crate::support::{NOW, TestApp, gzip};

/// Simulated: 2 KB of version 2.6, under GDPR, with consent for vendor 123.
const REALISTIC: &str = include_str!("bid-request.json");
const VENDOR: &str = "openrtb.tcf_vendor_id = 123\n";
const TWO_SITES: &str = r#"
    sites.shop.segments.basket.visited = "/basket"
    sites.shop.segments.seen.min_views = 1
    sites.shop-2.segments.seen.min_views = 1
    sites.travel.segments.basket.visited = "/basket"
"#;

fn serving(model: &Model) -> TestApp {
    let app = TestApp::new(&format!("{VENDOR}sites.default.segments.any.min_probability = 0.0"));
    app.publish(model);
    app.push([view("u1", "/basket")]);
    app
}

#[test]
fn a_bid_request_gets_the_scores_of_its_user_with_a_quick_or_a_slow_model() {
    let slow = trained(&shop(700, 42), &Options { kind: Kind::Lstm, ..Options::default() });
    for model in [&*MODEL, &slow] {
        let app = serving(model);
        let scores = app.get("/score?user_id=u1").ok()["scores"].take();
        let value = scores[0]["probability"].as_f64().unwrap().to_string();
        let data = json!([
            {"id": "kehai", "name": "default", "segment": [{"id": "default:any", "value": value}]}
        ]);
        let expected = json!({
            "id": "7979d0c78074638bbdf739ffdf285c7e1c74a691", "status": "ok",
            "id_source": "user.buyeruid", "user": {"data": data}, "scores": scores,
        });
        let large = format!("{REALISTIC}{}", " ".repeat(20_000));
        for body in [REALISTIC.into(), gzip(REALISTIC), gzip(&large), large.into_bytes()] {
            assert_eq!(app.post("/openrtb", body).ok(), expected);
        }
        let matched = r#"kehai_openrtb_lookups_total{source="user.buyeruid",status="ok"}"#;
        assert_eq!(app.metric(matched), Some(4.0));
    }
}

#[test]
fn one_call_answers_for_each_site_that_the_key_reaches() {
    let keys = r#"
        auth.admin = ["admin-key-0123456789"]
        auth.ingest = ["ingest-key-0123456789"]
        sites.shop-2.auth.score = ["second-key-0123456789"]
    "#;
    let app = TestApp::new(&format!("{TWO_SITES}{keys}"));
    let events = [("shop", "/basket"), ("shop-2", "/"), ("travel", "/")]
        .map(|(site, url)| json!({"user_id": "u1", "site": site, "url": url}));
    app.with_key("admin-key-0123456789", "POST", "/events", json!(events).to_string()).ok();
    let ask = |key| app.with_key(key, "POST", "/openrtb", r#"{"id":"1","user":{"buyeruid":"u1"}}"#);
    let second = json!({"id": "kehai", "name": "shop-2", "segment": [{"id": "shop-2:seen"}]});
    let segments = json!([{"id": "shop:basket"}, {"id": "shop:seen"}]);
    let first = json!({"id": "kehai", "name": "shop", "segment": segments});
    assert_eq!(ask("admin-key-0123456789").ok()["user"]["data"], json!([second, first]));
    assert_eq!(ask("second-key-0123456789").ok()["user"]["data"], json!([second]));
    ask("ingest-key-0123456789").fails(403, "score role");
    app.post("/openrtb", REALISTIC).fails(401, "key");
}

fn eid(source: &str, id: &str) -> Value {
    json!({"uids": [{"atype": 1, "id": id}], "source": source})
}

#[test]
fn ids_are_tried_in_the_configured_order_until_one_is_active() {
    let sources = r#"["device.ifa", "eids:a.example", "eids:b.example", "user.buyeruid"]"#;
    let app = TestApp::new(&format!("openrtb.id_sources = {sources}"));
    let idle = json!({"user_id": "idle", "url": "/", "timestamp": NOW - 40 * DAY});
    app.push([view("u1", "/"), view("u2", "/"), view("7", "/"), idle]);
    let source = |user: Value, ifa: &str| {
        let answer = bid(&app, json!({"user": user, "device": {"ifa": ifa}}));
        format!("{} {}", answer["id_source"].as_str().unwrap_or("-"), answer["status"])
    };
    let both = json!({"eids": [eid("b.example", "u1")], "ext": {"eids": [eid("A.example", "u2")]}});
    assert_eq!(source(json!({"buyeruid": "u1"}), "u2"), r#"device.ifa "no_model""#);
    assert_eq!(source(both, "stranger"), r#"eids:a.example "no_model""#);
    assert_eq!(source(json!({"buyeruid": 7}), "idle"), r#"user.buyeruid "no_model""#);
    assert_eq!(source(json!({"buyeruid": "stranger"}), "idle"), r#"device.ifa "inactive""#);
    let unlisted = json!({"id": "u1", "eids": [eid("c.example", "u1")]});
    assert_eq!(source(unlisted, "00000000-0000-0000-0000-000000000000"), r#"- "unknown_user""#);
    for (source, status, count) in [
        ("device.ifa", "inactive", 2.0),
        ("device.ifa", "unknown_user", 1.0),
        ("eids:a.example", "no_model", 1.0),
        ("none", "unknown_user", 1.0),
    ] {
        let series =
            format!(r#"kehai_openrtb_lookups_total{{source="{source}",status="{status}"}}"#);
        assert_eq!(app.metric(&series), Some(count), "{series}");
    }
}

#[test]
fn malformed_eids_are_passed_over_and_many_are_capped() {
    let app = TestApp::new(r#"openrtb.id_sources = ["eids:a.example"]"#);
    app.push([view("u1", "/")]);
    let uids = json!([null, 5, {}, {"id": ""}, {"id": []}, {"id": "x".repeat(300)}, {"id": "u1"}]);
    let eids = json!([
        null, "a", [], {}, {"source": 1}, {"source": "a.example"},
        {"source": "a.example", "uids": {"id": "x"}}, {"source": "a.example", "uids": uids},
    ]);
    assert_eq!(bid(&app, json!({"user": {"eids": eids, "ext": 3}}))["id_source"], "eids:a.example");

    let many: Vec<_> = (0..1000).map(|n| eid("a.example", &format!("x{n}"))).collect();
    let miss = json!({"id": "r1", "status": "unknown_user", "user": {"data": []}, "scores": []});
    assert_eq!(bid(&app, json!({"user": {"eids": many}})), miss);
    let series = r#"kehai_openrtb_lookups_total{source="eids:a.example",status="unknown_user"}"#;
    assert_eq!(app.metric(series), Some(4.0));
}

#[test]
fn what_is_no_bid_request_is_refused_with_its_cause() {
    let app = TestApp::new("");
    for (body, words) in [
        ("", "one OpenRTB bid request"),
        ("[{}]", "one OpenRTB bid request"),
        (r#"{"openrtb":{"id":"1"}}"#, "has no id"),
        (r#"{"id":"1"} {}"#, "not valid JSON"),
        (&REALISTIC[..1000], "not valid JSON"),
    ] {
        app.post("/openrtb", body.to_owned()).fails(400, words);
    }
    app.post("/openrtb", gzip(" ".repeat(17 << 20))).fails(413, "once expanded");
    let deep = format!("{}1{}", r#"{"ext":"#.repeat(100_000), "}".repeat(100_000));
    app.post("/openrtb", format!(r#"{{"id":"1","user":{deep},"regs":{deep}}}"#)).ok();
}

#[test]
fn bad_settings_name_their_key() {
    for (setting, words) in [
        (r#"id_sources = ["buyeruid"]"#, "give user.buyeruid"),
        (r#"id_sources = ["eids:"]"#, "openrtb.id_sources"),
        ("tcf_vendor_id = 0", "openrtb.tcf_vendor_id"),
        (r#"skip_rules = ["ccpa"]"#, "us_privacy"),
    ] {
        let error = Config::parse(&format!("[openrtb]\n{setting}"), []).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}
