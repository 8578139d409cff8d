//! `kehai train` and `kehai models`, as a user runs them.

use std::fs;
use std::process::Command;

use kehai::domain::event::RawEvent;
use tempfile::TempDir;

use super::shop::shop;

/// A folder that holds `log.csv`.
fn with_log(events: &[RawEvent<'_>]) -> TempDir {
    let dir = TempDir::new().unwrap();
    let mut rows = csv::Writer::from_path(dir.path().join("log.csv")).unwrap();
    rows.write_record(["user_id", "timestamp", "url", "event"]).unwrap();
    events.iter().for_each(|e| rows.serialize((&e.user_id, e.time, &e.url, &e.event)).unwrap());
    rows.flush().unwrap();
    dir
}

/// Runs kehai in `dir`, expects the exit `code`, and returns all that it printed.
#[track_caller]
fn kehai(dir: &TempDir, line: &str, code: i32) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kehai"));
    let output = command.args(line.split(' ')).current_dir(dir).env_clear().output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(code), "{text}");
    text
}

#[test]
fn train_list_and_rollback() {
    let dir = with_log(&shop(1000, 30));
    let current = || fs::read(dir.path().join("models/default.conversion.model")).unwrap();
    assert!(
        kehai(&dir, "train log.csv --lookback 3d", 0).contains("gave no weight to \"/thanks\"")
    );
    let first = current();
    assert!(kehai(&dir, "models rollback", 1).contains("no earlier version"));

    kehai(&dir, "train log.csv --model session-logistic --horizon 3d", 0);
    assert!(current() != first);
    kehai(&dir, "models rollback --models models", 0);
    let list = kehai(&dir, "models list", 0);
    let lines: Vec<_> = list.lines().collect();
    assert!(current() == first && lines.len() == 3, "{list}");
    assert!(
        lines[1].contains("session-logistic") && lines[2].ends_with("current, pinned"),
        "{list}"
    );

    kehai(&dir, "train log.csv --lookback 3d", 0);
    assert!(current() == first && !kehai(&dir, "models list", 0).contains("pinned"));
}

#[test]
fn a_page_can_stand_for_the_conversion() {
    let mut events = shop(1000, 30);
    events.retain(|event| event.event.is_none());
    let dir = with_log(&events);
    assert!(kehai(&dir, "train log.csv", 1).contains("--conversion-url"));
    assert!(!dir.path().join("models").exists());
    kehai(&dir, "train log.csv --conversion-url /thanks", 0);
}

#[test]
fn wrong_flags_are_named() {
    let dir = with_log(&shop(50, 30));
    for (flags, code, words) in [
        ("--lookback 2h", 2, "1d or more"),
        ("--model forest", 2, "session-logistic"),
        ("--conversion-url thanks", 2, "can match no page"),
        ("--site shop", 1, "not configured"),
        ("--goal signup", 1, "goal \"signup\": there are no conversions"),
        ("--seed 1", 1, "50 are needed"),
    ] {
        assert!(kehai(&dir, &format!("train log.csv {flags}"), code).contains(words), "{flags}");
    }
}
