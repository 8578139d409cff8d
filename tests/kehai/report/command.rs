//! The real binary.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::quotes::{SETTINGS, quotes};
use crate::support::assert_says;
use crate::support::binary::{Ran, run, write_log};

/// A folder with `log.csv`, whose first row is unusable and whose second comes twice.
fn folder(users: usize) -> TempDir {
    let (folder, mut events) = (TempDir::new().unwrap(), quotes(users));
    events.insert(0, events[0].clone());
    write_log(folder.path(), &events);
    let log = folder.path().join("log.csv");
    let rows = fs::read_to_string(&log).unwrap();
    fs::write(log, rows.replacen('\n', "\nprivate-id,private-time,/,,\n", 1)).unwrap();
    fs::write(folder.path().join("kehai.toml"), SETTINGS).unwrap();
    folder
}

fn evaluate(folder: &TempDir, flags: &str) -> Ran {
    run(folder.path(), &format!("evaluate log.csv --config kehai.toml {flags}"))
}

#[test]
fn it_writes_the_page_the_json_and_the_predictions() {
    let folder = folder(200);
    let flags = "--model session-logistic --report r.html --json - --predictions p.csv";
    let json: Value = evaluate(&folder, flags).ok().parse().unwrap();
    assert_eq!(json["input"]["duplicates"], 1);
    let skipped = json!([{"reason": "bad timestamp", "rows": 1, "first": "log.csv line 2"}]);
    assert_eq!(json["input"]["skipped"], skipped);
    let goal = &json["sites"][0]["goals"][0];
    assert_eq!([&goal["model"], &goal["models"][1]["model"]], ["session-logistic", "logistic"]);

    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    let rows =
        read("p.csv").lines().filter(|row| row.starts_with("shop,conversion,logistic,")).count();
    assert_eq!(goal["examples"], rows as f64);
    assert!(read("r.html").contains("log.csv line 2") && !read("r.html").contains("private"));
}

#[test]
fn with_nothing_to_test_it_fails_and_the_page_says_why() {
    let folder = folder(200);
    let table = evaluate(&folder, "--goal signup --report r.html").exits(1).out;
    let page = fs::read_to_string(folder.path().join("r.html")).unwrap();
    assert!(page.contains("too little data"));
    for text in [page, table] {
        assert!(text.contains("Goal signup was not tested: the log has no conversion"), "{text}");
    }
}

#[test]
fn wrong_flags_are_refused_before_any_work() {
    let folder = folder(1);
    let cases = [
        ("--json ./log.csv", 1, "is one of the logs"),
        ("--report nowhere/r.html", 1, "its folder does not exist"),
        ("--site other", 1, "is not configured"),
        ("--split tomorrow", 2, "--split"),
        ("--model forest", 2, "session-logistic"),
    ];
    for (flags, code, words) in cases {
        assert_says(&evaluate(&folder, flags).exits(code).err, &[words]);
    }
}
