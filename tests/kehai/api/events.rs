use kehai::domain::time::{DAY, HOUR, MINUTE};
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use super::{link, view, with};
use crate::support::{NOW, TestApp};

#[test]
fn an_empty_service_answers_and_says_why_it_has_no_score() {
    let app = TestApp::new("");
    assert_eq!((app.get("/healthz").status, app.get("/readyz").status), (200, 200));
    app.push([view("new", NOW, "/a"), view("idle", NOW - 30 * DAY, "/a")]);
    for (user, status) in [("new", "no_model"), ("idle", "inactive"), ("nobody", "unknown_user")] {
        let expected = json!({"user_id": user, "status": status, "scores": [], "segments": []});
        assert_eq!(app.get(&format!("/score?user_id={user}")).ok(), expected);
        assert_eq!(app.metric(&format!("kehai_answers_total{{status=\"{status}\"}}")), Some(1.0));
    }
    assert_eq!(app.features("idle")["page_views"], 1);
    app.get("/users/nobody").fails(404, "no events");
    app.advance(60 * DAY);
    assert_eq!(app.get("/score?user_id=idle").ok()["status"], "unknown_user");
}

#[test]
fn a_bad_event_is_rejected_by_index_and_its_batch_goes_on() {
    let app = TestApp::new("");
    let bad = [
        (json!({"url": "/a"}), "no_user"),
        (view("00000000-0000", NOW, "/a"), "placeholder_user"),
        (view("Undefined", NOW, "/a"), "placeholder_user"),
        (view(&"x".repeat(257), NOW, "/a"), "too_long"),
        (view("u", NOW + 10 * MINUTE + 1, "/a"), "in_future"),
        (view("u", NOW - 90 * DAY, "/a"), "too_old"),
        (view("u", NOW, " "), "bad_url"),
        (view("u", NOW, "https://"), "bad_url"),
        (with(view("u", NOW, "/a"), "site", "elsewhere"), "unknown_site"),
        (link("u", "u", NOW), "bad_link"),
        (json!(7), "malformed"),
    ];
    let good = [
        view("u", NOW, "/a"),
        view("u", NOW, "/a?again"),
        with(view("u", NOW - 364 * DAY, ""), "event", " Purchase "),
    ];
    let events: Vec<_> = bad.iter().map(|(event, _)| event).chain(&good).collect();
    let receipt = app.post("/events", json!(events).to_string()).ok();
    assert_eq!((&receipt["accepted"], &receipt["duplicates"]), (&json!(2), &json!(1)));
    for (index, (_, code)) in bad.iter().enumerate() {
        let rejected = &receipt["rejected"][index];
        assert_eq!((&rejected["index"], &rejected["code"]), (&json!(index), &json!(code)));
    }
    assert_eq!(
        app.metric("kehai_events_total{outcome=\"rejected\",reason=\"bad_url\"}"),
        Some(2.0)
    );
}

#[test]
fn a_bad_query_names_its_parameter() {
    let app = TestApp::new("");
    app.get("/score").fails(400, "user_id is missing");
    app.get("/score?user_id=a&user_id=b").fails(400, "user_id is given twice");
    app.get("/score?user_id=a&at=yesterday").fails(400, "at is \"yesterday\"");
    app.get("/score?user_id=a&site=nope").fails(400, "site \"nope\"");
    app.post("/score", r#"[{"user_id":"a"},{"goal":"g"}]"#).fails(400, "query 1: user_id");
    app.post("/score", r#"[{"user_id":"a"},{"user_id":{}}]"#).fails(400, "[1].user_id");
    app.post("/score", r#"[["a"]]"#).fails(400, "a query such as");
    app.post("/score", "").fails(400, "not a query");
    app.get("/users/%FF").fails(400, "id in the path");
    app.get("/nowhere").fails(404, "no such route");
    app.get("/events").fails(405, "method");
    app.get("/score?user_id=a&at=2027-01-01T09:00:00+09:00&cache=1").ok();
}

#[test]
fn ids_are_opaque_and_answers_come_in_order() {
    let app = TestApp::new("");
    app.post(
        "/events",
        r#"[{"user_id":123456789012345678901,"url":"/a"},{"user_id":"007","url":"/a"}]"#,
    )
    .ok();
    let queries = r#"[{"user_id":7},{"user_id":"007"},{"user_id":123456789012345678901}]"#;
    let answers = app.post("/score", queries).ok();
    assert_eq!([0, 1, 2].map(|n| &answers[n]["status"]), ["unknown_user", "no_model", "no_model"]);
    assert_eq!(answers[2]["user_id"], "123456789012345678901");
    assert_eq!(app.post("/score", r#"{"user_id":"007"}"#).ok(), answers[1]);
}

#[test]
fn an_event_id_makes_retries_one_event_for_a_day_per_site_and_user() {
    let mut app = TestApp::new("[sites.a]\n[sites.b]");
    let event =
        |user: &str, site: &str| json!({"user_id": user, "site": site, "url": "/a", "id": "m1"});
    assert_eq!(app.push([event("u", "a"), event("u", "b"), event("v", "a")])["accepted"], 3);
    app = app.restart();
    app.advance(23 * HOUR);
    assert_eq!(app.push(event("u", "a"))["duplicates"], 1);
    app.advance(HOUR);
    assert_eq!(app.push(event("u", "a"))["accepted"], 1);
}

fn random_event(rng: &mut ChaCha8Rng) -> Value {
    let user = format!("u{}", rng.random_range(0..6));
    // Few distinct times, so that events often share a millisecond.
    let time = NOW - rng.random_range(0..12) * [MINUTE, DAY][rng.random_range(0..2)];
    let event = view(
        &user,
        time,
        &format!("/{}", ["a", "b/c", "%61", "thanks", "d"][rng.random_range(0..5)]),
    );
    let event = match rng.random_range(0..12) {
        0 => with(event, "event", "conversion"),
        1 | 2 => with(with(event, "event", "purchase"), "order_id", rng.random_range(1..3)),
        3 => with(with(event, "event", "conversion"), "goal", "signup"),
        4 => with(event, "event", ["add_to_cart", "wish"][rng.random_range(0..2)]),
        5 => with(event, "anonymous_id", format!("u{}", rng.random_range(0..6))),
        _ => event,
    };
    with(event, "site", ["a", "b"][rng.random_range(0..2)])
}

#[test]
fn order_repeats_sweeps_and_restarts_never_change_an_answer() {
    let toml =
        "[sites.a]\nconversion_urls = ['/thanks']\n[sites.b.segments.cart]\naction = 'add_to_cart'";
    let answers = |app: &TestApp| -> Vec<String> {
        let at = |user| [NOW, NOW - 5 * MINUTE, NOW - 4 * DAY].map(|at| (user, at));
        let both = |(user, at)| {
            [format!("/users/u{user}?at={at}"), format!("/score?user_id=u{user}&at={at}")]
        };
        (0..6).flat_map(at).flat_map(both).map(|uri| app.get(&uri).text).collect()
    };
    for seed in 0..12 {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut events: Vec<_> = (0..150).map(|_| random_event(&mut rng)).collect();
        let (plain, mut shuffled) = (TestApp::new(toml), TestApp::new(toml));
        plain.push(events.clone());
        events.extend_from_within(..60);
        events.shuffle(&mut rng);
        for batch in events.chunks(70) {
            shuffled.push(batch);
            shuffled.service.sweep();
            shuffled = shuffled.restart();
        }
        assert_eq!(shuffled.push(events)["accepted"], 0, "seed {seed}");
        assert_eq!(answers(&plain), answers(&shuffled), "seed {seed}");
    }
}
