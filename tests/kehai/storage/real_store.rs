//! The journal relies on this: a snapshot taken during writes, plus the log from where it began,
//! gives back exactly the store that was running.

use std::thread;

use kehai::domain::event::{Event, What};
use kehai::domain::time::Millis;
use kehai::service::store::Store;
use kehai::storage::State;
use kehai::storage::batch::Batch;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::NOW;

const IDS: [&str; 6] = ["a", "b", "c", "d", "e", "f"];
const NAMES: [&str; 5] = ["/1", "/2", "/3", "/4", "/5"];

pub fn event<'a>(user: &'a str, time: Millis, what: What<'a>) -> Event<'a> {
    Event { site: "default", user, time, receipt: None, alias: None, what }
}

pub fn view<'a>(user: &'a str, time: Millis, page: &'a str) -> Event<'a> {
    event(user, time, What::View { page: page.into(), topic: None })
}

pub fn record(events: &[Event<'_>]) -> Vec<u8> {
    record_at(NOW, events)
}

fn record_at(received: Millis, events: &[Event<'_>]) -> Vec<u8> {
    let mut batch = Batch::new(Some(received), 0);
    events.iter().for_each(|event| batch.push(event));
    batch.into_bytes()
}

/// Everything that the store would export, in a fixed order.
pub fn events(store: &Store) -> Vec<String> {
    let mut events = Vec::new();
    for id in store.ids(None).flatten() {
        store.events_of(&id, |event| events.push(format!("{event:?}")));
    }
    events.sort();
    events
}

/// Few ids, names and times, so that repeats, retries, links and erasures all collide.
fn random_event(rng: &mut ChaCha8Rng, now: Millis) -> Event<'static> {
    let [user, other] = [(); 2].map(|()| *IDS.choose(rng).unwrap());
    let [name, detail] = [(); 2].map(|()| *NAMES.choose(rng).unwrap());
    let detail = rng.random_bool(0.5).then_some(detail);
    let what = match rng.random_range(0..4) {
        0 => What::Action { name: name.into() },
        1 => What::Conversion { goal: name, order: detail },
        _ => What::View { page: name.into(), topic: detail },
    };
    Event {
        site: if rng.random_bool(0.8) { "default" } else { "blog" },
        receipt: rng.random_bool(0.3).then(|| rng.random_range(1..4)),
        alias: (other != user && rng.random_bool(0.2)).then_some(other),
        ..event(user, now + rng.random_range(-8..3), what)
    }
}

/// A running store and the log since its snapshot began.
struct Server {
    rng: ChaCha8Rng,
    now: Millis,
    log: Vec<Vec<u8>>,
}

impl Server {
    fn work(&mut self, store: &Store, most: usize) {
        for _ in 0..self.rng.random_range(0..most) {
            self.now += 1;
            let record = if self.rng.random_bool(0.1) {
                let site = self.rng.random_bool(0.3).then_some("default");
                store.erasure_of(IDS.choose(&mut self.rng).unwrap(), site, self.now).into_bytes()
            } else {
                record_at(self.now, &[(); 2].map(|()| random_event(&mut self.rng, self.now)))
            };
            store.apply(&record).unwrap();
            self.log.push(record);
        }
    }
}

#[test]
fn replay_over_a_snapshot_taken_during_writes_is_exact() {
    let mut differing = Vec::new();
    for seed in 0..500 {
        let (running, restored) = (Store::default(), Store::default());
        let mut server = Server { rng: ChaCha8Rng::seed_from_u64(seed), now: NOW, log: Vec::new() };
        server.work(&running, 10);
        server.log.clear();
        let mut chunk = |chunk: &[u8]| {
            restored.load(chunk).unwrap();
            server.work(&running, 4);
            Ok(())
        };
        running.save(&mut chunk).unwrap();
        for record in &server.log {
            restored.apply(record).unwrap();
        }
        let (restored, running) = (events(&restored), events(&running));
        let only_in = |a: &[String], b: &[String]| -> Vec<String> {
            a.iter().filter(|event| !b.contains(event)).cloned().collect()
        };
        if restored != running {
            let (lost, gained) = (only_in(&running, &restored), only_in(&restored, &running));
            differing.push(format!("seed {seed}: lost {lost:?}, gained {gained:?}"));
        }
    }
    assert!(differing.is_empty(), "{} seeds differ:\n{}", differing.len(), differing.join("\n"));
}

/// A snapshot that caught only the id's tombstone would make replay drop the events, and with them
/// the receipts that the erasure needs to keep their retries out.
#[test]
fn a_snapshot_holds_all_of_an_erasure_s_tombstones_or_none() {
    for _ in 0..20 {
        let (running, restored) = (Store::default(), Store::default());
        let mut log = Vec::new();
        thread::scope(|scope| {
            let writer = scope.spawn(|| {
                for user in (0..200).map(|number| number.to_string()) {
                    let with_id = |id| Event { receipt: Some(id), ..view(&user, NOW, "/") };
                    let visit = record(&(1..30).map(with_id).collect::<Vec<_>>());
                    for record in [visit, record(&[event(&user, NOW, What::Erasure)])] {
                        running.apply(&record).unwrap();
                        log.push(record);
                    }
                }
            });
            while running.held().tombstones < 1000 && !writer.is_finished() {
                thread::yield_now();
            }
            running.save(&mut |chunk| restored.load(chunk).map_err(std::io::Error::other)).unwrap();
        });
        for record in &log {
            restored.apply(record).unwrap();
        }
        assert_eq!(restored.held().tombstones, running.held().tombstones);
    }
}
