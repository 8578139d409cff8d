//! Latency at a fixed arrival rate, counted from when each request was due to be sent.

use std::collections::VecDeque;
use std::io::{ErrorKind, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use kehai::service::workers::{Priority, lower_priority};
use memchr::memmem;

use crate::data::{BATCH, Bench, events_request, kehai, rows, score_requests};
use crate::process::{ONE_CORE, TWO_CORES, on_cores};
use crate::server::{NO_RETRAINING, NONE_REJECTED, SCORED, Server, copy_models, listening};
use crate::table;
use crate::wire::{self, CONNECTIONS, Connection};

const SCORES_PER_SECOND: u32 = 20_000;
const EVENTS_PER_SECOND: u32 = 50_000;
const BUSY: &str =
    "[store]\nsnapshot_every = '5s'\n[models]\nreload_every = '1s'\nretrain_every = '1s'";

pub fn run(bench: &Bench) -> Result<()> {
    let count = bench.scaled(30 * SCORES_PER_SECOND as usize).max(SCORES_PER_SECOND as usize);
    let requests = score_requests(&bench.ids(3, count));
    let title =
        format!("Latency at {SCORES_PER_SECOND} scores a second, one core, {} users", bench.users);
    table(&title, &["", "p50", "p99", "p99.9", "slowest"]);
    let (_empty, port) =
        listening(on_cores(ONE_CORE, std::env::current_exe()?).arg("--empty-server"))?;
    report("an empty axum server", at_fixed_rate(port, &requests[..count / 3])?);

    let server = Server::start(bench, ONE_CORE, NO_RETRAINING)?;
    report(
        "kehai, while it is filled at full speed (1,000 scores a second)",
        while_filling(bench, &server)?,
    );
    report("kehai, otherwise idle", at_fixed_rate(server.port, &requests[..count / 3])?);

    server.push(&rows(&bench.past(), 0..bench.scaled(100_000).max(20_000) as u64))?;
    std::fs::write(server.dir.path().join("kehai.toml"), BUSY)?;
    let server = server.stop()?()?;
    report(
        "kehai, while it ingests, reloads, snapshots and retrains",
        while_busy(bench, &server, &requests)?,
    );
    let [events, reloads, snapshots] =
        ["kehai_events_total", "kehai_model_reloads_total", "kehai_snapshots_total"];
    let [events, reloads, snapshots] =
        [server.metric(events)?, server.metric(reloads)?, server.metric(snapshots)?];
    println!("\nMeanwhile: {events} events, {reloads} model reloads, {snapshots} snapshots.");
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

fn report(name: &str, mut latencies: Vec<Duration>) {
    latencies.sort_unstable();
    let at =
        |share: f64| latencies[((latencies.len() - 1) as f64 * share) as usize].as_secs_f64() * 1e3;
    println!(
        "| {name} | {:.2} ms | {:.2} ms | {:.2} ms | {:.1} ms |",
        at(0.5),
        at(0.99),
        at(0.999),
        at(1.0)
    );
}

/// Shows whether growing the map ever stalls a score. The client is busy too, so it asks slowly.
fn while_filling(bench: &Bench, server: &Server) -> Result<Vec<Duration>> {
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
        filling.join().map_err(|_| anyhow!("filling panicked"))?.map(|_| latencies)
    })
}

fn while_busy(bench: &Bench, server: &Server, requests: &[Vec<u8>]) -> Result<Vec<Duration>> {
    let other = bench.path("other-models");
    kehai(
        TWO_CORES,
        &[&"train", &bench.path("training.csv"), &"--models", &other, &"--seed", &"1"],
    )?;
    let events = requests.len() * EVENTS_PER_SECOND as usize / SCORES_PER_SECOND as usize;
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
        let latencies = at_fixed_rate(server.port, requests)?;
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

/// Spins and never sleeps, since a timer is coarser than the latencies measured.
fn at_fixed_rate(port: u16, requests: &[Vec<u8>]) -> Result<Vec<Duration>> {
    let connect = |_| {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
        stream.set_nodelay(true).and(stream.set_nonblocking(true)).map(|()| stream)
    };
    let mut idle = (0..CONNECTIONS).map(connect).collect::<Result<VecDeque<_>, _>>()?;
    let (mut waiting, mut latencies, mut reply) =
        (VecDeque::new(), Vec::with_capacity(requests.len()), [0; 4096]);
    let (began, mut sent) = (Instant::now(), 0);
    while latencies.len() < requests.len() {
        let due = Duration::from_secs(sent as u64) / SCORES_PER_SECOND;
        if sent < requests.len()
            && due <= began.elapsed()
            && let Some(mut stream) = idle.pop_front()
        {
            stream.write_all(&requests[sent])?;
            waiting.push_back((stream, due));
            sent += 1;
        }
        let Some((mut stream, due)) = waiting.pop_front() else { continue };
        match stream.read(&mut reply) {
            Err(cause) if cause.kind() == ErrorKind::WouldBlock => waiting.push_back((stream, due)),
            length => {
                latencies.push(began.elapsed() - due);
                let reply = &reply[..length?];
                ensure!(
                    memmem::find(reply, SCORED.as_bytes()).is_some() && reply.ends_with(b"}"),
                    "no score"
                );
                idle.push_back(stream);
            }
        }
    }
    Ok(latencies)
}
