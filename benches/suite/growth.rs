//! What a score and an event cost as a user's events, the sites, the segments and the cores grow.

use std::time::Instant;

use anyhow::Result;
use kehai::domain::simulation::Shop;
use kehai::domain::time::SECOND;

use crate::data::{BATCH, Bench, Row, array, batch_requests, rows};
use crate::process::{ONE_CORE, TWO_CORES};
use crate::server::{NO_RETRAINING, NONE_REJECTED, SCORED, Server};
use crate::{table, wire};

const USERS: u64 = 20_000;

pub fn run(bench: &Bench) -> Result<()> {
    let events: Vec<_> = rows(&bench.shop, 0..USERS).iter().map(Row::json).collect();
    let ids: Vec<_> =
        (0..bench.scaled(200_000) as u64).map(|n| bench.shop.user_id(n % USERS)).collect();
    table("µs of CPU, in batches", &["", "a score", "a durable event"]);
    let report = |name: &str, toml: &str, events: &[String], ids: &[String]| {
        let (server, requests) = (Server::start(bench, ONE_CORE, toml)?, requests(events));
        let ingest = server.process.rate(|| push(&server, 1, &requests).map(|()| events.len()))?;
        println!("| {name} | {:.2} | {:.2} |", 1e6 / server.batch_rate(ids)?, 1e6 / ingest);
        anyhow::Ok(())
    };
    report("about 10 events a user, 1 site, 2 segments", NO_RETRAINING, &events, &ids)?;
    let heavy: Vec<_> = (0..20).map(|n| format!("heavy-{n}")).collect();
    let asked: Vec<_> = heavy.iter().cycle().take(2 * BATCH).cloned().collect();
    report("10,000 events a user", NO_RETRAINING, &heavy_events(bench, &heavy), &asked)?;
    report(
        "200 sites, the user on one of them",
        &many_sites(),
        &on_many_sites(bench, &events),
        &ids,
    )?;
    report("200 segments, half of them rules", &many_segments(), &events, &ids)?;

    table("Per second, in batches, by the wall clock", &["", "scores", "durable events"]);
    for (name, cores) in
        [("one core", ONE_CORE), ("two cores, one shared with the client", TWO_CORES)]
    {
        let server = Server::start(bench, cores, NO_RETRAINING)?;
        let (writes, reads, began) = (requests(&events), batch_requests(&ids), Instant::now());
        push(&server, 4, &writes)?;
        let (ingest, began) = (events.len() as f64 / began.elapsed().as_secs_f64(), Instant::now());
        wire::load(server.port, 4, &reads, SCORED)?;
        println!(
            "| {name} | {:.0} | {ingest:.0} |",
            ids.len() as f64 / began.elapsed().as_secs_f64()
        );
    }
    Ok(())
}

fn requests(events: &[String]) -> Vec<Vec<u8>> {
    events
        .chunks(BATCH)
        .map(|events| wire::post("/events", array(events.iter().cloned())))
        .collect()
}

fn push(server: &Server, connections: usize, requests: &[Vec<u8>]) -> Result<()> {
    wire::load(server.port, connections, requests, NONE_REJECTED).map(drop)
}

/// All within the shortest look-back and sent newest first, which are the worst cases.
fn heavy_events(bench: &Bench, users: &[String]) -> Vec<String> {
    let row = |user: &String, n: u64| Row {
        user: user.clone(),
        time: bench.shop.end - n as i64 * 8 * SECOND,
        url: Some(format!("https://shop.example{}", Shop::item_path(n * n % bench.shop.items))),
    };
    users.iter().flat_map(|user| (0..10_000).map(move |n| row(user, n).json())).collect()
}

fn many_sites() -> String {
    let sites: String = (1..200).map(|n| format!("[sites.s{n}]\n")).collect();
    format!("{NO_RETRAINING}[sites.default]\n{sites}")
}

/// The events on `default`, then as many of other users, each on another site than the last.
fn on_many_sites(bench: &Bench, events: &[String]) -> Vec<String> {
    let on = |site: &str, event: &str| event.replacen('{', &format!(r#"{{"site":"{site}","#), 1);
    let others = rows(&bench.shop, USERS..2 * USERS);
    let others =
        others.iter().enumerate().map(|(n, row)| on(&format!("s{}", 1 + n % 199), &row.json()));
    events.iter().map(|event| on("default", event)).chain(others).collect()
}

fn many_segments() -> String {
    let pair = |n: u32| {
        format!(
            "[sites.default.segments.top{n}]\ntop_percent = {}\n\
             [sites.default.segments.saw{n}]\nvisited = '/category/{}/*'\nwithin = '{}d'\n",
            f64::from(n + 1) / 10.0,
            n % 40,
            1 + n % 14
        )
    };
    (0..100).map(pair).fold(NO_RETRAINING.to_owned(), |toml, pair| toml + &pair)
}
