//! What a score costs as a user's events, the sites, the segments and the cores grow.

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
    let rows = rows(&bench.shop, 0..USERS);
    let ids: Vec<_> =
        (0..bench.scaled(200_000) as u64).map(|n| bench.shop.user_id(n % USERS)).collect();
    table("The cost of a score, in batches", &["", "µs of CPU"]);
    let report = |name: &str, server: &Server, ids: &[String]| {
        server.batch_rate(ids).map(|rate| println!("| {name} | {:.2} |", 1e6 / rate))
    };

    let server = Server::start(bench, ONE_CORE, NO_RETRAINING)?;
    server.push(&rows)?;
    report("about 10 events a user, 1 site, 2 segments", &server, &ids)?;
    let heavy: Vec<_> = (0..20).map(|n| format!("heavy-{n}")).collect();
    heavy.iter().try_for_each(|user| server.push(&heavy_rows(bench, user)).map(drop))?;
    report(
        "10,000 events a user",
        &server,
        &heavy.iter().cycle().take(2 * BATCH).cloned().collect::<Vec<_>>(),
    )?;

    let server = many_sites(bench, &rows)?;
    report("200 sites, the user on one of them", &server, &ids)?;

    let server = Server::start(bench, ONE_CORE, &many_segments())?;
    server.push(&rows)?;
    report("200 segments, half of them rules", &server, &ids)?;

    table("Scores in batches, by the wall clock", &["", "per second"]);
    for (name, cores) in
        [("one core", ONE_CORE), ("two cores, one shared with the client", TWO_CORES)]
    {
        let (server, requests) =
            (Server::start(bench, cores, NO_RETRAINING)?, batch_requests(&ids));
        server.push(&rows)?;
        let began = Instant::now();
        wire::load(server.port, 4, &requests, SCORED)?;
        println!("| {name} | {:.0} |", ids.len() as f64 / began.elapsed().as_secs_f64());
    }
    Ok(())
}

/// All within the shortest look-back, which is the worst case.
fn heavy_rows(bench: &Bench, user: &str) -> Vec<Row> {
    let row = |n: u64| Row {
        user: user.to_owned(),
        time: bench.shop.end - n as i64 * 8 * SECOND,
        url: Some(format!("https://shop.example{}", Shop::item_path(n * n % bench.shop.items))),
    };
    (0..10_000).map(row).collect()
}

/// The users are on `default`, among 199 other sites that have users of their own.
fn many_sites(bench: &Bench, rows: &[Row]) -> Result<Server> {
    let sites: String = (1..200).map(|n| format!("[sites.s{n}]\n")).collect();
    let server =
        Server::start(bench, ONE_CORE, &format!("{NO_RETRAINING}[sites.default]\n{sites}"))?;
    let on = |site: &str, row: &Row| row.json().replacen('{', &format!(r#"{{"site":"{site}","#), 1);
    let others = crate::data::rows(&bench.shop, USERS..2 * USERS);
    let events = rows.iter().map(|row| on("default", row));
    let others = others.iter().enumerate().map(|(n, row)| on(&format!("s{}", 1 + n % 199), row));
    let events: Vec<_> = events.chain(others).collect();
    let requests =
        events.chunks(BATCH).map(|events| wire::post("/events", array(events.iter().cloned())));
    wire::load(server.port, 1, &requests.collect::<Vec<_>>(), NONE_REJECTED)?;
    Ok(server)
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
