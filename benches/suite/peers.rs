//! kehai beside Redis (sorted sets, a Lua scorer, a sync for every write) and nginx (a fixed reply).

use std::collections::HashMap;
use std::fs;
use std::net::TcpListener;
use std::process::Stdio;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use kehai::domain::page::depth_of;
use kehai::domain::time::SECOND;

use crate::data::{BATCH, Bench, Row, score_requests};
use crate::process::{ONE_CORE, Process, on_cores};
use crate::server::{NO_RETRAINING, SCORED, Server};
use crate::table;
use crate::wire::{self, CONNECTIONS, Connection, redis_command};

const ROUNDS: u64 = 7;

struct Peer {
    process: Process,
    port: u16,
}

pub fn run(bench: &Bench) -> Result<()> {
    let durable =
        ["--appendonly", "yes", "--appendfsync", "always", "--auto-aof-rewrite-percentage", "0"];
    let (kehai, redis) =
        (Server::start(bench, ONE_CORE, NO_RETRAINING)?, start_redis(bench, &durable)?);
    let empty = (kehai.process.resident_bytes()?, redis.process.resident_bytes()?);
    let mut pages = HashMap::new();
    let ingest = (
        kehai.process.rate(|| kehai.fill(bench))?,
        redis
            .process
            .rate(|| bench.groups().map(|rows| fill_redis(&redis, &rows, &mut pages)).sum())?,
    );
    let per_user = |process: &Process, empty| {
        Ok::<_, anyhow::Error>((process.resident_bytes()? - empty) / bench.users as f64)
    };
    let memory = (per_user(&kehai.process, empty.0)?, per_user(&redis.process, empty.1)?);
    let [lua, nginx, batch] = score(bench, &kehai, &redis, &pages)?;
    let restart = restart(bench, kehai, redis)?;

    table(
        &format!("Beside Redis and nginx, {} users", bench.users),
        &["", "kehai", "peer", "kehai is"],
    );
    for (name, (ours, theirs)) in [
        ("`GET /score`, beside Redis with Lua", lua),
        ("`GET /score`, beside nginx", nginx),
        ("scores in batches of 1,000, beside Redis with Lua", batch),
        ("durable events in batches of 1,000, beside Redis", ingest),
    ] {
        println!("| {name} | {ours:.0}/s | {theirs:.0}/s | {:.2}× as fast |", ours / theirs);
    }
    println!(
        "| memory per user | {:.0} B | {:.0} B | {:.2}× smaller |",
        memory.0,
        memory.1,
        memory.1 / memory.0
    );
    println!(
        "| restart | {:.2} s | {:.2} s | {:.2}× as fast |",
        restart.0,
        restart.1,
        restart.1 / restart.0
    );
    Ok(())
}

/// Pairs of rates from the round with the median ratio, since the machine drifts between rounds.
fn score(
    bench: &Bench,
    kehai: &Server,
    redis: &Peer,
    pages: &HashMap<String, usize>,
) -> Result<[(f64, f64); 3]> {
    let (nginx, mut control) = (start_nginx(bench)?, Connection::open(redis.port)?);
    for (url, page) in pages {
        let row = format!("{} 0.01", depth_of(url.trim_start_matches("https://")));
        control.call(&redis_command(&["HSET", "weights", &page.to_string(), &row]), ":1")?;
    }
    let loaded = control.text(&redis_command(&["SCRIPT", "LOAD", include_str!("scorer.lua")]))?;
    let (script, now) =
        (loaded.lines().nth(1).context("no script")?, (bench.shop.end / SECOND).to_string());
    let mut pairs = [const { Vec::new() }; 3];
    for round in 0..ROUNDS {
        let ids = bench.ids(round, bench.scaled(50_000));
        let call = |id: &String| redis_command(&["EVALSHA", script, "2", id, "weights", &now, id]);
        let (requests, calls) = (score_requests(&ids), ids.iter().map(call).collect::<Vec<_>>());
        let rate = |peer: &Peer, requests| {
            peer.process.rate(|| wire::load(peer.port, CONNECTIONS, requests, SCORED))
        };
        let (single, fixed, lua) =
            (kehai.rate(&requests, SCORED)?, rate(&nginx, &requests)?, rate(redis, &calls)?);
        let batch = kehai.batch_rate(&ids)?;
        pairs
            .iter_mut()
            .zip([(single, lua), (single, fixed), (batch, lua)])
            .for_each(|(all, pair)| all.push(pair));
    }
    Ok(pairs.map(|mut pairs| {
        pairs.sort_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1)));
        pairs[pairs.len() / 2]
    }))
}

/// Seconds from the start of the process to its first answer, each from its own snapshot.
fn restart(bench: &Bench, kehai: Server, redis: Peer) -> Result<(f64, f64)> {
    Connection::open(redis.port)?.call(&redis_command(&["SAVE"]), "OK")?;
    drop(redis);
    let (start, id) = (kehai.stop()?, bench.shop.user_id(0));
    let began = Instant::now();
    let kehai = start()?;
    kehai.connect()?.call(&wire::get(&format!("/score?user_id={id}")), SCORED)?;
    let ours = began.elapsed().as_secs_f64();
    drop(kehai);
    let began = Instant::now();
    let redis = start_redis(bench, &[])?;
    Connection::open(redis.port)?.call(&redis_command(&["EXISTS", &id]), ":1")?;
    Ok((ours, began.elapsed().as_secs_f64()))
}

/// Pages are numbered by the client, which spares Redis that work and that memory.
fn fill_redis(redis: &Peer, rows: &[Row], pages: &mut HashMap<String, usize>) -> Result<usize> {
    let mut connection = Connection::open(redis.port)?;
    for rows in rows.chunks(BATCH) {
        let mut commands = Vec::new();
        for row in rows {
            let next = pages.len() + 1;
            let page = row.url.clone().map_or(0, |url| *pages.entry(url).or_insert(next));
            let time = (row.time / SECOND).to_string();
            commands.extend(redis_command(&["ZADD", &row.user, &time, &format!("{time} {page}")]));
            commands.extend(redis_command(&["EXPIRE", &row.user, "7776000"]));
        }
        connection.send(&commands)?;
        (0..2 * rows.len()).try_for_each(|_| connection.expect(":"))?;
    }
    Ok(rows.len())
}

fn start_redis(bench: &Bench, options: &[&str]) -> Result<Peer> {
    let port = free_port()?;
    let mut command = on_cores(ONE_CORE, "redis-server");
    command.args(["--bind", "127.0.0.1", "--save", "", "--port", &port.to_string()]).args(options);
    let process = Process(command.current_dir(bench.path("")).stdout(Stdio::null()).spawn()?);
    ready(Peer { process, port }, &redis_command(&["DBSIZE"]), ":")
        .context("is redis-server installed?")
}

fn start_nginx(bench: &Bench) -> Result<Peer> {
    let (port, padding) = (free_port()?, "-".repeat(170));
    let settings = format!(
        "daemon off; master_process off; pid nginx.pid; events {{}}
         http {{ access_log off; keepalive_requests 100000000;
                 server {{ listen 127.0.0.1:{port}; location / {{ return 200 '{{{SCORED},\"rest\":\"{padding}\"}}'; }} }} }}"
    );
    fs::write(bench.path("nginx.conf"), settings)?;
    let mut command = on_cores(ONE_CORE, "nginx");
    let process = Process(
        command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(bench.path("")).spawn()?,
    );
    ready(Peer { process, port }, &wire::get("/"), SCORED).context("is nginx installed?")
}

fn ready(mut peer: Peer, request: &[u8], words: &str) -> Result<Peer> {
    while Connection::open(peer.port).and_then(|mut it| it.call(request, words)).is_err() {
        anyhow::ensure!(peer.process.0.try_wait()?.is_none(), "a peer did not start");
        sleep(Duration::from_millis(5));
    }
    Ok(peer)
}

fn free_port() -> Result<u16> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?.port())
}
