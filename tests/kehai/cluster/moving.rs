//! From one node to a cluster, and from one number of shards to another.

use std::path::PathBuf;

use kehai::config::{Config, KafkaConfig};
use kehai::service::Service;
use kehai::service::clock::Clock;
use kehai::service::cluster::moving::{import, reshard};
use kehai::service::store::Store;
use kehai::storage;

use super::nodes::*;
use super::*;

fn kafka_config(app: &TestApp) -> KafkaConfig {
    app.service.catalog().config.kafka.clone().unwrap()
}

fn data(app: &TestApp) -> PathBuf {
    app.path().join("data")
}

fn erase(app: &TestApp) {
    for id in ["v3", "v44"] {
        app.erase(id);
    }
}

#[test]
fn one_node_moves_into_a_cluster_with_its_erasures() {
    let (kafka, one) = (Kafka::start(), single_node());
    let nodes = kafka.cluster(2, 1);
    nodes[0].publish(&MODEL);
    one.push(traffic(6));
    erase(&one);
    let import = || one.runtime.block_on(import(&kafka_config(&nodes[0]), &data(&one)));
    assert!(import().unwrap_err().to_string().contains("another kehai server is using"));

    one.service.journal.close().unwrap();
    assert_eq!(import().unwrap().events, one.service.store.held().events);
    nodes[1].push(traffic(6));
    settle(&nodes);
    assert_same(&nodes[0], &answers(&one));
}

#[test]
fn two_shards_become_three_from_snapshots_of_different_ages() {
    let (kafka, one) = (Kafka::start(), single_node());
    let old = kafka.cluster(2, 1);
    for (seed, node) in [7, 8].into_iter().zip(&old) {
        for app in [&one, node] {
            app.push(traffic(seed));
            erase(app);
        }
        settle(&old);
        node.service.journal.snapshot().unwrap();
    }
    let sources: Vec<_> = old.iter().map(|node| data(node)).collect();
    let seed = |node: Node| {
        node.service.journal.close().unwrap();
        let build = |sources| reshard(&kafka_config(&node), sources, &data(&node));
        assert!(build(&sources[..1]).unwrap_err().to_string().contains("no snapshot holds"));
        assert!(build(&sources).unwrap().users > 0);
        assert!(build(&sources).unwrap_err().to_string().contains("holds a snapshot already"));
        node.reopen()
    };
    let new = kafka.plan(3, 1, &format!("deadline = '10s'\n{SITES}"));
    let new: Vec<_> = new.into_iter().map(seed).collect();
    one.push(traffic(7));
    old[0].push(traffic(7));
    let new = start(new);
    new[0].publish(&MODEL);
    assert_same(&new[0], &answers(&one));
}

#[test]
fn a_data_folder_of_another_kind_is_refused_and_left_alone() {
    let (kafka, one) = (Kafka::start(), single_node());
    let shards = kafka.cluster(2, 1);
    for app in [&one, &shards[0]] {
        app.push(traffic(9));
        settle(&shards);
        app.service.journal.close().unwrap();
    }
    let refusal = |toml: &str, app: &TestApp| {
        let mut config = Config::parse(toml, []).unwrap();
        config.store.data_dir = data(app);
        Service::open(config, Clock::System).err().unwrap().to_string()
    };
    assert!(refusal(&kafka.toml(""), &one).contains("kehai cluster import"));
    assert!(refusal(&kafka.toml(""), &shards[0]).contains("kehai cluster reshard"));
    assert!(refusal(&kafka.toml("topic = 'new'"), &shards[0]).contains("`kafka:kehai`"));
    assert!(refusal("", &shards[0]).contains("`kafka:kehai`"));
    for app in [&one, &shards[0]] {
        let store = Store::default();
        storage::read(&data(app), &store).unwrap();
        assert_eq!(store.held().events, app.service.store.held().events);
    }
}
