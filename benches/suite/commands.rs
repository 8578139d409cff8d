//! Each command and each file format, on one core, by the wall clock.

use std::ffi::OsStr;
use std::fs;
use std::time::Instant;

use anyhow::{Result, ensure};
use jiff::Timestamp;

use crate::data::{Bench, Row, array, csv, gzip, kehai, rows};
use crate::process::ONE_CORE;
use crate::server::{NO_RETRAINING, Server};
use crate::table;

/// Seconds taken by a command whose output must hold `words`.
fn timed(arguments: &[&dyn AsRef<OsStr>], words: &str) -> Result<f64> {
    let began = Instant::now();
    let output = kehai(ONE_CORE, arguments)?;
    let took = began.elapsed().as_secs_f64();
    ensure!(
        output.contains(words),
        "expected {words:?} in {}",
        &output[..output.floor_char_boundary(500)]
    );
    Ok(took)
}

pub fn run(bench: &Bench) -> Result<()> {
    let rows = rows(&bench.past(), 0..bench.scaled(100_000).max(5_000) as u64);
    formats(bench, &rows)?;

    let (log, models) = (bench.path("log.csv"), bench.path("trained"));
    fs::write(&log, csv(&rows))?;
    table(&format!("Commands, {} events", rows.len()), &["", "seconds"]);
    for kind in ["attention", "lstm", "svm", "session-logistic", "logistic"] {
        let took = timed(&[&"train", &log, &"--models", &models, &"--model", &kind], kind)?;
        println!("| `train --model {kind}` | {took:.1} |");
    }
    println!(
        "| `evaluate` | {:.1} |",
        timed(&[&"evaluate", &log, &"--report", &bench.path("report.html")], "AUC")?
    );
    println!("| `score` | {:.1} |", timed(&[&"score", &log, &"--models", &models], "default:hot")?);
    let server = Server::start(bench, ONE_CORE, NO_RETRAINING)?;
    let url = format!("http://127.0.0.1:{}", server.port);
    println!(
        "| `push`, sharing the server's core | {:.1} |",
        timed(&[&"push", &log, &"--url", &url], "accepted")?
    );
    let data = server.dir.path().join("data");
    println!("| `export` | {:.1} |", timed(&[&"export", &"--data-dir", &data], "conversion")?);
    Ok(())
}

fn formats(bench: &Bench, rows: &[Row]) -> Result<()> {
    let lines = |line: fn(&Row) -> String| {
        rows.iter().map(line).collect::<Vec<_>>().join("\n").into_bytes()
    };
    let formats: [(&str, &dyn Fn() -> Vec<u8>); 8] = [
        ("CSV", &|| csv(rows).into_bytes()),
        ("CSV, gzip", &|| gzip(csv(rows).as_bytes())),
        ("CSV, zstd", &|| zstd::encode_all(csv(rows).as_bytes(), 1).expect("memory can be read")),
        ("JSON lines", &|| lines(Row::json)),
        ("a JSON array", &|| array(rows.iter().map(Row::json)).into_bytes()),
        ("Segment messages", &|| lines(|row| row.segment_json(0))),
        ("GA4", &|| lines(ga4)),
        ("an access log", &|| lines(access_log)),
    ];
    table("Reading files, with `check`", &["", "rows per second"]);
    for (name, contents) in formats {
        let file = bench.path("format");
        fs::write(&file, contents())?;
        let took = timed(&[&"check", &file], &format!("events: {}", rows.len()))?;
        println!("| {name} | {:.0} |", rows.len() as f64 / took);
    }
    Ok(())
}

fn ga4(row: &Row) -> String {
    let (user, micros, url) = (&row.user, row.time * 1000, row.url());
    let name = if row.url.is_some() { "page_view" } else { "purchase" };
    format!(
        r#"{{"event_timestamp":"{micros}","event_name":"{name}","user_pseudo_id":"{user}","event_params":[{{"key":"ga_session_id","value":{{"int_value":"17"}}}},{{"key":"page_location","value":{{"string_value":"{url}"}}}}],"device":{{"category":"desktop"}}}}"#
    )
}

fn access_log(row: &Row) -> String {
    let time = Timestamp::from_millisecond(row.time)
        .unwrap_or_default()
        .strftime("%d/%b/%Y:%H:%M:%S +0000");
    let path =
        row.url.as_deref().map_or("/thanks", |url| url.trim_start_matches("https://shop.example"));
    // In decimal, since hex can spell a word that marks a crawler.
    let build = u32::from_str_radix(&row.user[..8], 16).unwrap_or_default();
    let browser = format!("Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox/140.0.{build}");
    format!(r#"192.0.2.1 - - [{time}] "GET {path} HTTP/1.1" 200 5120 "-" "{browser}""#)
}
