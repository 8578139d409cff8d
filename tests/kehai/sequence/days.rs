//! From events to the days that a model reads.

use kehai::domain::event::RawEvent;
use kehai::domain::time::{DAY, HOUR, MINUTE, Span};
use kehai::learn::sequence::history_warning;
use kehai::model::sequence::{Reader, Signal, Vocabulary};
use kehai::model::{Kind, Predictor};

use super::journeys::{events, one_page, trained};
use crate::support::{NOW, config, dataset, named, people, view};

const SITE: &str = r#"
[sites.default]
history = "40d"
topics = { shoes = "/shop/shoes*", sale = ["*/sale/*"] }
"#;

fn with_topic(topic: &'static str, event: RawEvent<'static>) -> RawEvent<'static> {
    RawEvent { topic: Some(topic.into()), ..event }
}

/// The vocabulary that training chooses once twelve users did one of everything.
fn vocabulary() -> Vocabulary {
    let mut events = events(one_page, 400, 1);
    for index in 0..12 {
        let (user, time) = (format!("extra{index}"), NOW - 40 * DAY);
        let urls = ["/shop/shoes/sale/1", "https://a.example/blog/2020/", &format!("/blog/{user}")];
        events.extend(urls.map(|url| view(&user, time, url)));
        events.push(with_topic("travel", view(&user, time + 1, "/shop/shoes/boots")));
        events.push(named(&user, time + 2, "add_to_cart"));
        events.push(named(&user, time + HOUR, "conversion"));
        events.push(with_topic("thanks", view(&user, time + HOUR + MINUTE, "/thanks")));
    }
    events.extend((0..9).map(|index| view(&format!("extra{index}"), NOW - 39 * DAY, "/nine")));
    match &trained(&dataset(&config(SITE), &events), Kind::Svm).predictor {
        Predictor::Sequence(predictor) => predictor.vocabulary.clone(),
        Predictor::Linear(_) => unreachable!(),
    }
}

fn days(vocabulary: &Vocabulary, events: &[RawEvent<'_>]) -> Vec<Vec<String>> {
    let site = people(events);
    let reader = Reader::new(vocabulary.clone(), &[], site.names().clone());
    let input = reader.read(&site.timeline(&site.people[0], NOW));
    let name = |&number: &u32| vocabulary.signal(number).map(Signal::to_string);
    input.days().map(|day| day.iter().filter_map(name).collect()).collect()
}

#[test]
fn the_vocabulary_names_only_what_ten_users_met_and_no_thank_you_page() {
    let names: Vec<_> = vocabulary().signals.iter().map(Signal::to_string).collect();
    let expected = "conversion conversion, action add_to_cart, topic sale, topic shoes, \
        topic travel, path /basket, path /blog, path /blog/2020, path /home, path /jobs, path /news";
    assert_eq!(names.join(", "), expected);
}

#[test]
fn a_view_counts_as_its_own_topic_or_else_the_configured_ones_or_else_its_prefixes() {
    let events = [
        view("u", NOW - 41 * DAY, "/home"),
        with_topic("travel", view("u", NOW - 9 * DAY, "/shop/shoes/boots")),
        view("u", NOW - 8 * DAY, "/shop/shoes/sale/new"),
        view("u", NOW - 5 * DAY, "https://b.example/blog/2020/unseen"),
        view("u", NOW - 5 * DAY + HOUR, "/blog"),
        view("u", NOW - 4 * DAY, "/unknown"),
        named("u", NOW - 2 * DAY, "add_to_cart"),
        named("u", NOW - 2 * DAY + HOUR, "conversion"),
        with_topic("travel", view("u", NOW - DAY, "/thanks")),
        view("u", NOW + 1, "/home"),
    ];
    let expected: [&[&str]; 5] = [
        &["topic travel"],
        &["topic sale", "topic shoes"],
        &["path /blog", "path /blog/2020"],
        &[],
        &["conversion conversion", "action add_to_cart"],
    ];
    assert_eq!(days(&vocabulary(), &events), expected);
}

#[test]
fn a_history_longer_than_retention_is_cut_and_said_to_be() {
    let warning = |toml: &str| history_warning(&config(toml).sites.only().unwrap().settings);
    assert_eq!((warning(""), warning(SITE)), (None, None));

    let toml = "[sites.default]\nhistory = '123d'";
    assert!(warning(toml).unwrap().contains("raise retention to 123d"));
    let model = trained(&dataset(&config(toml), &events(one_page, 400, 1)), Kind::Svm);
    let history = Span(90 * DAY);
    assert!(matches!(&model.predictor, Predictor::Sequence(p) if p.vocabulary.history == history));
}

#[test]
fn a_model_reports_the_look_back_that_its_site_set() {
    let site = dataset(&config("sites.default.lookback = '3d'"), &events(one_page, 400, 1));
    assert_eq!(trained(&site, Kind::Svm).lookback(), Span(3 * DAY));
}
