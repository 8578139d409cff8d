//! `kehai train` and `kehai models`, as a user runs them.

use std::fs;

use kehai::domain::event::RawEvent;
use tempfile::TempDir;

use crate::support::binary::{run, write_log};
use crate::support::shop::shop;

/// A folder that holds `log.csv`.
fn with_log(events: &[RawEvent<'_>]) -> TempDir {
    let dir = TempDir::new().unwrap();
    write_log(dir.path(), events);
    dir
}

#[test]
fn train_list_and_rollback() {
    let dir = with_log(&shop(1000, 30));
    let current = || fs::read(dir.path().join("models/default.conversion.model")).unwrap();
    assert!(
        run(dir.path(), "train log.csv --lookback 3d")
            .ok()
            .contains("gave no weight to \"/thanks\"")
    );
    let first = current();
    assert!(run(dir.path(), "models rollback").exits(1).err.contains("no earlier version"));

    run(dir.path(), "train log.csv --model session-logistic --horizon 3d").ok();
    assert!(current() != first);
    run(dir.path(), "models rollback --models models").ok();
    let list = run(dir.path(), "models list").ok();
    let lines: Vec<_> = list.lines().collect();
    assert!(current() == first && lines.len() == 3, "{list}");
    assert!(
        lines[1].contains("session-logistic") && lines[2].ends_with("current, pinned"),
        "{list}"
    );

    run(dir.path(), "train log.csv --lookback 3d").ok();
    assert!(current() == first && !run(dir.path(), "models list").ok().contains("pinned"));
}

#[test]
fn a_page_can_stand_for_the_conversion() {
    let mut events = shop(1000, 30);
    events.retain(|event| event.event.is_none());
    let dir = with_log(&events);
    assert!(run(dir.path(), "train log.csv").exits(1).err.contains("--conversion-url"));
    assert!(!dir.path().join("models").exists());
    run(dir.path(), "train log.csv --conversion-url /thanks").ok();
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
        assert!(
            run(dir.path(), &format!("train log.csv {flags}")).exits(code).err.contains(words),
            "{flags}"
        );
    }
}
