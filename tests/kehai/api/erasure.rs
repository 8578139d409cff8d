use kehai::domain::time::{DAY, HOUR, MINUTE};
use serde_json::json;

use super::{link, view, with};
use crate::support::{NOW, TestApp};

fn disk_holds(app: &TestApp, text: &str) -> bool {
    let files = std::fs::read_dir(app.path().join("data")).unwrap();
    let mut contents = files.map(|file| std::fs::read(file.unwrap().path()).unwrap());
    contents.any(|bytes| memchr::memmem::find(&bytes, text.as_bytes()).is_some())
}

#[test]
fn nothing_brings_an_erased_person_back() {
    let mut app = TestApp::new("");
    let mut events = vec![
        view("the-member", NOW - DAY, "/account/secret-token"),
        view("the-cookie", NOW + 5 * MINUTE, "/a"),
        json!({"user_id": "the-member", "url": "/a", "id": "timed-by-the-server"}),
        with(with(view("the-member", NOW, ""), "event", "purchase"), "order_id", "secret-order"),
    ];
    events.extend((0..12).map(|n| link("the-member", &format!("the-device-{n}"), NOW - HOUR)));
    events.push(link("the-member", "the-cookie", NOW - DAY));
    app.push(events.clone());
    app.push(view("bystander", NOW, "/a"));
    app.erase("the-cookie");
    for _ in 0..2 {
        app.advance(HOUR);
        assert_eq!(app.push(events.clone())["accepted"], 0);
        assert_eq!(app.service.store.held().users, 1);
        app = app.restart();
    }
    assert!(disk_holds(&app, "bystander"));
    assert!(!disk_holds(&app, "the-") && !disk_holds(&app, "secret"));
    app.push(json!({"user_id": "the-member", "url": "/back"}));
    assert_eq!(app.features("the-member")["pages"], json!(["/back"]));
}

#[test]
fn erasing_the_second_user_of_a_computer_spares_the_first() {
    let mut app = TestApp::new("");
    app.push([
        view("kiosk", NOW, "/a"),
        link("first", "kiosk", NOW - DAY),
        link("second", "kiosk", NOW - HOUR),
    ]);
    app.erase("second");
    app = app.restart();
    assert_eq!(app.features("first")["page_views"], 1);
    assert!(!disk_holds(&app, "second"));
}

#[test]
fn an_erasure_covers_events_that_have_not_come_yet_and_expires_with_them() {
    let app = TestApp::new("");
    app.erase("u");
    assert_eq!(app.push(view("u", NOW - DAY, "/late"))["accepted"], 0);
    app.advance(365 * DAY - 1);
    app.service.sweep();
    assert_eq!(app.service.store.held().tombstones, 1);
    app.advance(1);
    app.service.sweep();
    assert_eq!(app.service.store.held().tombstones, 0);
}

#[test]
fn an_erasure_follows_links_only_on_their_own_site_and_can_be_held_to_one() {
    let app = TestApp::new("[sites.a]\n[sites.b]");
    let on =
        |site: &str, user| with(with(view(user, NOW, "/a"), "anonymous_id", "pc"), "site", site);
    let alone = |site: &str| with(view("carol", NOW, "/a"), "site", site);
    app.push([on("a", "alice"), on("b", "bob"), alone("a"), alone("b")]);
    app.erase("alice");
    app.erase("carol?site=a");
    for user in ["bob", "pc", "carol"] {
        app.get(&format!("/users/{user}?site=a")).fails(404, "no events");
        assert_eq!(app.get(&format!("/users/{user}")).ok()["sites"][0]["site"], "b");
    }
}

#[test]
fn a_retried_link_does_not_bring_its_person_back() {
    let app = TestApp::new("");
    let identify = json!({"user_id": "bob", "anonymous_id": "pc", "event": "link", "id": "m1"});
    assert_eq!(app.push(identify.clone())["accepted"], 1);
    app.advance(MINUTE);
    assert_eq!(app.push(identify.clone())["duplicates"], 1);
    app.erase("pc");
    app.advance(MINUTE);
    app.push(identify);
    assert_eq!(app.service.store.held().users, 0);
}
