//! A cluster answers as one node does.

use kehai::domain::dataset::Dataset;
use kehai::domain::time::{DAY, HOUR};
use kehai::domain::timeline::TimelineReader;
use kehai::service::store::Sampling;
use serde_json::json;

use super::nodes::*;
use super::*;

#[test]
fn shards_answer_as_one_node_does_before_and_after_erasures() {
    let (kafka, one) = (Kafka::start(), single_node());
    let nodes = kafka.cluster(3, 1);
    nodes.iter().for_each(|node| node.publish(&MODEL));
    for (node, events) in nodes.iter().cycle().zip(traffic(1).chunks(100)) {
        one.push(events);
        node.push(events);
    }
    settle(&nodes);
    let before = answers(&one);
    assert!(before.iter().filter(|answer| answer.contains(r#""status":"ok""#)).count() > 80);
    nodes.iter().for_each(|node| assert_same(node, &before));
    let held = |app: &TestApp| app.service.store.held().users;
    assert_eq!(nodes.iter().map(|node| held(node)).sum::<usize>(), held(&one));

    // Each shard stands for three, and each person is counted on one.
    let active =
        |app: &TestApp| app.get("/segments/sizes").ok()["sites"][0]["active_users"].as_u64();
    assert_eq!(
        nodes.iter().map(|node| active(node)).sum::<Option<u64>>(),
        active(&one).map(|n| 3 * n)
    );

    for (node, id) in nodes.iter().cycle().zip(["v7", "v30", "v41", "v52", "v63"]) {
        for app in [&one, node] {
            app.erase(id);
        }
    }
    // A retry brings nobody back, whichever shard holds the other end of a link.
    one.push(traffic(1));
    nodes[1].push(traffic(1));
    settle(&nodes);
    let after = answers(&one);
    assert_ne!(before, after);
    assert_same(&nodes[2], &after);
    assert_eq!(nodes.iter().map(|node| held(node)).sum::<usize>(), held(&one));
}

#[test]
fn a_replica_reads_its_own_writes_and_counts_duplicates() {
    let (kafka, one) = (Kafka::start(), single_node());
    let nodes = start(vec![kafka.replica(""), kafka.replica("")]);
    nodes.iter().for_each(|node| node.publish(&MODEL));
    assert_eq!(nodes[0].push(traffic(2)), one.push(traffic(2)));
    assert_same(&nodes[0], &answers(&one));
    assert_eq!(nodes[1].push(traffic(2)), one.push(traffic(2)));
    assert_same(&nodes[1], &answers(&one));
}

#[test]
fn an_erasure_sees_a_link_that_another_node_has_just_acknowledged() {
    let kafka = Kafka::start();
    let nodes = kafka.cluster(2, 1);
    let (user, alias) = (ids_of(0).next().unwrap(), ids_of(1).next().unwrap());
    nodes[0].push([view(&alias, NOW - HOUR, "/a"), link(&user, &alias, NOW - HOUR)]);
    nodes[0].erase(&alias);
    settle(&nodes);
    assert!(nodes.iter().all(|node| node.service.store.held().users == 0));
}

#[test]
fn the_tracking_api_writes_to_the_topic() {
    let kafka = Kafka::start();
    let nodes = start(kafka.plan(2, 1, "deadline = '10s'"));
    let (user, alias) = (ids_of(0).next().unwrap(), ids_of(1).next().unwrap());
    let batch = json!({"batch": [
        {"type": "page", "anonymousId": alias, "properties": {"url": "/a"}},
        {"type": "identify", "anonymousId": alias, "userId": user},
    ]});
    nodes[0].post("/v1/batch", batch.to_string()).ok();
    settle(&nodes);
    assert_eq!(nodes[1].features(&user)["page_views"], 1);
}

#[test]
fn another_shards_pages_do_not_stay_in_memory() {
    let kafka = Kafka::start();
    let (nodes, user) = (kafka.cluster(2, 1), ids_of(1).next().unwrap());
    let names = || nodes[0].service.store.held().names;
    let before = names();
    nodes[1].push(view(&user, NOW - DAY, "/private"));
    assert_eq!(nodes[0].features(&user)["pages"], json!(["/private"]));
    assert_eq!(names(), before + 1);
    (0..3).for_each(|_| nodes[0].service.sweep());
    assert_eq!(names(), before);
}

#[test]
fn a_sample_for_training_is_the_one_that_one_node_draws() {
    let (kafka, one) = (Kafka::start(), single_node());
    let nodes = kafka.cluster(2, 1);
    one.push(traffic(3));
    nodes[0].push(traffic(3));
    settle(&nodes);
    for sampling in [Sampling::EVERYONE, Sampling { converters: 0.9, others: 0.4 }] {
        let [expected, found] = [&one, &nodes[1]].map(|app| {
            let catalog = app.service.catalog();
            let like = &catalog.site("default").unwrap().reader;
            let reader =
                TimelineReader::new(like.site.clone(), like.names.clone(), Default::default());
            describe(&app.service.dataset(reader, sampling).unwrap())
        });
        assert!(expected.len() > 15);
        assert_eq!(found, expected);
    }
}

fn describe(dataset: &Dataset) -> Vec<String> {
    let describe = |person| {
        let (whole, pages) = (dataset.whole(person), &dataset.names().pages);
        let views: Vec<_> =
            whole.views.iter().map(|v| (v.time(), pages.name(v.symbol()))).collect();
        let links: Vec<_> = person.parts.iter().map(|part| part.linked_at).collect();
        format!("{:?}", (person.key, person.weight, links, views, whole.conversions.len()))
    };
    dataset.people.iter().map(describe).collect()
}
