//! Every node gets the trainer's models.

use super::nodes::*;
use super::*;
use crate::support::shop::shop;

fn version(app: &TestApp) -> Value {
    app.get("/models").ok()["models"][0]["version"].clone()
}

#[test]
fn what_is_published_on_the_trainer_reaches_every_node_and_stays() {
    let kafka = Kafka::start();
    let mut nodes = kafka.cluster(2, 1);
    nodes[0].publish(&MODEL);
    eventually("the model is copied", || version(&nodes[1]) == *MODEL.version);
    nodes[0].freeze();
    assert_eq!(version(&nodes.remove(1).reopen()), *MODEL.version);
}

#[test]
fn the_trainer_alone_retrains_and_learns_what_one_node_would() {
    let (kafka, one) = (Kafka::start(), TestApp::new(""));
    let mut nodes = kafka.plan(2, 1, "");
    let other = nodes.remove(1).start().ready();
    let events = shop(2500, 42);
    one.push_log(&events);
    other.push_log(&events);
    one.service.retrain_if_due();
    assert!(version(&one).is_string());
    other.service.retrain_if_due();
    let trainer = nodes.remove(0).start();
    eventually("the model is trained and copied", || version(&other).is_string());
    assert_eq!([version(&trainer), version(&other)], [version(&one), version(&one)]);
    assert!(other.service.retraining.attempts("default").is_empty());
}
