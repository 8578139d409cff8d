//! Commits, snapshots, locking and reading, on the real file system.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;
use std::{fs, thread};

use futures_util::FutureExt;
use kehai::storage::{CommitError, Error, Journal, Options};
use tempfile::TempDir;

use super::ledger::*;

fn on_disk(dir: &Path, text: &str) -> bool {
    contents(dir).values().any(|bytes| holds(bytes, text))
}

#[test]
fn waiting_commits_share_a_sync_and_abandoned_ones_are_applied_in_order() {
    let dir = TempDir::new().unwrap();
    let (journal, ledger) = open(dir.path()).unwrap();
    let texts: Vec<String> = (0..50).map(|number| number.to_string()).collect();
    let gate = ledger.apply_gate.lock();
    for text in &texts {
        assert!(journal.commit(text.clone().into()).now_or_never().is_none());
    }
    drop(gate);
    assert_eq!(commit(&journal, "0").unwrap(), 50);
    assert_eq!(ledger.texts(), texts);
    assert_eq!(read(dir.path()).unwrap(), texts);
    assert!(journal.stats().records == 51 && journal.stats().syncs <= 3);
}

#[test]
fn commits_go_on_during_a_snapshot_and_survive_its_pruning() {
    let dir = TempDir::new().unwrap();
    let (journal, ledger) = open(dir.path()).unwrap();
    commit(&journal, "before").unwrap();
    thread::scope(|scope| {
        let gate = ledger.save_gate.lock();
        scope.spawn(|| journal.snapshot().unwrap());
        wait_until(|| snapshot_file(dir.path(), 1).with_extension("tmp").exists());
        commit(&journal, "during").unwrap();
        drop(gate);
    });
    assert!(!log_file(dir.path(), 0).exists());
    assert_eq!(read(dir.path()).unwrap(), ["before", "during"]);
}

#[test]
fn closing_saves_prunes_and_unlocks() {
    let dir = TempDir::new().unwrap();
    let (journal, _) = open(dir.path()).unwrap();
    commit(&journal, "one").unwrap();
    assert!(matches!(open(dir.path()), Err(Error::Locked { .. })));
    journal.close().unwrap();
    assert!(matches!(commit(&journal, "late"), Err(CommitError::Closed)));
    assert!(matches!(journal.snapshot(), Err(Error::Closed)));

    let (journal, ledger) = open(dir.path()).unwrap();
    assert_eq!(ledger.texts(), ["one"]);
    journal.close().unwrap();
    assert_eq!((journal.stats().replayed_records, journal.stats().snapshots), (0, 0));
}

#[test]
fn a_log_that_outgrows_the_snapshot_is_pruned() {
    let dir = TempDir::new().unwrap();
    let options = Options { min_log_bytes: 2000, ..Options::default() };
    let journal = Journal::open(dir.path(), Arc::new(Ledger::default()), options).unwrap();
    commit(&journal, &"x".repeat(1500)).unwrap();
    assert!(log_file(dir.path(), 0).exists());
    commit(&journal, &"x".repeat(1500)).unwrap();
    wait_until(|| journal.stats().snapshots == 1);
    assert_eq!(journal.stats().log_bytes, 0);
    assert!(contents(dir.path()).values().map(Vec::len).sum::<usize>() < 2000);
}

#[test]
fn erased_data_leaves_the_disk_on_the_timer() {
    let dir = TempDir::new().unwrap();
    let options = Options { snapshot_every: Duration::from_millis(1), ..Options::default() };
    let journal = Journal::open(dir.path(), Arc::new(Ledger::default()), options).unwrap();
    commit(&journal, "secret").unwrap();
    commit(&journal, "-secret").unwrap();
    wait_until(|| journal.stats().log_bytes == 0);
    drop(journal);
    assert!(!on_disk(dir.path(), "secret"));
}

#[test]
fn erased_data_leaves_the_disk_right_after_a_crash() {
    let dir = folder_after(&["secret", "snapshot", "-secret"]);
    assert!(on_disk(dir.path(), "secret"));
    let (journal, _) = open(dir.path()).unwrap();
    wait_until(|| journal.stats().snapshots == 1);
    assert!(!on_disk(dir.path(), "secret"));
}

#[test]
fn a_panic_while_applying_fails_commits_and_keeps_the_log() {
    let dir = TempDir::new().unwrap();
    let (journal, _) = open(dir.path()).unwrap();
    assert!(commit(&journal, "panic").is_err() && commit(&journal, "next").is_err());
    assert!(matches!(journal.snapshot(), Err(Error::Panicked)));
    assert!(matches!(journal.close(), Err(Error::Panicked)));
    assert!(on_disk(dir.path(), "panic"));
}

#[test]
fn files_and_new_folders_are_private() {
    let parent = TempDir::new().unwrap();
    let dir = parent.path().join("var/data");
    let (journal, _) = open(&dir).unwrap();
    commit(&journal, "one").unwrap();
    journal.close().unwrap();
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!([mode(&dir), mode(dir.parent().unwrap())], [0o700; 2]);
    assert_eq!(contents(&dir).keys().map(|file| mode(file)).collect::<Vec<_>>(), [0o600; 3]);
}

#[test]
fn a_reader_sees_all_that_was_acknowledged_while_the_server_snapshots_and_prunes() {
    const COMMITS: usize = 150;
    let dir = TempDir::new().unwrap();
    let (journal, _) = open(dir.path()).unwrap();
    let acknowledged = AtomicUsize::new(0);
    thread::scope(|scope| {
        let server = scope.spawn(|| {
            for number in 0..COMMITS {
                acknowledged.store(commit(&journal, &number.to_string()).unwrap(), SeqCst);
                journal.snapshot().unwrap();
            }
        });
        while !server.is_finished() {
            let at_least = acknowledged.load(SeqCst);
            let texts = read(dir.path()).unwrap();
            assert!(texts.len() >= at_least);
            assert!(texts.iter().zip(0..).all(|(text, number)| *text == number.to_string()));
        }
    });
    assert_eq!(read(dir.path()).unwrap().len(), COMMITS);
}

#[test]
fn a_reader_leaves_a_torn_tail_alone() {
    let dir = folder_after(&["one", "two"]);
    edit(&log_file(dir.path(), 0), |log| log.truncate(frame_start(1) + 5));
    let before = contents(dir.path());
    assert_eq!(read(dir.path()).unwrap(), ["one"]);
    assert_eq!(contents(dir.path()), before);
}

#[test]
fn a_reader_says_why_a_path_is_not_a_data_folder() {
    let dir = TempDir::new().unwrap();
    fs::write(dir.path().join("events.csv"), "").unwrap();
    for (name, why) in [("absent", "does not exist"), ("events.csv", "is a file"), (".", "no log")]
    {
        let message = read(&dir.path().join(name)).unwrap_err().to_string();
        assert!(message.contains("not a kehai data folder") && message.contains(why), "{message}");
    }
    assert_eq!(contents(dir.path()).len(), 1);
}
