//! Clusters of real services in one process, on librdkafka's mock broker.

mod faults;
mod models;
mod moving;
mod nodes;
mod same;
mod settings;
mod topic;

use kehai::domain::time::{DAY, MINUTE, Millis};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::support::shop::MODEL;
use crate::support::{NOW, TestApp};

const SITES: &str = "
    [models]
    retrain = false
    [sites.default.segments]
    warm.top_percent = 50
    basket.visited = '/basket'
    [sites.other]";
const IDS: usize = 90;

fn view(user: &str, time: Millis, url: &str) -> Value {
    json!({"site": "default", "user_id": user, "timestamp": time, "url": url})
}

fn link(user: &str, alias: &str, time: Millis) -> Value {
    json!({"site": "default", "user_id": user, "anonymous_id": alias, "timestamp": time, "event": "link"})
}

/// Every kind of event on two sites, with tangled links, and `v0` with more aliases than are read.
fn traffic(seed: u64) -> Vec<Value> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut events: Vec<_> =
        (1..20).map(|n| link("v0", &format!("v{n}"), NOW - 9 * DAY + n * MINUTE)).collect();
    for _ in 0..600 {
        let [user, other] = [(); 2].map(|()| format!("v{}", random.random_range(0..IDS)));
        let mut event = view(&user, NOW - random.random_range(0..8 * DAY), "/basket");
        match random.random_range(0..40) {
            0 => event["anonymous_id"] = other.into(),
            1 => event["event"] = "add_to_cart".into(),
            2 => (event["event"], event["order_id"]) = ("purchase".into(), other.into()),
            3..6 => event["topic"] = other.into(),
            6..10 => {}
            item => event["url"] = format!("/items/{item}").into(),
        }
        if random.random_bool(0.25) {
            event["site"] = "other".into();
        }
        events.push(event);
    }
    events
}

fn single_node() -> TestApp {
    let app = TestApp::new(SITES);
    app.publish(&MODEL);
    app
}

/// What each reading route says about the ids of [`traffic`], and about one that is unknown.
fn answers(app: &TestApp) -> Vec<String> {
    let (mut answers, mut batch) = (Vec::new(), Vec::new());
    for id in (0..=IDS).map(|n| format!("v{n}")) {
        let member = format!("/segments/default:basket?user_id={id}");
        let uris = [format!("/score?user_id={id}"), format!("/users/{id}"), member];
        answers.extend(uris.map(|uri| app.get(&uri).text));
        let bid = json!({"id": "b", "user": {"buyeruid": id}, "device": {"ifa": "v0"}});
        answers.push(app.post("/openrtb", bid.to_string()).ok().to_string());
        batch.extend((0..4).map(|back| json!({"user_id": id, "at": NOW - 2 * back * DAY})));
    }
    answers.push(app.post("/score", Value::from(batch).to_string()).ok().to_string());
    for segment in ["warm", "basket"] {
        let export = app.get(&format!("/segments/default:{segment}/users")).text;
        let mut rows: Vec<_> = export.lines().map(str::to_owned).collect();
        rows.sort();
        answers.extend(rows);
    }
    answers
}

#[track_caller]
fn assert_same(app: &TestApp, expected: &[String]) {
    let found = answers(app);
    found.iter().zip(expected).for_each(|(found, expected)| assert_eq!(found, expected));
    assert_eq!(found.len(), expected.len());
}
