//! `[kafka]`, from the file and from variables.

use kehai::config::Config;
use kehai::service::Service;
use kehai::service::clock::Clock;

const BASE: &str = "[kafka]\nbrokers = '127.0.0.1:1'\npartitions = 4\n";

#[test]
fn variables_give_each_node_its_place_and_its_secrets() {
    let variables = [
        ("KEHAI_PEERS", "a0:80, a1:80; b0:80,b1:80"),
        ("KEHAI_NODE", "b1:80"),
        ("KEHAI_TRAINER", "a0:80"),
        ("KEHAI_PEER_KEYS", "new-secret,old-secret"),
        ("KEHAI_KAFKA_PARTITIONS", "24"),
        ("KEHAI_KAFKA_CLIENT_SASL_PASSWORD", "sasl-secret"),
    ];
    let toml = format!("{BASE}[kafka.client]\nsasl.password = 'stale'\n'linger.ms' = 5");
    let config = Config::parse(&toml, variables.map(|(k, v)| (k.into(), v.into()))).unwrap();
    assert!(!format!("{config:?}").contains("secret"));
    let kafka = config.kafka.unwrap();
    assert_eq!((kafka.own_shard(), kafka.shards(), kafka.partitions), (1, 2, 24));
    assert_eq!((kafka.is_trainer(), kafka.peer_keys.len()), (false, 2));
    assert_eq!(
        [&kafka.client.0["sasl.password"], &kafka.client.0["linger.ms"]],
        ["sasl-secret", "5"]
    );
}

#[test]
fn settings_that_cannot_work_are_named() {
    let two = "peers = [['a:80'], ['b:80']]\npeer_keys = 'k'";
    for (more, key) in [
        ("peers = [['a:80']]".to_owned(), "kafka.peer_keys"),
        ("peers = [['http://a']]".to_owned(), "kafka.peers"),
        ("peers = [['a:80'], []]".to_owned(), "kafka.peers"),
        (two.to_owned(), "kafka.shard"),
        (format!("{two}\nshard = 2"), "kafka.shard"),
        (format!("{two}\nshard = 0\nnode = 'b:80'"), "kafka.shard"),
        ("trainer = 'a:80'".to_owned(), "kafka.node"),
        ("client.acks = 1".to_owned(), "kafka.client.acks"),
        ("topic = 'a b'".to_owned(), "kafka.topic"),
    ] {
        let error = Config::parse(&format!("{BASE}{more}"), []).unwrap_err().to_string();
        assert!(error.contains(key), "{error}");
    }
    let error = Config::parse("[kafka]\nbrokers = 'k:9092'", []).unwrap_err();
    assert!(error.to_string().contains("kafka.partitions"));
}

#[test]
fn a_misspelt_client_setting_is_named_without_its_value() {
    // The client is refused before it is made, so nothing connects.
    let config = Config::parse(&format!("{BASE}client.sasl.pasword = 'secret'"), []).unwrap();
    let error = Service::open(config, Clock::System).err().unwrap().to_string();
    assert!(error.contains("sasl.pasword") && !error.contains("secret"), "{error}");
}
