//! Times the readers beside general-purpose parsers, and `/v1/batch` beside `/events`. The events
//! are simulated page views.
//!
//!     taskset -c 0 cargo bench --bench input

use std::hint::black_box;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use axum::body::Body;
use axum::http::Request;
use http_body_util::BodyExt;
use hyper::service::Service as _;
use kehai::config::Config;
use kehai::domain::time::{DAY, SECOND, format_time, parse_time};
use kehai::http::Front;
use kehai::input::files;
use kehai::input::json::read_events;
use kehai::service::Service;
use kehai::service::clock::Clock;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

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
    let plain = bodies(&views, |_, view| json!(view), Value::Array);
    compare_json(&plain)?;
    compare_csv(&views)?;

    let with_ids = bodies(&views, with_id, Value::Array);
    let sent_at = format_time(Clock::System.now());
    let messages = bodies(&views, message, |batch| json!({ "batch": batch, "sentAt": sent_at }));
    let tracking = ingest("/v1/batch", &messages)?;
    report("/v1/batch", tracking, "/events with ids", ingest("/events", &with_ids)?);
    report("/v1/batch", tracking, "/events without ids", ingest("/events", &plain)?);
    Ok(())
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

/// The seconds that an empty service takes to make the bodies durable, one after another.
fn ingest(route: &str, bodies: &[String]) -> Result<f64> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    median(|| {
        let (folder, mut config) = (tempfile::tempdir()?, Config::default());
        (config.store.data_dir, config.models.dir) =
            (folder.path().join("data"), folder.path().join("models"));
        let front = Front::new(Arc::new(Service::open(config, Clock::System)?))?;
        let request = |body: &String| Request::post(route).body(Body::from(body.clone()));
        let requests = bodies.iter().map(request).collect::<Result<Vec<_>, _>>()?;
        let began = Instant::now();
        for request in requests {
            let answer = runtime.block_on(async {
                anyhow::Ok(front.call(request).await?.into_body().collect().await?.to_bytes())
            })?;
            ensure!(serde_json::from_slice::<Value>(&answer)?["accepted"] == BATCH);
        }
        Ok(began.elapsed().as_secs_f64())
    })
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

fn with_id(index: usize, view: &View<String>) -> Value {
    let mut event = json!(view);
    event["id"] = json!(uuid(index as u128));
    event
}

/// The view as Segment's Python library sends it.
fn message(index: usize, view: &View<String>) -> Value {
    json!({
        "integrations": {},
        "anonymousId": view.user_id,
        "properties": { "url": view.url },
        "timestamp": view.timestamp,
        "category": null,
        "context": { "library": { "name": "analytics-python", "version": "2.4.0" } },
        "userId": null,
        "type": "page",
        "name": "Item",
        "messageId": uuid(index as u128),
    })
}

fn bodies(
    views: &[View<String>],
    event: fn(usize, &View<String>) -> Value,
    wrap: impl Fn(Vec<Value>) -> Value,
) -> Vec<String> {
    let batch = |first| (first..first + BATCH).map(|index| event(index, &views[index])).collect();
    (0..views.len()).step_by(BATCH).map(|first| wrap(batch(first)).to_string()).collect()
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
