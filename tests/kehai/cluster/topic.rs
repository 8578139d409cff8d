//! The topic: its hash, other producers' messages, resuming, and gaps.

use std::fs;

use kehai::domain::time::HOUR;
use kehai::storage::kafka::Layout;

use super::nodes::*;
use super::*;

#[test]
fn ids_go_where_kafkas_java_partitioner_puts_them() {
    let mut ids: Vec<_> = (1..200).map(|n| format!("{}{n}", "é0".repeat(n % 7))).collect();
    ids.push("u1".into());
    let messages: Vec<_> = ids.iter().map(|id| (id.as_str(), None, &b"{}"[..])).collect();
    let layout = Layout { partitions: PARTITIONS, shards: 1, shard: 0 };
    let expected: Vec<_> = ids.iter().map(|id| layout.partition_of(id)).collect();
    assert_eq!(Kafka::start().produce(&messages), expected);
    // The example in docs/cluster.md.
    let layout = Layout { partitions: 24, shards: 2, shard: 0 };
    assert_eq!((layout.partition_of("kafka"), layout.shard_of("kafka")), (0x5067_cf64 % 24, 0));
}

#[test]
fn json_from_another_producer_counts_as_over_http_even_in_the_wrong_partition() {
    let (kafka, one) = (Kafka::start(), single_node());
    let (nodes, events) = (kafka.cluster(2, 1), traffic(4));
    nodes[0].publish(&MODEL);
    one.push(&events[..]);
    let texts: Vec<_> = events.iter().map(Value::to_string).collect();
    let messages = events.iter().zip(&texts).enumerate().map(|(n, (event, text))| {
        (event["user_id"].as_str().unwrap(), (n % 10 == 0).then_some(0), text.as_bytes())
    });
    kafka.produce(&messages.collect::<Vec<_>>());
    let expected = answers(&one);
    eventually("the relayed events are applied", || answers(&nodes[0]) == expected);
    assert!(nodes[0].metric("kehai_kafka_relayed_events_total") > Some(0.0));
}

#[test]
fn a_bad_message_is_counted_and_skipped() {
    let kafka = Kafka::start();
    let (node, good) = (kafka.replica("").start().ready(), view("u", NOW, "/a").to_string());
    let bad: [&[u8]; 5] = [
        b"",
        b"not json",
        b"\xff\x00\x01",
        b"\xffkehai\x01\x00 a record cut off",
        br#"{"url":"/a"}"#,
    ];
    let messages = bad.into_iter().chain([good.as_bytes()]).map(|bytes| ("u", None, bytes));
    kafka.produce(&messages.collect::<Vec<_>>());
    node.reaches("kehai_kafka_messages_total", 6.0);
    assert_eq!(node.metric("kehai_kafka_bad_messages_total"), Some(5.0));
    assert_eq!(node.status("u"), "no_model");
}

#[test]
fn a_message_from_a_newer_release_is_not_skipped() {
    let kafka = Kafka::start();
    kafka.produce(&[("u", None, b"\xffkehai\x02\x00")]);
    let node = kafka.replica("").start();
    eventually("it says why", || node.get("/readyz").text.contains("upgrade this node"));
}

#[test]
fn a_node_resumes_from_its_snapshots_offsets() {
    let kafka = Kafka::start();
    let mut nodes = start(vec![kafka.replica(""), kafka.replica("")]);
    nodes[1].push(traffic(5));
    settle(&nodes);
    let stopped = nodes.remove(1).reopen();
    nodes[0].push(view("late", NOW - HOUR, "/a"));
    let restarted = stopped.start().ready();
    assert_eq!(restarted.metric("kehai_kafka_messages_total"), Some(1.0));
    assert_eq!(restarted.service.store.held().events, nodes[0].service.store.held().events);
}

#[test]
fn a_node_stays_unready_at_a_gap_until_it_gets_a_snapshot_or_leave() {
    let kafka = Kafka::start();
    let old = kafka.replica("").start().ready();
    old.push(view("u", NOW - HOUR, "/a"));
    // The mock keeps 5 MiB of a partition.
    for round in 1..=8 {
        kafka.produce(&[("u", None, &vec![b' '; 900_000])]);
        old.reaches("kehai_kafka_bad_messages_total", round.into());
    }
    let new = kafka.replica("").start();
    new.reaches("kehai_kafka_gap", 1.0);
    new.get("/readyz").fails(503, "copy of a replica's snapshot");
    assert_eq!(new.status("u"), "unavailable");

    old.service.journal.snapshot().unwrap();
    let name = "data/snapshot-00000000000000000001";
    fs::copy(old.path().join(name), new.path().join(name)).unwrap();
    assert_eq!(new.reopen().start().ready().status("u"), "no_model");
    assert_eq!(kafka.replica("accept_gaps = true").start().ready().status("u"), "unknown_user");
}

#[test]
fn a_topic_with_other_partitions_is_neither_read_nor_written() {
    let kafka = Kafka::start();
    kafka.0.create_topic("wider", 8, 1).unwrap();
    let node = kafka.replica("topic = 'wider'").start();
    eventually("it says why", || node.get("/readyz").text.contains("has 8 partitions"));
    node.post("/events", view("u", NOW, "/a").to_string()).fails(503, "has 8 partitions");
}
