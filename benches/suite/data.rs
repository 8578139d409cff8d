//! The simulated users, and the model that scores them.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use kehai::domain::simulation::Shop;
use kehai::domain::time::{DAY, Millis, format_time};
use kehai::service::clock::Clock;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tempfile::TempDir;

use crate::process::{TWO_CORES, on_cores};
use crate::wire;

pub const KEHAI: &str = env!("CARGO_BIN_EXE_kehai");
pub const BATCH: usize = 1000;
/// Users whose events arrive interleaved, in order of time.
const GROUP_USERS: u64 = 250_000;
const TRAINING_USERS: u64 = 20_000;

pub struct Bench {
    pub users: u64,
    /// Everyone in it is active.
    pub shop: Shop,
    dir: TempDir,
}

/// A page view, or with no URL a conversion.
pub struct Row {
    pub user: String,
    pub time: Millis,
    pub url: Option<String>,
}

impl Row {
    pub fn event(&self) -> &'static str {
        if self.url.is_some() { "pageview" } else { "conversion" }
    }

    pub fn url(&self) -> &str {
        self.url.as_deref().unwrap_or_default()
    }

    pub fn json(&self) -> String {
        let (user, time, url, event) =
            (&self.user, format_time(self.time), self.url(), self.event());
        format!(r#"{{"user_id":"{user}","timestamp":"{time}","url":"{url}","event":"{event}"}}"#)
    }

    pub fn segment_json(&self, id: usize) -> String {
        let (user, time, url) = (&self.user, format_time(self.time), self.url());
        let kind =
            if self.url.is_some() { r#""page""# } else { r#""track","event":"Order Completed""# };
        format!(
            r#"{{"type":{kind},"anonymousId":"{user}","messageId":"{id:032x}","timestamp":"{time}","properties":{{"url":"{url}"}},"context":{{"library":{{"name":"bench","version":"1"}}}}}}"#
        )
    }

    pub fn csv(&self) -> String {
        format!("{},{},{},{}\n", self.user, format_time(self.time), self.url(), self.event())
    }
}

pub fn array(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(","))
}

pub fn events_request(rows: &[Row]) -> Vec<u8> {
    wire::post("/events", array(rows.iter().map(Row::json)))
}

pub fn csv(rows: &[Row]) -> String {
    rows.iter().fold("user_id,timestamp,url,event\n".to_owned(), |text, row| text + &row.csv())
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    let mut encoder = flate2::read::GzEncoder::new(bytes, flate2::Compression::fast());
    std::io::copy(&mut encoder, &mut packed).expect("memory can be read");
    packed
}

pub fn rows(shop: &Shop, visitors: Range<u64>) -> Vec<Row> {
    let events = visitors.flat_map(|visitor| shop.events(visitor));
    let row = |event: kehai::domain::event::RawEvent<'_>| {
        Some(Row {
            user: event.user_id?.into(),
            time: event.time?,
            url: event.url.map(String::from),
        })
    };
    let mut rows: Vec<_> = events.filter_map(row).collect();
    rows.sort_unstable_by_key(|row| row.time);
    rows
}

/// Runs a command to its end, and returns what it printed.
pub fn kehai(cores: &str, arguments: &[&dyn AsRef<std::ffi::OsStr>]) -> Result<String> {
    let output = on_cores(cores, KEHAI).args(arguments).output()?;
    ensure!(output.status.success(), "kehai failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

impl Bench {
    /// Trains the default model into `models`, on other people's `training.csv`.
    pub fn new(users: u64) -> Result<Self> {
        let shop = Shop { seed: 1, items: 50_000, days: 29, end: Clock::System.now() - DAY / 2 };
        let bench = Self { users, shop, dir: TempDir::with_prefix("kehai-bench-")? };
        fs::write(bench.path("training.csv"), csv(&rows(&bench.past(), 0..TRAINING_USERS)))?;
        kehai(
            TWO_CORES,
            &[&"train", &bench.path("training.csv"), &"--models", &bench.path("models")],
        )?;
        Ok(bench)
    }

    /// Other people, over enough days to train on.
    pub fn past(&self) -> Shop {
        Shop { seed: 2, days: 60, ..self.shop }
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.dir.path().join(name)
    }

    /// A count that suits a million users, scaled to this run.
    pub fn scaled(&self, count: usize) -> usize {
        (count * self.users.min(1_000_000) as usize).div_ceil(1_000_000)
    }

    /// Every user's events, a group at a time, so that the client's memory stays bounded.
    pub fn groups(&self) -> impl Iterator<Item = Vec<Row>> {
        let starts = (0..self.users).step_by(GROUP_USERS as usize);
        starts.map(|start| rows(&self.shop, start..self.users.min(start + GROUP_USERS)))
    }

    /// Users drawn evenly, so that no cache holds them.
    pub fn ids(&self, seed: u64, count: usize) -> Vec<String> {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        (0..count).map(|_| self.shop.user_id(rng.random_range(0..self.users))).collect()
    }
}

pub fn score_requests(ids: &[String]) -> Vec<Vec<u8>> {
    ids.iter().map(|id| wire::get(&format!("/score?user_id={id}"))).collect()
}

pub fn batch_requests(ids: &[String]) -> Vec<Vec<u8>> {
    let query = |id: &String| format!(r#"{{"user_id":"{id}"}}"#);
    ids.chunks(BATCH).map(|ids| wire::post("/score", array(ids.iter().map(query)))).collect()
}
