//! Times our own readers beside the general-purpose parsers that they stand in for. The events are
//! simulated page views.
//!
//!     taskset -c 0 cargo bench --bench input

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Result, ensure};
use kehai::domain::time::{DAY, SECOND, format_time, parse_time};
use kehai::input::files;
use kehai::input::json::read_events;
use kehai::service::clock::Clock;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

const EVENTS: usize = 300_000;
const USERS: u128 = 30_000;
const BATCH: usize = 1_000;
const RUNS: usize = 5;

#[derive(Serialize, Deserialize)]
struct View<S> {
    user_id: S,
    timestamp: S,
    url: S,
    event: S,
}

fn main() -> Result<()> {
    let views = simulated_views();
    let bodies = views.chunks(BATCH).map(serde_json::to_string);
    compare_json(&bodies.collect::<Result<Vec<_>, _>>()?)?;
    compare_csv(&views)
}

fn compare_json(bodies: &[String]) -> Result<()> {
    let own = median(|| {
        let began = Instant::now();
        for body in bodies {
            read_events(body.as_bytes(), |event| _ = black_box(&event))?;
        }
        Ok(began.elapsed().as_secs_f64())
    })?;
    let derived = median(|| {
        let began = Instant::now();
        for body in bodies {
            for view in serde_json::from_slice::<Vec<View<&str>>>(body.as_bytes())? {
                black_box(parse_time(view.timestamp));
            }
        }
        Ok(began.elapsed().as_secs_f64())
    })?;
    report("JSON bodies", own, "serde_json into borrowed structs", derived);
    Ok(())
}

fn compare_csv(views: &[View<String>]) -> Result<()> {
    let file = tempfile::NamedTempFile::new()?;
    let mut writer = csv::Writer::from_path(&file)?;
    views.iter().try_for_each(|view| writer.serialize(view))?;
    writer.flush()?;
    let own = median(|| {
        let (began, options) = (Instant::now(), files::FileOptions::default());
        let summary = files::read(&[file.path().into()], &options, |_| {}, |_| Ok(()))?;
        ensure!(summary.used == EVENTS as u64);
        Ok(began.elapsed().as_secs_f64())
    })?;
    let general = median(|| {
        let (began, mut record) = (Instant::now(), csv::StringRecord::new());
        let mut reader = csv::Reader::from_path(&file)?;
        while reader.read_record(&mut record)? {
            black_box(parse_time(&record[1]));
        }
        Ok(began.elapsed().as_secs_f64())
    })?;
    report("CSV", own, "the csv crate", general);
    Ok(())
}

fn simulated_views() -> Vec<View<String>> {
    let (mut rng, start) = (ChaCha8Rng::seed_from_u64(0), Clock::System.now() - 10 * DAY);
    let view = |index| View {
        user_id: uuid(rng.random_range(1..=USERS)),
        timestamp: format_time(start + index as i64 * SECOND),
        url: format!("https://shop.example/category/7/item/{}", rng.random_range(0..5_000)),
        event: "pageview".to_owned(),
    };
    (0..EVENTS).map(view).collect()
}

/// As long as a UUID, and as scattered.
fn uuid(number: u128) -> String {
    format!("{:036x}", number.wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835))
}

fn median(mut seconds: impl FnMut() -> Result<f64>) -> Result<f64> {
    let mut runs = (0..RUNS).map(|_| seconds()).collect::<Result<Vec<_>>>()?;
    runs.sort_by(f64::total_cmp);
    Ok(runs[RUNS / 2])
}

fn report(name: &str, seconds: f64, other: &str, other_seconds: f64) {
    let (nanoseconds, rate) = (seconds * 1e9 / EVENTS as f64, EVENTS as f64 / seconds / 1e6);
    let ratio = other_seconds / seconds;
    println!("{name}: {nanoseconds:.0} ns an event, {rate:.2}M a second, {ratio:.2}x {other}");
}
