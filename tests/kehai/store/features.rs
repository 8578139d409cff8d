use kehai::domain::event::RawEvent;
use kehai::domain::features::{Features, Window};
use kehai::domain::names::Symbol;
use kehai::domain::time::{DAY, HOUR, MINUTE, Millis};

use crate::support::{NOW, config, dataset, named, view};

fn features_at(toml: &str, events: &[RawEvent<'_>], at: Millis) -> Features {
    let dataset = dataset(&config(toml), events);
    let timeline = dataset.timeline(&dataset.people[0], at);
    Window::new(&timeline, Symbol::DEFAULT_GOAL, 7 * DAY).features(dataset.names(), 30 * MINUTE)
}

#[test]
fn the_papers_worked_example() {
    let (top, list, item) =
        ("https://a.example/", "https://a.example/x/y", "https://a.example/x/y/z/1");
    let (first, second) = (NOW - 3 * DAY, NOW - HOUR);
    let mut events = vec![named("u", NOW - 10 * DAY, "conversion")];
    events
        .extend([0, 5].map(|minute| view("u", NOW - 9 * DAY + minute * MINUTE, "/old/a/b/c/d/e")));
    events.extend(
        [(0, top), (5, list), (12, item), (20, list)]
            .map(|(m, url)| view("u", first + m * MINUTE, url)),
    );
    events.extend(
        [(0, top), (2, list), (5, item)].map(|(m, url)| view("u", second + m * MINUTE, url)),
    );
    let expected = Features {
        pages: ["a.example/", "a.example/x/y", "a.example/x/y/z/1"].map(String::from).into(),
        page_views: 7,
        depth: 4,
        dwell_minutes: 25.0,
        conversions: 1,
        days_since_conversion: Some(10.0),
    };
    assert_eq!(features_at("", &events, NOW), expected);
}

#[test]
fn an_event_exists_from_its_own_millisecond_until_it_expires() {
    let events = [view("u", NOW, "/a"), named("u", NOW - 1, "purchase")];
    let counts = |at| {
        let features = features_at("", &events, at);
        (features.page_views, features.conversions)
    };
    assert_eq!([NOW - 2, NOW - 1, NOW, NOW + 1].map(counts), [(0, 0), (0, 1), (1, 1), (1, 1)]);
    assert_eq!([NOW + 90 * DAY - 1, NOW + 90 * DAY].map(counts), [(1, 1), (0, 1)]);
    assert_eq!([NOW + 365 * DAY - 2, NOW + 365 * DAY - 1].map(counts), [(0, 1), (0, 0)]);
}

#[test]
fn both_bounds_of_the_window_are_exclusive() {
    let events = [
        view("u", NOW - 7 * DAY, "/out"),
        view("u", NOW - 7 * DAY + 1, "/in"),
        view("u", NOW, "/last"),
    ];
    assert_eq!(features_at("", &events, NOW + DAY).pages, ["/in", "/last"]);
    let converted = [&events[..], &[named("u", NOW, "Order Completed")]].concat();
    assert_eq!(features_at("", &converted, NOW).page_views, 0);
}

#[test]
fn one_order_is_one_conversion_at_its_earliest_time() {
    let order = |id: &'static str, time| RawEvent {
        order_id: Some(id.into()),
        ..named("u", time, "purchase")
    };
    let events = [
        order("A", NOW - DAY),
        order("A", NOW - 3 * DAY),
        order("B", NOW - 3 * DAY),
        order("A", NOW),
    ];
    let features = features_at("", &events, NOW);
    assert_eq!((features.conversions, features.days_since_conversion), (2, Some(3.0)));
}

#[test]
fn a_thank_you_page_is_a_conversion_once() {
    let toml = "[sites.shop]\nconversion_urls = ['/thanks/*']\nignore_urls = ['/ping']";
    let events = [
        view("u", NOW - 200 * DAY, "https://s.example/thanks/1"),
        view("u", NOW - 200 * DAY + 24 * HOUR, "https://s.example/thanks/1"),
        named("u", NOW - 2 * DAY, "conversion"),
        view("u", NOW - 2 * DAY + 30 * MINUTE, "https://s.example/thanks/2"),
        view("u", NOW - DAY, "https://s.example/ping"),
        view("u", NOW - DAY, "https://s.example/a"),
    ];
    let features = features_at(toml, &events, NOW);
    assert_eq!((features.conversions, features.days_since_conversion), (2, Some(2.0)));
    assert_eq!(features.pages, ["s.example/a"]);
}

#[test]
fn a_user_keeps_their_newest_ten_thousand_views() {
    let events: Vec<_> =
        (0..10_050).map(|n| view("u", NOW - n, if n < 10_000 { "/new" } else { "/old" })).collect();
    let reversed: Vec<_> = events.iter().rev().cloned().collect();
    for events in [events, reversed] {
        let features = features_at("", &events, NOW);
        assert_eq!((features.page_views, features.pages), (10_000, vec!["/new".to_owned()]));
    }
}
