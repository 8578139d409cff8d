//! A service that trains its own models, on a clock that the test moves.

use kehai::domain::event::RawEvent;
use kehai::domain::time::{DAY, HOUR, MINUTE, SECOND, Span};
use kehai::learn::Options;
use kehai::model::Kind;
use serde_json::{Value, json};

use crate::support::models::trained;
use crate::support::shop::*;
use crate::support::{Events, NOW, TestApp, named, view};

const GOAL: &str = "conversion";

/// Lets `time` pass and the service train, and returns `/models`.
fn after(app: &TestApp, time: i64) -> Value {
    app.advance(time);
    app.service.retrain_if_due();
    app.get("/models").ok()
}

fn count(app: &TestApp, outcome: &str) -> f64 {
    app.metric(&format!("kehai_retrainings_total{{outcome=\"{outcome}\"}}")).unwrap()
}

#[track_caller]
fn assert_attempt(models: &Value, outcome: &str, words: &str) {
    let attempt = &models["retraining"][0];
    assert!(
        attempt["outcome"] == outcome && attempt["message"].as_str().unwrap().contains(words),
        "{attempt}"
    );
}

/// A service that has `events`, and a model of the shop that a person published just now.
fn serving(toml: &str, events: &[RawEvent<'_>]) -> TestApp {
    let app = TestApp::new(toml);
    app.publish(&MODEL);
    // The first run is timed by the file, and so by the real clock. This puts it behind us.
    after(&app, 0);
    app.push_log(events);
    app
}

#[test]
fn an_empty_service_comes_to_serve_a_model_of_its_own() {
    let app = TestApp::new("");
    assert_attempt(&after(&app, 0), "waiting", "no page views");

    let (older, newer): (Events, Events) =
        shop(2000, 30).into_iter().partition(|event| event.time < Some(NOW - 4 * DAY));
    app.push_log(&newer);
    // Nothing is trained while history is still pouring in.
    assert_attempt(&after(&app, MINUTE), "waiting", "no page views");
    assert_attempt(&after(&app, HOUR), "waiting", "needs at least 8.0");

    app.push_log(&older);
    app.push_log(&visit(&["/items/1", "/basket"]));
    assert_eq!(app.get("/score?user_id=new").ok()["status"], "no_model");
    after(&app, MINUTE);
    let models = after(&app, 5 * HOUR);
    assert_attempt(&models, "published", "");
    let score = &app.get("/score?user_id=new").ok()["scores"][0];
    assert_eq!(score["model"], models["models"][0]["version"]);
    assert!((0.1..0.3).contains(&score["probability"].as_f64().unwrap()), "{score}");

    after(&app, 23 * HOUR);
    assert_eq!(count(&app, "published"), 1.0);
    after(&app, HOUR);
    assert_eq!(count(&app, "published"), 2.0);
}

#[test]
fn the_kind_and_settings_are_kept() {
    let options = Options {
        kind: Kind::SessionLogistic,
        horizon: Some(Span(5 * DAY)),
        lookback: Some(Span(2 * DAY)),
        seed: 9,
        ..Options::default()
    };
    let (app, old) = (serving("", &shop(2500, 30)), trained(&shop(1000, 30), &options));
    app.publish(&old);
    assert_attempt(&after(&app, DAY), "published", "");
    let new = app.service.models.load().unwrap().remove(0).model;
    assert!(new.version != old.version && new.kind == old.kind && new.settings == old.settings);
}

#[test]
fn a_pinned_model_stays() {
    let app = serving("", &shop(2000, 30));
    assert_attempt(&after(&app, DAY), "published", "");
    app.service.models.rollback("default", GOAL).unwrap();
    let models = after(&app, DAY);
    assert_attempt(&models, "pinned", "kehai train");
    assert_eq!(models["models"][0]["version"], MODEL.version);
}

/// Twelve weeks in which conversions fell to a quarter `days` ago.
fn collapse(days: i64) -> Events {
    let mut events = Vec::new();
    for n in 0..4000 {
        let (user, time) = (format!("u{n}"), NOW - 84 * DAY + n * 30 * MINUTE);
        events.push(view(&user, time, if n % 2 == 0 { "/basket" } else { "/about" }));
        if n % if time < NOW - days * DAY { 2 } else { 8 } == 0 {
            events.push(named(&user, time + HOUR, "conversion"));
        }
    }
    events
}

#[test]
fn a_candidate_is_held_back_until_it_is_right_on_later_data() {
    assert_attempt(&after(&serving("", &collapse(60)), DAY), "published", "");

    let app = serving("", &collapse(20));
    let models = after(&app, DAY);
    assert_attempt(&models, "rejected", "times the conversions");
    assert_eq!(
        (&models["models"][0]["version"], count(&app, "rejected")),
        (&json!(MODEL.version), 1.0)
    );
}

#[test]
fn with_little_memory_it_learns_from_a_sample_or_says_why_not() {
    let mut events = shop(6000, 42);
    events.extend((0..100_000).map(|n| view(&format!("passer-by {n}"), NOW - n * SECOND, "/")));
    let app = serving("store.max_memory = '44MiB'", &events);
    assert_attempt(&after(&app, DAY), "published", "");
    assert_near(
        after_basket(&app.service.models.load().unwrap()[0].model, 6 * HOUR),
        LEFT_THE_BASKET,
    );

    assert_attempt(&after(&TestApp::new("store.max_memory = '4MiB'"), 0), "failed", "max_memory");
}

#[test]
fn it_can_be_turned_off() {
    let app = serving("models.retrain = false", &shop(1000, 30));
    assert_eq!(after(&app, 2 * DAY)["retraining"], json!([]));
}

#[test]
fn an_old_backup_does_not_replace_a_newer_model() {
    let mut events = shop(2000, 30);
    events.retain(|event| event.time < Some(NOW - 5 * DAY));
    assert_attempt(&after(&serving("", &events), DAY), "waiting", "older events");
}

#[test]
fn a_file_that_was_never_loaded_is_not_overwritten() {
    let app = TestApp::new("");
    let file = app.path().join("models/default.conversion.model");
    std::fs::create_dir(app.path().join("models")).unwrap();
    std::fs::write(&file, "half a model").unwrap();
    app.push_log(&shop(2000, 30));
    assert_attempt(&after(&app, 0), "failed", "default.conversion.model");
    assert_eq!(std::fs::read(file).unwrap(), b"half a model");
}
