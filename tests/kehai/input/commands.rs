//! `kehai check` and `kehai push`, as the real binary.

use std::sync::Arc;

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use kehai::http::server;
use parking_lot::Mutex;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;
use tempfile::TempDir;

use super::saved;
use crate::support::binary::{Ran, run, run_on};
use crate::support::{TestApp, assert_says, gzip};

const LOG: &str = "User ID;Timestamp;URL;Event;Note
a;2027-01-01 10:00;/a;;
a;2027-01-01 10:01;/thanks;page_view;
b;2027-01-03 10:02;;Add To Cart;
b;2027-01-03 10:03;;purchase;
null;2027-01-03 10:04;/a;;
";

/// A report with single spaces between its words.
fn words(report: &str) -> String {
    report.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn check_says_what_it_understood() {
    let (folder, _) = saved("[sites.shop]\nconversion_urls = [\"/thanks\"]\n");
    let ran = run_on(folder.path(), "check - --config log", &gzip(LOG)).exits(0);
    assert_says(
        &words(&ran.out),
        &[
            "log is valid",
            "site shop",
            "models: 0",
            "standard input: a table of events separator: semicolons",
            "user_id from \"User ID\"",
            "columns ignored: \"Note\"",
            "compression: gzip",
            "events: 4 in 5 rows users: 2",
            "no events on 1 of those 3 days",
            "1 (no name) page view",
            "1 page_view conversion, by conversion_urls",
            "1 add to cart action",
            "1 purchase conversion",
            "read as UTC",
            "1 row rejected (placeholder_user), first at standard input line 6",
        ],
    );
}

#[test]
fn check_calls_no_ignored_page_a_conversion() {
    let (folder, _) = saved("[sites.shop]\nconversion_urls = ['/thanks']\nignore_urls = ['/t*']");
    let ran = run_on(folder.path(), "check - --config log", LOG.as_bytes());
    assert_says(&words(&ran.out), &["1 page_view ignored, by ignore_urls"]);
}

#[test]
fn check_fails_on_a_bad_file_or_model_and_still_reports() {
    let (folder, _) = saved(LOG.replace("10:03", "noon"));
    let ran = run(folder.path(), "check log").exits(1);
    assert_says(&ran.out, &["events: 3 in 5 rows", "no conversions"]);
    assert_says(&ran.err, &["more than 1%", "log line 5"]);

    std::fs::write(folder.path().join("default.conversion.model"), "half").unwrap();
    let ran = run(folder.path(), "check --models .").exits(1);
    assert_says(&ran.out, &["broken", "default.conversion.model"]);
    assert_eq!(run(folder.path(), "check log --timezone Mars").code, 2);
}

type Requests = Arc<Mutex<Vec<(String, String)>>>;

/// A stand-in service that answers with `statuses` first and then accepts everything.
/// Returns its URL, and the Authorization header and body of each request.
async fn stand_in(statuses: &'static [u16]) -> (String, Requests) {
    let requests = Requests::default();
    let seen = requests.clone();
    let answer = async move |headers: HeaderMap, body: String| {
        let mut seen = seen.lock();
        let status = statuses.get(seen.len()).copied().unwrap_or(200);
        let accepted = body.lines().count();
        let answer =
            json!({ "accepted": accepted, "duplicates": 0, "rejected": [], "message": "no" });
        let key = headers.get("authorization").map_or("", |key| key.to_str().unwrap());
        seen.push((key.to_owned(), body));
        (StatusCode::from_u16(status).unwrap(), [("retry-after", "0")], answer.to_string())
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().route("/events", post(answer))).into_future());
    (url, requests)
}

#[tokio::test(flavor = "multi_thread")]
async fn push_sends_a_batch_again_while_the_service_is_busy() {
    let (url, requests) = stand_in(&[503, 429]).await;
    let rows = "u,1798761600,/a\n".repeat(10_001);
    let (folder, _) = saved(format!("user_id,timestamp,url\n{rows}"));
    let ran = run(folder.path(), &format!("push log --url {url} --key k --site shop"));
    assert_eq!(ran.out, "10001 accepted, 0 duplicates, 0 rejected, 0 skipped\n", "{}", ran.err);
    assert_says(&ran.err, &["answered 503: no; trying again in 0"]);
    let requests = requests.lock();
    let sizes: Vec<_> = requests.iter().map(|(_, body)| body.lines().count()).collect();
    assert_eq!(sizes, [10_000, 10_000, 10_000, 1]);
    let last = r#"{"user_id":"u","timestamp":"2027-01-01T00:00:00.000Z","url":"/a","site":"shop"}"#;
    assert_eq!(requests[3], ("Bearer k".to_owned(), format!("{last}\n")));
}

#[tokio::test(flavor = "multi_thread")]
async fn push_gives_up_and_says_why() {
    let folder = TempDir::new().unwrap();
    let cases: [(&[u16], usize, &str); 3] =
        [(&[401], 1, "KEHAI_KEY"), (&[400], 1, "answered 400: no"), (&[503; 9], 3, "answered 503")];
    for (statuses, tries, cause) in cases {
        let (url, requests) = stand_in(statuses).await;
        let ran = run_on(folder.path(), &format!("push - --url {url} --retries 2"), LOG.as_bytes());
        assert_eq!((ran.code, requests.lock().len()), (1, tries));
        assert_says(&ran.err, &[cause]);
    }
}

/// Runs `kehai push -` against the real service, and returns what it printed.
fn push(app: &TestApp, flags: &str, file: &str) -> Ran {
    app.runtime.block_on(async {
        let listener = server::bind(([127, 0, 0, 1], 0).into()).unwrap();
        let arguments = format!("push - --url {}{flags}", listener.local_addr().unwrap());
        let (folder, file) = (app.path().to_owned(), file.to_owned());
        let pushing = tokio::task::spawn_blocking(move || run_on(&folder, &arguments, file.as_bytes()));
        tokio::select! {
            ran = pushing => ran.unwrap(),
            () = server::serve(listener, app.front.clone(), std::future::pending()) => unreachable!(),
        }
    })
}

#[test]
fn push_reports_the_services_rejections_by_line() {
    let app = TestApp::new("");
    let file = "user_id,timestamp,url\na,2026-12-31,/a\n\na,2020-01-01,/old\na,2026-12-31,/a\n";
    let ran = push(&app, "", file);
    assert_eq!((ran.code, &*ran.out), (0, "1 accepted, 1 duplicates, 1 rejected, 0 skipped\n"));
    assert_says(&ran.err, &["1 row rejected (too_old), first at standard input line 4"]);
    assert_eq!(push(&app, "", &file.replace("2026", "2021")).code, 1);

    let ran = push(&app, " --column anonymous_id=bidder", "User ID,Bidder\na,b1\na,b2\n");
    assert_says(&ran.out, &["2 accepted"]);
    assert_eq!(app.features("b2")["pages"], json!(["/a"]));
}

#[test]
fn an_export_pushed_elsewhere_gives_the_same_users() {
    let (first, second) = (TestApp::new(""), TestApp::new(""));
    let ids = ["=cmd|'/c calc'!A1", "'=1", " a,\"b\"\r\n", "1.2E+17", "007", "-5", "会員"];
    first.push(ids.map(|id| json!({ "user_id": id, "url": "/a,b" })).to_vec());
    let export = run(first.path(), "export --data-dir data").out;
    assert!(export.lines().all(|line| !line.trim_start_matches('"').starts_with('=')));
    assert_says(&push(&second, "", &export).out, &["7 accepted"]);
    for id in ids.map(|id| utf8_percent_encode(id, NON_ALPHANUMERIC).to_string()) {
        assert_eq!(second.features(&id), first.features(&id));
    }
}
