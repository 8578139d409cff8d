//! Uses a store as a server would, to find what a reader let through and should not have.

use std::hint::black_box;
use std::sync::LazyLock;

use kehai::config::Config;
use kehai::domain::event::{Event, What};
use kehai::domain::features::Window;
use kehai::domain::names::Symbol;
use kehai::domain::time::{DAY, MINUTE, Millis};
use kehai::domain::timeline::TimelineReader;
use kehai::service::store::Store;
use kehai::storage::State;

/// The time of the fixtures and seeds.
pub const NOW: Millis = 1_798_761_600_000;

pub static CONFIG: LazyLock<Config> = LazyLock::new(|| {
    let toml = r#"
        [sites.default]
        conversion_urls = ["/done/*", "/basket"]
        ignore_urls = ["/admin/*"]
        keep_query = ["id"]
    "#;
    Config::parse(toml, []).unwrap()
});

pub fn reader(store: &Store) -> TimelineReader {
    let site = CONFIG.sites.only().unwrap();
    let names = store.site(&site.name).names.clone();
    TimelineReader::new(site.clone(), names, site.settings.conversion_urls.clone())
}

pub fn event<'a>(user: &'a str, time: Millis, what: What<'a>) -> Event<'a> {
    Event { site: "default", user, time, receipt: None, alias: None, what }
}

pub fn exercise(store: &Store) {
    let (reader, site) = (reader(store), store.site("default").id);
    let ids: Vec<String> = store.ids(None).flatten().collect();
    for id in &ids {
        store.events_of(id, |event| _ = black_box(event));
        store.visit(
            id,
            NOW,
            |known| known == site,
            |person| {
                let timeline = reader.read(person.histories, NOW);
                let window = Window::new(&timeline, Symbol::DEFAULT_GOAL, 7 * DAY);
                black_box(window.features(&reader.names, 30 * MINUTE));
            },
        );
        let order = event(id, NOW - 7, What::Conversion { goal: "g", order: Some("order-1") });
        let view = event(id, NOW - 8, What::View { page: "/new".into(), topic: Some("t") });
        store.apply_events(
            &[order, Event { receipt: Some(7), alias: Some("x"), ..view }],
            Some(NOW),
        );
    }
    store.sweep(NOW, |known| (known == site).then_some(&reader));

    let copy = Store::default();
    let mut load = |chunk: &[u8]| {
        copy.load(chunk).expect("a store saves only what it can load");
        Ok(())
    };
    store.save(&mut load).unwrap();
    assert_eq!(copy.held().events, store.held().events);

    for id in &ids {
        store.apply(&store.erasure_of(id, None, NOW).into_bytes()).unwrap();
    }
}
