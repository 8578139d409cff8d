//! What several groups of tests share.

mod app;
pub mod server;

use kehai::config::Config;
use kehai::domain::dataset::Dataset;
use kehai::domain::event::RawEvent;
use kehai::domain::time::Millis;
use kehai::service::import::{Import, datasets};
use kehai::service::store::Store;

pub use self::app::TestApp;

/// 2027-01-01T00:00:00Z.
pub const NOW: Millis = 1_798_761_600_000;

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

pub fn store(config: &Config, events: &[RawEvent<'_>]) -> Store {
    let store = Store::default();
    let mut import = Import::new(&store, &config.sites);
    events.iter().for_each(|event| import.add(event).unwrap());
    import.finish();
    store
}

/// The first configured site's people.
pub fn dataset(config: &Config, events: &[RawEvent<'_>]) -> Dataset {
    datasets(&store(config, events), &config.sites).swap_remove(0)
}
