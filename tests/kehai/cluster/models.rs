//! Every node gets the trainer's models.

use super::{nodes::*, *};

fn version(app: &TestApp) -> Value {
    app.get("/models").ok()["models"][0]["version"].clone()
}

#[test]
fn what_is_published_on_the_trainer_reaches_every_node_and_stays() {
    let kafka = Kafka::start();
    let mut nodes = kafka.cluster(2, 1);
    give_model(&nodes[0]);
    eventually("the model is copied", || version(&nodes[1]) == *MODEL.version);
    nodes[0].freeze();
    assert_eq!(version(&nodes.remove(1).reopen()), *MODEL.version);
}
