//! Nodes that do not answer, a broker that is down, and memory that is full.

use kehai::domain::time::{DAY, HOUR};
use serde_json::json;

use super::nodes::*;
use super::*;

#[test]
fn a_query_falls_over_to_another_replica_and_is_unavailable_without_one() {
    let kafka = Kafka::start();
    let mut nodes = start(kafka.plan(2, 2, &format!("deadline = '600ms'\n{SITES}")));
    let [near, joined] = [0, 1].map(|n| ids_of(0).nth(n).unwrap());
    let [far, alias] = [0, 1].map(|n| ids_of(1).nth(n).unwrap());
    nodes[0].push([&near, &joined, &far].map(|id| view(id, NOW - HOUR, "/a")));
    nodes[0].push(link(&joined, &alias, NOW - HOUR));
    settle(&nodes);

    nodes[2].freeze();
    for _ in 0..4 {
        assert_eq!([&far, &joined].map(|id| nodes[0].status(id)), ["no_model"; 2]);
    }
    nodes[3].freeze();
    let batch = json!([&near, &joined, &far, &alias].map(|id| json!({"user_id": id})));
    let answers = nodes[0].post("/score", batch.to_string()).ok();
    let statuses = [0, 1, 2, 3].map(|n| answers[n]["status"].as_str().unwrap());
    assert_eq!(statuses, ["no_model", "unavailable", "unavailable", "unavailable"]);
    assert_eq!(nodes[0].metric(r#"kehai_answers_total{status="unavailable"}"#), Some(3.0));
    nodes[0].get(&format!("/users/{far}")).fails(503, "no ready replica");
}

#[test]
fn nothing_is_said_or_erased_in_part_while_a_shard_is_gone() {
    let kafka = Kafka::start();
    let (nodes, far) = (kafka.cluster(2, 1), ids_of(1).next().unwrap());
    let [near, lost] = <[Node; 2]>::try_from(nodes).ok().unwrap();
    // It answers calls, but has never reached the topic.
    let lost = lost.reopen().serve();
    assert_eq!([&near, &lost].map(|node| node.status(&far)), ["unavailable"; 2]);
    near.get(&format!("/segments/default:basket?user_id={far}")).fails(503, "no ready replica");
    near.get("/segments/default:basket/users").fails(503, "no ready replica");
    let bid = json!({"id": "b", "user": {"buyeruid": far}}).to_string();
    let answer = near.post("/openrtb", bid).ok();
    assert_eq!((answer["status"].as_str(), answer.get("id_source")), (Some("unavailable"), None));
    lost.get("/segments/sizes").fails(503, "no ready replica");
    near.request("DELETE", &format!("/users/{far}"), &[], ()).fails(503, "no ready replica");
    lost.post("/events", view(&far, NOW, "/a").to_string()).fails(503, "not answered yet");
}

#[test]
fn a_replica_that_is_not_ready_asks_one_that_is() {
    let kafka = Kafka::start();
    let mut nodes = kafka.cluster(1, 2);
    let behind = nodes.remove(1).reopen().serve();
    nodes[0].push(view("u", NOW - HOUR, "/a"));
    assert_eq!(behind.get("/readyz").status, 503);
    assert_eq!([behind.status("u"), behind.status("other")], ["no_model", "unknown_user"]);
}

#[test]
fn only_a_node_of_the_same_cluster_is_answered() {
    let kafka = Kafka::start();
    let nodes = kafka.cluster(2, 1);
    for path in ["records", "fresh-records", "ids", "models"].map(|it| format!("/peer/v1/{it}")) {
        nodes[0].post(&path, ()).fails(403, "peer_keys");
        nodes[0].with_key("another-key", "POST", &path, ()).fails(403, "peer_keys");
    }
    let call = |shard: &str, body: &'static str| {
        let headers = [("authorization", &*format!("Bearer {PEER_KEY}")), ("kehai-shard", shard)];
        nodes[0].request("POST", "/peer/v1/records", &headers, body)
    };
    call("shard 0 of 3 over 6 partitions of kehai", "").fails(400, "shard 0 of 2");
    call("shard 0 of 2 over 6 partitions of kehai", "cut off").fails(400, "past the end");
    assert_eq!(call("shard 0 of 2 over 6 partitions of kehai", "").status, 200);
    assert_eq!(TestApp::new("").post("/peer/v1/records", ()).status, 404);
}

#[test]
fn while_kafka_is_down_scoring_goes_on_and_ingest_is_refused() {
    let kafka = Kafka::start();
    let node = kafka.replica("client.message.timeout.ms = 1500").start().ready();
    node.push(view("u", NOW - HOUR, "/a"));
    kafka.0.broker_down(1).unwrap();
    let later = view("u", NOW, "/b").to_string();
    node.post("/events", later.clone()).fails(503, "the topic cannot be written");
    assert_eq!(node.metric("kehai_log_failing"), Some(1.0));
    node.reaches("kehai_kafka_up", 0.0);
    assert_eq!((node.get("/readyz").status, &*node.status("u")), (200, "no_model"));

    kafka.0.broker_up(1).unwrap();
    eventually("ingest works", || node.post("/events", later.clone()).status == 200);
    eventually("the event shows", || node.features("u")["page_views"] == 2);
}

#[test]
fn a_full_node_applies_erasures_and_later_the_events_that_waited() {
    let kafka = Kafka::start();
    let small = Node::new(&(kafka.toml("[store]\nmax_memory = '1MiB'") + SITES), listener());
    let nodes = start(vec![kafka.replica(""), small]);
    let (large, small) = (&nodes[0], &nodes[1]);
    small.push(view("early", NOW - HOUR, "/a"));
    let long = "x".repeat(2000);
    large
        .push(Vec::from_iter((0..600).map(|n| view("hog", NOW - DAY + n, &format!("/{n}{long}")))));
    large.push(view("hog", NOW - HOUR, "/last"));
    small.reaches("kehai_kafka_paused", 1.0);
    large.push(view("late", NOW - HOUR, "/a"));
    small.post("/events", view("u", NOW, "/a").to_string()).fails(503, "max_memory");
    eventually("it lags", || small.metric("kehai_kafka_lag_messages") > Some(0.0));

    large.push(view("cookie", NOW - HOUR, "/a"));
    let mut login = view("early", NOW - HOUR, "/b");
    login["anonymous_id"] = "cookie".into();
    large.push(login);
    small.erase("early");
    eventually("the linked id is erased", || large.status("cookie") == "unknown_user");
    assert_eq!([small.status("early"), small.status("late")], ["unknown_user"; 2]);
    small.erase("hog");
    eventually("the late event is applied", || {
        small.service.sweep();
        small.status("late") == "no_model"
    });
    small.reaches("kehai_kafka_lag_messages", 0.0);
    assert_eq!([small.status("early"), small.status("hog")], ["unknown_user"; 2]);
}
