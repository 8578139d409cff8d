use axum::body::Body;
use futures_util::{FutureExt, StreamExt, stream};
use hyper::service::Service as _;
use kehai::domain::limits::BODY_BYTES;
use kehai::domain::time::DAY;
use serde_json::{Value, json};

use super::view;
use crate::support::{NOW, TestApp, gzip};

/// Sends `bytes` and then nothing more, ever.
fn stalled(bytes: usize) -> Body {
    Body::from_stream(
        stream::iter([std::io::Result::Ok(vec![b' '; bytes])]).chain(stream::pending()),
    )
}

#[test]
fn input_past_a_limit_is_refused_whole() {
    let app = TestApp::new("");
    for route in ["/events", "/score"] {
        app.post(route, vec![b' '; BODY_BYTES + 1]).fails(413, "larger than");
        app.post(route, gzip(vec![b' '; BODY_BYTES + 1])).fails(413, "once expanded");
        let many = |count| Value::from(vec![view("u", NOW, "/a"); count]).to_string();
        app.post(route, many(10_001)).fails(413, "more than 10000");
        app.post(route, gzip(many(2))[..30].to_vec()).fails(400, "gzip");
        assert_eq!(app.post(route, "[".repeat(100_000)).status, 400);
        assert_eq!(app.service.store.held().users, usize::from(route == "/score"));
        app.post(route, gzip(many(10_000))).ok();
    }
}

#[test]
fn a_stalled_body_times_out() {
    TestApp::new("[server]\nbody_timeout = '1ms'")
        .post("/events", stalled(1))
        .fails(408, "to arrive");
}

#[test]
fn under_overload_ingest_is_shed_and_scoring_goes_on() {
    let app = TestApp::new("[store]\nmax_memory = '64MiB'");
    let _context = app.runtime.enter();
    let request = axum::http::Request::post("/events").body(stalled(BODY_BYTES)).unwrap();
    let mut hog = Box::pin(app.front.call(request));
    assert!((&mut hog).now_or_never().is_none());

    let large = format!("{}{}", view("u", NOW, "/a"), " ".repeat(BODY_BYTES / 2));
    let shed = app.post("/events", large.clone());
    shed.fails(429, "retry");
    assert!(shed.headers.contains_key("retry-after"));
    app.post("/score", large.clone()).ok();
    drop(hog);
    app.post("/events", large).ok();
}

#[test]
fn at_max_memory_ingest_stops_and_nothing_is_evicted() {
    let app = TestApp::new("[store]\nmax_memory = '1MiB'");
    let batch = |n: usize| {
        let views = (n * 500..(n + 1) * 500).map(|n| view(&format!("u{n}"), NOW, &format!("/{n}")));
        views.collect::<Value>().to_string()
    };
    let refused =
        (0..100).map(|n| app.post("/events", batch(n))).find(|reply| reply.status != 200).unwrap();
    refused.fails(503, "max_memory");
    assert!(refused.headers.contains_key("retry-after"));
    assert_eq!(app.features("u0")["pages"], json!(["/0"]));
    app.erase("u1");

    app.advance(90 * DAY);
    app.service.sweep_if_due();
    assert!(app.service.store.bytes() < 1000);
    app.push(json!({"user_id": "u", "url": "/a"}));
}

#[test]
fn freed_pages_are_reused_without_disturbing_the_others() {
    let toml = "[sites.s]\nignore_urls = ['/crawl/*']\n[sites.s.segments.deep]\nvisited = '/new/*'";
    let mut app = TestApp::new(toml);
    app.push(view("reader", NOW, "/kept"));
    let crawl = |n: i64| view("crawler", NOW - 40_000 + n, &format!("/crawl/{n}"));
    for round in 0..3 {
        app.push((round * 10_000..(round + 1) * 10_000).map(crawl).collect::<Value>());
        // Works out, and remembers, that each of these pages is ignored.
        app.get("/score?user_id=crawler").ok();
    }
    (0..2).for_each(|_| app.service.sweep());
    assert!(app.service.store.held().names < 10_010);
    app.push((0..50).map(|n| view("newcomer", NOW, &format!("/new/a/{n}"))).collect::<Value>());
    for _ in 0..2 {
        assert_eq!(app.features("reader")["pages"], json!(["/kept"]));
        assert_eq!(
            (&app.features("newcomer")["page_views"], &app.features("newcomer")["depth"]),
            (&json!(50), &json!(3))
        );
        assert_eq!(app.get("/score?user_id=newcomer").ok()["segments"], json!(["s:deep"]));
        app = app.restart();
    }
}
