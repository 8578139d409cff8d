//! Each route, on one core.

use std::time::Instant;

use anyhow::Result;
use serde_json::json;

use crate::data::{BATCH, Bench, Row, array, events_request, gzip, rows, score_requests};
use crate::process::ONE_CORE;
use crate::server::{NO_RETRAINING, NONE_REJECTED, SCORED, Server};
use crate::table;
use crate::wire::{self, get, post};

pub fn run(bench: &Bench) -> Result<()> {
    let server = Server::start(bench, ONE_CORE, NO_RETRAINING)?;
    server.fill(bench)?;
    reads(bench, &server)?;
    writes(bench, &server)?;

    table("Whole-store work", &["", "seconds"]);
    let began = Instant::now();
    server.connect()?.call(&get("/segments/default:warm/users"), "user_id,probability")?;
    println!("| export of a segment | {:.2} |", began.elapsed().as_secs_f64());
    let began = Instant::now();
    let start = server.stop()?;
    println!("| snapshot and exit | {:.2} |", began.elapsed().as_secs_f64());
    let began = Instant::now();
    let _server = start()?;
    println!("| start | {:.2} |", began.elapsed().as_secs_f64());
    Ok(())
}

fn reads(bench: &Bench, server: &Server) -> Result<()> {
    let ids = bench.ids(1, bench.scaled(100_000));
    let rate = |request: &dyn Fn(&String) -> Vec<u8>, words| {
        server.rate(&ids.iter().map(request).collect::<Vec<_>>(), words)
    };
    let single = server.rate(&score_requests(&ids), SCORED)?;
    table(&format!("Reads, {} users", bench.users), &["", "per second", "× `GET /score`"]);
    for (name, rate) in [
        ("`GET /score`", single),
        (
            "`POST /score`, one query",
            rate(&|id| post("/score", json!({"user_id": id}).to_string()), SCORED)?,
        ),
        ("`POST /score`, queries in batches of 1,000", server.batch_rate(&ids)?),
        (
            "membership",
            rate(&|id| get(&format!("/segments/default:hot?user_id={id}")), "\"member\"")?,
        ),
        ("`/openrtb`, a 2 KB request", rate(&|id| post("/openrtb", bid_request(id)), SCORED)?),
        (
            "`/openrtb`, gzipped",
            rate(&|id| post("/openrtb", gzip(bid_request(id).as_bytes())), SCORED)?,
        ),
        ("`GET /users/{id}`", rate(&|id| get(&format!("/users/{id}")), "\"contributions\"")?),
    ] {
        println!("| {name} | {rate:.0} | {:.2} |", rate / single);
    }
    Ok(())
}

fn writes(bench: &Bench, server: &Server) -> Result<()> {
    let (mut next, users) = (bench.users, bench.scaled(40_000) as u64);
    // Each way in gets users of its own, so that no event is a duplicate.
    let mut rate = |size: usize, request: &dyn Fn(&[Row]) -> Vec<u8>| {
        next += users;
        let mut rows = rows(&bench.shop, next - users..next);
        rows.truncate(size * bench.scaled(40_000));
        let requests: Vec<_> = rows.chunks(size).map(request).collect();
        let connections = if size == 1 { wire::CONNECTIONS } else { 1 };
        server.process.rate(|| {
            wire::load(server.port, connections, &requests, NONE_REJECTED).map(|_| rows.len())
        })
    };
    let messages = |rows: &[Row]| array(rows.iter().map(|row| row.segment_json(row.time as usize)));
    let batch = rate(BATCH, &events_request)?;
    let erasures = bench.ids(2, bench.scaled(20_000));
    let erasures: Vec<_> =
        erasures.iter().map(|id| wire::request("DELETE", &format!("/users/{id}"), b"")).collect();
    table("Durable writes", &["", "events per second", "× `/events`"]);
    for (name, rate) in [
        ("`/events`, batches of 1,000", batch),
        (
            "the same, gzipped",
            rate(BATCH, &|rows| {
                post("/events", gzip(array(rows.iter().map(Row::json)).as_bytes()))
            })?,
        ),
        (
            "`/v1/batch`, batches of 1,000",
            rate(BATCH, &|rows| post("/v1/batch", format!(r#"{{"batch":{}}}"#, messages(rows))))?,
        ),
        ("`/events`, one event, 64 connections", rate(1, &events_request)?),
        ("erasure, 64 connections", server.rate(&erasures, "HTTP/1.1 204")?),
    ] {
        println!("| {name} | {rate:.0} | {:.2} |", rate / batch);
    }
    Ok(())
}

/// A display request from a US browser, with the fields that exchanges commonly fill.
fn bid_request(user: &str) -> String {
    let imp = |id: &str| {
        json!({
            "id": id, "tagid": "article-sidebar-300x250", "bidfloor": 0.35, "bidfloorcur": "USD", "secure": 1,
            "banner": {"pos": 1, "battr": [1, 3, 8, 9], "format": [{"w": 300, "h": 250}, {"w": 300, "h": 600}]},
            "pmp": {"private_auction": 0, "deals": [{"id": "deal-20117", "bidfloor": 1.5, "at": 1}]},
        })
    };
    let eid = |source: &str| json!({"source": source, "uids": [{"id": "Zm9yLXRoZS1iZW5jaG1hcmstb25seS0wMDAwMDAwMDAw", "atype": 1}]});
    json!({
        "id": "7d1c5a52-0b7e-4a53-9c1f-4f1f6f0a9e11", "at": 1, "tmax": 120, "cur": ["USD"], "imp": [imp("1"), imp("2")],
        "bcat": ["IAB7-39", "IAB8-18", "IAB25", "IAB26"], "badv": ["one.example", "two.example"],
        "site": {
            "id": "88213", "domain": "news.example", "cat": ["IAB12", "IAB12-1"], "ref": "https://search.example/",
            "page": "https://news.example/2027/01/what-the-new-year-holds-for-small-shops?utm_source=front",
            "publisher": {"id": "4410", "name": "Example News", "domain": "news.example"},
        },
        "device": {
            "ua": "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/150.0.0.0 Safari/537.36",
            "ip": "192.0.2.17", "devicetype": 2, "os": "Windows", "language": "en", "js": 1, "dnt": 0, "lmt": 0, "w": 1920, "h": 1080,
            "geo": {"country": "USA", "region": "OH", "city": "Columbus", "zip": "43004", "lat": 39.96, "lon": -82.99, "type": 2},
        },
        "user": {"id": "exchange-cookie-5520a1f0", "buyeruid": user, "eids": [eid("ids.example"), eid("graph.example")]},
        "source": {"tid": "c0a8012e-55aa-4f0e-8c11-93d2f7b1e001", "schain": {"complete": 1, "ver": "1.0", "nodes": [{"asi": "exchange.example", "sid": "4410", "hp": 1}]}},
        "regs": {"coppa": 0, "gdpr": 0, "us_privacy": "1YNN"},
    })
    .to_string()
}
