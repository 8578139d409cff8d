//! The real binary.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::shop::{SETTINGS, quotes};

/// A folder with `log.csv`, whose first row is unusable and whose second comes twice.
fn folder(users: usize) -> TempDir {
    let row = |event: &kehai::domain::event::RawEvent<'_>| {
        let [user, url, name] =
            [&event.user_id, &event.url, &event.event].map(|text| text.as_deref().unwrap_or(""));
        format!("{user},{},{url},{name}\n", event.time.unwrap())
    };
    let events = quotes(users);
    let rows: String = events.iter().take(1).chain(&events).map(row).collect();
    let log = format!("user_id,timestamp,url,event\nprivate-id,private-time,/,\n{rows}");
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("log.csv"), log).unwrap();
    fs::write(folder.path().join("kehai.toml"), SETTINGS).unwrap();
    folder
}

fn evaluate(folder: &Path, flags: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kehai"));
    command.current_dir(folder).args(["evaluate", "log.csv", "--config", "kehai.toml"]);
    command.args(flags.split_whitespace()).output().unwrap()
}

#[test]
fn it_writes_the_page_the_json_and_the_predictions() {
    let folder = folder(200);
    let flags = "--model session-logistic --report r.html --json - --predictions p.csv";
    let output = evaluate(folder.path(), flags);
    assert!(output.status.success(), "{output:?}");
    let json: Value = serde_json::from_slice(&output.stdout).unwrap();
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
    let output = evaluate(folder.path(), "--goal signup --report r.html");
    assert_eq!(output.status.code(), Some(1));
    let page = fs::read_to_string(folder.path().join("r.html")).unwrap();
    assert!(page.contains("too little data"));
    for text in [page, String::from_utf8(output.stdout).unwrap()] {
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
        let output = evaluate(folder.path(), flags);
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(code), "{flags}: {message}");
        assert!(message.contains(words), "{flags}: {message}");
    }
}
