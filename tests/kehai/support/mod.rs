//! What several groups of tests share.

mod app;
pub mod binary;
pub mod models;
pub mod server;
pub mod shop;

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use kehai::config::Config;
use kehai::domain::dataset::Dataset;
use kehai::domain::event::RawEvent;
use kehai::domain::time::Millis;
use kehai::service::import::{Import, datasets};
use kehai::service::store::Store;

pub use self::app::TestApp;

/// 2027-01-01T00:00:00Z.
pub const NOW: Millis = 1_798_761_600_000;

pub type Events = Vec<RawEvent<'static>>;

pub fn config(toml: &str) -> Config {
    Config::parse(toml, []).unwrap()
}

pub fn view(user: &str, time: Millis, url: &str) -> RawEvent<'static> {
    RawEvent {
        user_id: Some(user.to_owned().into()),
        time: Some(time),
        url: Some(url.to_owned().into()),
        ..RawEvent::default()
    }
}

/// A conversion, a link or an action.
pub fn named(user: &str, time: Millis, event: &str) -> RawEvent<'static> {
    RawEvent { url: None, event: Some(event.to_owned().into()), ..view(user, time, "") }
}

/// The first configured site's people.
pub fn dataset(config: &Config, events: &[RawEvent<'_>]) -> Dataset {
    let store = Store::default();
    let mut import = Import::new(&store, &config.sites);
    events.iter().for_each(|event| import.add(event).unwrap());
    import.finish();
    datasets(&store, &config.sites).swap_remove(0)
}

/// The people of a site with the default settings.
pub fn people(events: &[RawEvent<'_>]) -> Dataset {
    dataset(&config(""), events)
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

#[track_caller]
pub fn assert_says(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in: {message}");
    }
}

fn metric_in(text: &str, series: &str) -> Option<f64> {
    text.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
}
