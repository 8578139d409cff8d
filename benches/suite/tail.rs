//! The latency of scores while everything else goes on.

use std::net::Ipv4Addr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use kehai::threads::{Priority, lower_priority};

use crate::data::{BATCH, Bench, events_request, kehai, rows};
use crate::latency::{Generator, Latencies, SCORES_PER_SECOND, summary};
use crate::process::{ONE_CORE, TWO_CORES, on_cores};
use crate::server::{NO_RETRAINING, NONE_REJECTED, SCORED, Server, copy_models, listening};
use crate::table;
use crate::wire::{self, Connection};

const EVENTS_PER_SECOND: u32 = 50_000;
const BUSY: &str =
    "[store]\nsnapshot_every = '5s'\n[models]\nreload_every = '1s'\nretrain_every = '1s'";

pub fn run(bench: &Bench, at_fixed_rate: Generator) -> Result<()> {
    let count = bench.scaled(30 * SCORES_PER_SECOND as usize).max(SCORES_PER_SECOND as usize);
    let ids = bench.ids(3, count);
    let title =
        format!("Latency at {SCORES_PER_SECOND} scores a second, one core, {} users", bench.users);
    table(&title, &["", "p50", "p99", "p99.9", "slowest"]);
    let (_empty, port) =
        listening(on_cores(ONE_CORE, std::env::current_exe()?).arg("--empty-server"))?;
    report("an empty axum server", at_fixed_rate(port, &ids[..count / 3])?);

    let server = Server::start(bench, ONE_CORE, NO_RETRAINING)?;
    report(
        "kehai, while it is filled at full speed (1,000 scores a second)",
        while_filling(bench, &server)?,
    );
    report("kehai, otherwise idle", at_fixed_rate(server.port, &ids[..count / 3])?);

    server.push(&rows(&bench.past(), 0..bench.scaled(100_000).max(20_000) as u64))?;
    std::fs::write(server.dir.path().join("kehai.toml"), BUSY)?;
    let server = server.stop()?()?;
    report(
        "kehai, while it ingests, reloads, snapshots and retrains",
        while_busy(bench, &server, &ids, at_fixed_rate)?,
    );
    println!();
    for name in ["events", "model_reloads", "snapshots", "retrainings"] {
        println!("- {name} meanwhile: {}", server.metric(&format!("kehai_{name}_total"))?);
    }
    Ok(())
}

pub fn serve_nothing() -> Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        println!("listening on http://{}", listener.local_addr()?);
        let router =
            axum::Router::new().route("/score", axum::routing::get(async || r#"{"status":"ok"}"#));
        Ok(axum::serve(listener, router).await?)
    })
}

fn report(name: &str, latencies: Latencies) {
    println!("| {name} | {} |", latencies.map(|time| format!("{:.2} ms", time * 1e3)).join(" | "));
}

/// Shows whether growing the map ever stalls a score. The client is busy too, so it asks slowly.
fn while_filling(bench: &Bench, server: &Server) -> Result<Latencies> {
    server.push(&rows(&bench.shop, 0..1))?;
    let (is_full, request) =
        (AtomicBool::new(false), wire::get(&format!("/score?user_id={}", bench.shop.user_id(0))));
    thread::scope(|scope| {
        let filling = scope.spawn(|| {
            lower_priority(Priority::Idle);
            let filled = server.fill(bench);
            is_full.store(true, Relaxed);
            filled
        });
        let (mut connection, mut latencies) = (server.connect()?, Vec::new());
        while !is_full.load(Relaxed) || latencies.is_empty() {
            let began = Instant::now();
            connection.call(&request, SCORED)?;
            latencies.push(began.elapsed());
            sleep(Duration::from_millis(1));
        }
        filling.join().map_err(|_| anyhow!("filling panicked"))?.map(|_| summary(latencies))
    })
}

fn while_busy(
    bench: &Bench,
    server: &Server,
    ids: &[String],
    at_fixed_rate: Generator,
) -> Result<Latencies> {
    let other = bench.path("other-models");
    kehai(
        TWO_CORES,
        &[&"train", &bench.path("training.csv"), &"--models", &other, &"--seed", &"1"],
    )?;
    let events = ids.len() * EVENTS_PER_SECOND as usize / SCORES_PER_SECOND as usize;
    let rows = rows(&bench.shop, bench.users..bench.users + events as u64 / 5);
    let batches: Vec<_> = rows.chunks(BATCH).take(events / BATCH).map(events_request).collect();
    drop(rows);
    let ingest = || {
        let (mut connection, began) = (Connection::open(server.port)?, Instant::now());
        for (index, batch) in batches.iter().enumerate() {
            let due = Duration::from_secs((index * BATCH) as u64) / EVENTS_PER_SECOND;
            sleep(due.saturating_sub(began.elapsed()));
            connection.call(batch, NONE_REJECTED)?;
            if index % 100 == 0 {
                let models = if index % 200 == 0 { other.clone() } else { bench.path("models") };
                copy_models(&models, &server.dir.path().join("models"))?;
            }
        }
        anyhow::Ok(began.elapsed())
    };
    thread::scope(|scope| {
        let (ingesting, began) = (scope.spawn(ingest), Instant::now());
        let latencies = at_fixed_rate(server.port, ids)?;
        let scoring = began.elapsed();
        let ingesting = ingesting.join().map_err(|_| anyhow!("ingest panicked"))??;
        if ingesting > scoring.mul_f64(1.1) {
            println!(
                "| (ingest fell behind: {ingesting:.1?} for {scoring:.1?} of events) | | | | |"
            );
        }
        Ok(latencies)
    })
}
