//! From `kehai train` to the HTTP answers.

use std::sync::Arc;

use kehai::domain::time::{DAY, HOUR};
use kehai::model::Model;
use serde_json::{Value, json};

use super::journeys::{Rule, events, one_page, one_page_and_a_thin_goal};
use crate::support::binary::{run, write_log};
use crate::support::models::probability;
use crate::support::{NOW, TestApp, named, view};

/// Trains on a simulated log, into the app's folder. Returns everything printed.
fn train(app: &TestApp, rule: Rule, kind: &str, toml: &str) -> String {
    write_log(app.path(), &events(rule, 500, 1));
    std::fs::write(app.path().join("site.toml"), toml).unwrap();
    let ran = run(app.path(), &format!("train log.csv --config site.toml --model {kind}")).exits(0);
    app.post("/models/reload", ()).ok();
    ran.err + &ran.out
}

#[test]
fn one_attention_model_serves_every_goal_and_shows_its_days() {
    let app = TestApp::new("");
    let printed =
        train(&app, one_page_and_a_thin_goal, "attention", "sites.default.history = '123d'");
    assert!(printed.contains("retention keeps only 90d"), "{printed}");
    for (user, middle) in [("keen", "/basket"), ("idle", "/jobs")] {
        let visits = [(5, "/home"), (3, middle), (1, "/home")];
        let event =
            |(days, url)| json!({"user_id": user, "timestamp": NOW - days * DAY, "url": url});
        app.push(visits.map(event).to_vec());
    }

    let scores = |user: &str| app.get(&format!("/score?user_id={user}")).ok()["scores"].take();
    let (keen, idle) = (scores("keen"), scores("idle"));
    let probability = |score: &Value| score["probability"].as_f64().unwrap();
    assert_eq!([&keen[0]["goal"], &keen[1]["goal"]], ["conversion", "thin"]);
    assert_eq!(keen[0]["model"], keen[1]["model"]);
    assert!((0..2).all(|goal| probability(&keen[goal]) > 2.0 * probability(&idle[goal])));

    let explained = app.get("/users/keen").ok()["profiles"][0]["score"].take();
    assert_eq!(explained["probability"], keen[0]["probability"]);
    let days = explained["attended_days"].as_array().unwrap();
    let basket = days.iter().find(|day| day["day"] == "2026-12-29").unwrap();
    assert_eq!((days.len(), &basket["signals"]), (3, &json!(["path /basket"])));
}

#[test]
fn best_publishes_a_model_and_says_why_it_is_of_that_kind() {
    let app = TestApp::new("");
    let printed = train(&app, one_page, "best", "");
    assert!(printed.contains("clearly better") && printed.contains("lstm: log loss"), "{printed}");
    app.push(json!({"user_id": "u", "url": "/basket"}));
    assert_eq!(app.get("/score?user_id=u").ok()["status"], "ok");
}

/// The files are never written again: a change to the input or the networks must not move a score.
#[test]
fn models_of_the_first_format_score_as_they_did() {
    let files: [(&[u8], f64); 2] = [
        (include_bytes!("fixtures/svm-1.model"), 0.026_673_12),
        (include_bytes!("fixtures/attention-1.model"), 0.011_467_25),
    ];
    let events = [
        view("u", NOW - 20 * DAY, "/news"),
        named("u", NOW - 19 * DAY, "conversion"),
        view("u", NOW - 2 * DAY, "/basket"),
        view("u", NOW - 2 * DAY + 60_000, "/home"),
        view("u", NOW - 3 * HOUR, "/home"),
    ];
    let scored = files
        .map(|(bytes, _)| probability(&Arc::new(Model::from_bytes(bytes).unwrap()), &events, 0));
    let is_same = |index: usize| (scored[index] / files[index].1 - 1.0).abs() < 1e-4;
    assert!(is_same(0) && is_same(1), "{scored:?}");
}
