//! The Segment tracking API, through the real router.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kehai::domain::time::{HOUR, MINUTE, Millis, format_time};
use serde_json::{Value, json};

use crate::support::{NOW, TestApp, gzip};

fn page(id: &str, time: Millis, url: &str) -> Value {
    json!({
        "type": "page", "userId": null, "anonymousId": "guest", "messageId": id,
        "timestamp": format_time(time), "properties": { "url": url },
    })
}

fn send(app: &TestApp, route: &str, body: &Value) -> Value {
    app.post(&format!("/v1/{route}"), body.to_string()).ok()
}

#[test]
fn a_guest_who_logs_in_and_buys_is_one_person() {
    let app = TestApp::new("");
    let order =
        json!({ "userId": 42, "event": "Order Completed", "properties": { "order_id": "A" } });
    let batch = json!({ "batch": [page("1", NOW - 5 * MINUTE, "/a"), page("2", NOW, "/b")] });
    let receipt = json!({ "success": true, "accepted": 2, "duplicates": 0, "rejected": [] });
    assert_eq!(send(&app, "batch", &batch), receipt);
    send(&app, "identify", &json!({ "userId": "42", "anonymousId": "guest" }));
    assert_eq!(app.features("42")["dwell_minutes"], 5.0);

    for _reopened in 0..2 {
        app.advance(MINUTE);
        send(&app, "track", &order);
    }
    send(&app, "alias", &json!({ "userId": "42", "previousId": "phone" }));
    assert_eq!(app.features("guest")["conversions"], 1);
    assert_eq!(app.features("phone"), app.features("42"));
}

#[test]
fn every_route_implies_its_type() {
    let app = TestApp::new("");
    for route in ["page", "screen", "track", "identify", "group", "alias"] {
        let message = json!({
            "userId": route, "anonymousId": format!("{route}-guest"), "previousId": "earlier",
            "name": "Home", "event": "Tapped", "properties": { "path": "/a" },
        });
        assert_eq!(send(&app, route, &message)["accepted"], 1, "{route}");
    }
    assert_eq!(app.features("screen")["pages"], json!(["/screen/Home"]));
    assert_eq!(app.features("track")["page_views"], 0);
}

#[test]
fn a_retry_is_a_duplicate_though_its_corrected_time_moves() {
    let mut app = TestApp::new("");
    let batch =
        json!({ "batch": [page("1", NOW + HOUR, "/a")], "sentAt": format_time(NOW + HOUR) });
    assert_eq!(send(&app, "batch", &batch)["accepted"], 1);
    for _ in 0..2 {
        app.advance(10 * MINUTE);
        assert_eq!(send(&app, "batch", &batch)["duplicates"], 1);
        app = app.restart();
    }
    assert_eq!(app.features("guest")["page_views"], 1);

    let mut another_users = page("1", NOW, "/a");
    another_users["anonymousId"] = json!("other");
    assert_eq!(send(&app, "page", &another_users)["accepted"], 1);
}

#[test]
fn placeholders_link_nobody() {
    let app = TestApp::new("");
    let identify = |guest| json!({ "type": "identify", "userId": "null", "anonymousId": guest });
    send(&app, "batch", &json!([page("1", NOW, "/a"), identify("guest"), identify("other")]));
    assert_eq!(app.get("/users/other").status, 404);
    assert_eq!(app.get("/users/null").status, 404);
}

#[test]
fn crawlers_are_dropped_and_counted() {
    let app = TestApp::new("");
    let mut message = page("1", NOW, "/a");
    message["context"] = json!({ "userAgent": "Mozilla/5.0 (compatible; bingbot/2.0)" });
    assert_eq!(send(&app, "page", &message)["rejected"][0]["code"], "crawler");
    assert_eq!(app.get("/users/guest").status, 404);
    assert_eq!(app.metric(r#"kehai_events_total{outcome="rejected",reason="crawler"}"#), Some(1.0));
}

#[test]
fn a_gzipped_body_that_calls_itself_a_form_is_read() {
    let app = TestApp::new("");
    let headers =
        [("content-type", "application/x-www-form-urlencoded"), ("content-encoding", "gzip")];
    let body = gzip(json!({ "batch": [page("1", NOW, "/a")] }).to_string());
    assert_eq!(app.request("POST", "/v1/batch", &headers, body).ok()["accepted"], 1);
    app.post("/v1/batch", r#"{"batch":["#).fails(400, "not valid JSON");
}

#[test]
fn the_key_comes_in_a_header_or_the_body_and_chooses_the_site() {
    let app = TestApp::new(
        r#"auth = { admin = ["admin"], score = ["score"] }
        sites.blog = {}
        sites.shop.auth.ingest = ["in:gest"]"#,
    );
    let post = |authorization: Option<String>, write_key: Value| {
        let body = json!({ "batch": [page("1", NOW, "/a")], "writeKey": write_key }).to_string();
        let header = authorization.as_deref().map(|value| ("authorization", value));
        app.request("POST", "/v1/batch", header.as_slice(), body)
    };
    let basic = |key: &str| Some(format!("Basic {}", BASE64_STANDARD.encode(format!("{key}:"))));
    post(None, json!(null)).fails(401, "writeKey");
    post(None, json!("wrong")).fails(401, "not configured");
    post(basic("wrong"), json!("in:gest")).fails(401, "not configured");
    post(Some("Basic ???".into()), json!(null)).fails(401, "not configured");
    post(basic("score"), json!(null)).fails(403, "ingest");
    app.post("/v1/batch", " ".repeat(2 << 20)).fails(401, "1 MiB");
    let user = || app.with_key("admin", "GET", "/users/guest", ());
    assert_eq!(user().status, 404);

    assert_eq!(post(basic("in:gest"), json!(null)).ok()["accepted"], 1);
    assert_eq!(post(None, json!("in:gest")).ok()["duplicates"], 1);
    assert_eq!(post(Some("Bearer in:gest".into()), json!("a source's")).ok()["duplicates"], 1);
    assert_eq!(user().ok()["profiles"][0]["site"], "shop");
}
