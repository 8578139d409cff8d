//! Resident memory under a flood, over many reloads, and in a soak.

use anyhow::{Result, ensure};

use crate::data::{BATCH, Bench, Row, array, events_request, gzip, kehai, rows, score_requests};
use crate::process::{ONE_CORE, TWO_CORES};
use crate::server::{NO_RETRAINING, NONE_REJECTED, SCORED, Server, copy_models};
use crate::{table, wire};

const MIB: f64 = (1 << 20) as f64;

pub fn run(bench: &Bench) -> Result<()> {
    table("Resident memory", &["", "before", "after"]);
    flood(bench, "new users with new URLs", true)?;
    flood(bench, "new users", false)?;

    let server = Server::start(bench, ONE_CORE, NO_RETRAINING)?;
    let rows = rows(&bench.shop, 0..10_000);
    server.push(&rows)?;
    let (other, mut connection) = (bench.path("other-models"), server.connect()?);
    kehai(
        TWO_CORES,
        &[&"train", &bench.path("training.csv"), &"--models", &other, &"--seed", &"1"],
    )?;
    let scores = score_requests(&(0..50).map(|n| bench.shop.user_id(n)).collect::<Vec<_>>());
    let reloads = bench.scaled(1000);
    steady(&server, &format!("{reloads} model reloads"), reloads, |round| {
        let models = if round % 2 == 0 { other.clone() } else { bench.path("models") };
        copy_models(&models, &server.dir.path().join("models"))?;
        connection.call(&wire::post("/models/reload", ""), "\"version\"")?;
        scores.iter().try_for_each(|request| connection.call(request, SCORED))
    })?;
    ensure!(
        server.metric("kehai_model_reloads_total")? >= reloads as f64,
        "the models did not change"
    );

    let gzipped =
        |rows: &[Row]| wire::post("/events", gzip(array(rows.iter().map(Row::json)).as_bytes()));
    let (batches, count) =
        (rows.chunks(BATCH).map(gzipped).collect::<Vec<_>>(), bench.scaled(5000));
    steady(&server, &format!("{count} gzipped batches of known events"), count, |round| {
        connection.call(&batches[round % batches.len()], NONE_REJECTED)
    })
}

/// Memory once the first tenth as many rounds have warmed the server up, and after the rest.
fn steady(
    server: &Server,
    name: &str,
    rounds: usize,
    mut round: impl FnMut(usize) -> Result<()>,
) -> Result<()> {
    let warm_up = rounds / 10;
    (0..warm_up).try_for_each(&mut round)?;
    let before = server.process.resident_bytes()? / MIB;
    (warm_up..warm_up + rounds).try_for_each(round)?;
    println!("| {name} | {before:.1} MiB | {:.1} MiB |", server.process.resident_bytes()? / MIB);
    Ok(())
}

/// Sends until the server has answered 503 a hundred times.
fn flood(bench: &Bench, name: &str, new_urls: bool) -> Result<()> {
    let cap = bench.scaled(256);
    let server = Server::start(
        bench,
        ONE_CORE,
        &format!("{NO_RETRAINING}[store]\nmax_memory = '{cap}MiB'"),
    )?;
    let (mut connection, before) = (server.connect()?, server.process.resident_bytes()? / MIB);
    let (mut refused, mut next) = (0, 0);
    while refused < 100 {
        let row = |n: u64| {
            let user = bench.shop.user_id(n);
            let url =
                Some(format!("https://shop.example/visit/{}", if new_urls { &user } else { "" }));
            Row { user, time: bench.shop.end, url }
        };
        let reply = connection
            .text(&events_request(&(next..next + BATCH as u64).map(row).collect::<Vec<_>>()))?;
        ensure!(
            reply.contains(NONE_REJECTED) || reply.contains("memory_full"),
            "unexpected: {reply}"
        );
        refused += usize::from(reply.starts_with("HTTP/1.1 503"));
        next += BATCH as u64;
    }
    connection.call(&wire::get(&format!("/score?user_id={}", bench.shop.user_id(0))), SCORED)?;
    let after = server.process.resident_bytes()? / MIB;
    println!(
        "| a flood of {name}, until 503 at a `max_memory` of {cap} MiB | {before:.1} MiB | {after:.1} MiB |"
    );
    Ok(())
}
