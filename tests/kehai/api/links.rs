use kehai::domain::time::{DAY, HOUR};
use serde_json::json;

use super::{link, view, with};
use crate::support::{NOW, TestApp};

#[test]
fn browsing_logging_in_and_buying_is_one_person_from_either_id() {
    let app = TestApp::new("");
    let order = |id: &str| json!({"user_id": id, "timestamp": NOW - DAY, "event": "purchase", "order_id": "o1"});
    app.push([
        json!({"anonymous_id": "cookie", "timestamp": NOW - 3 * DAY, "url": "/a"}),
        link("member", "cookie", NOW - 2 * DAY),
        order("member"),
        order("cookie"),
        view("cookie", NOW - HOUR, "/b"),
    ]);
    assert_eq!(app.features("cookie"), app.features("member"));
    assert_eq!(
        (&app.features("member")["pages"], &app.features("cookie")["conversions"]),
        (&json!(["/b"]), &json!(1))
    );
    app.get(&format!("/users/member?at={}", NOW - 2 * DAY - 1)).fails(404, "no events");
    app.get(&format!("/users/member?at={}", NOW - 2 * DAY)).ok();
}

#[test]
fn two_known_users_never_merge() {
    let app = TestApp::new("");
    app.push([
        view("alice", NOW, "/alice"),
        view("bob", NOW, "/bob"),
        view("kiosk", NOW, "/kiosk"),
        link("bob", "kiosk", NOW - DAY),
        link("alice", "kiosk", NOW - 2 * DAY),
        link("bob", "alice", NOW - HOUR),
        with(view("null", NOW, "/null"), "anonymous_id", "stranger"),
        with(view("bob", NOW, "/bob"), "anonymous_id", "00000000-0000-0000-0000-000000000000"),
    ]);
    assert_eq!(app.features("kiosk")["pages"], json!(["/alice", "/kiosk"]));
    assert_eq!(app.features("bob")["pages"], json!(["/bob"]));
    app.get("/users/null").fails(404, "no events");
}

#[test]
fn a_synced_cookie_follows_its_visitor_to_their_account() {
    let app = TestApp::new("");
    app.push([
        view("member", NOW, "/a"),
        link("member", "dmp", NOW - DAY),
        link("dmp", "dsp", NOW - HOUR),
    ]);
    assert_eq!(app.get("/users/dsp").ok()["sites"][0]["person"], "member");
    assert_eq!(app.features("dsp")["pages"], json!(["/a"]));
}

#[test]
fn only_the_eight_newest_links_are_read() {
    let app = TestApp::new("");
    for n in 0..10 {
        app.push([
            view(&format!("c{n}"), NOW, &format!("/{n}")),
            link("u", &format!("c{n}"), NOW - 10 + n),
        ]);
    }
    let newest: Vec<_> = (2..10).map(|n| format!("/{n}")).collect();
    assert_eq!(app.features("u")["pages"], json!(newest));
    assert_eq!(app.features("c9"), app.features("u"));
    app.push(link("u", "c0", NOW));
    assert_eq!(app.features("c0")["pages"][0], "/0");
}
