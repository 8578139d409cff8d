//! One test for each row of the recovery table in docs/durability.md.

use std::fs;
use std::path::Path;

use kehai::storage::Error;
use kehai::storage::disk::Folder;
use kehai::storage::snapshot::{self, Position, Snapshot};
use tempfile::TempDir;

use super::ledger::*;

/// Starts, and returns what is held and how many bytes were cut.
fn starts(dir: &TempDir) -> (Vec<String>, usize) {
    let (journal, ledger) = open(dir.path()).unwrap();
    (ledger.texts(), journal.stats().torn_bytes as usize)
}

/// Checks that the start is refused, names `file`, offers a way out and changes nothing.
fn refused(dir: &TempDir, file: &Path) -> Error {
    let before = contents(dir.path());
    let error = open(dir.path()).err().expect("the start must be refused");
    assert_eq!(contents(dir.path()), before);
    let message = error.to_string();
    assert!(message.contains(file.to_str().unwrap()) && message.contains("Either"), "{message}");
    error
}

fn damaged_log_at(dir: &TempDir, first: u64) -> usize {
    match refused(dir, &log_file(dir.path(), first)) {
        Error::DamagedLog { offset, .. } => offset as usize,
        other => panic!("{other}"),
    }
}

/// `one` and `two`, with the log's bytes changed.
fn edited_log(change: impl FnOnce(&mut Vec<u8>)) -> TempDir {
    let dir = folder_after(&["one", "two"]);
    edit(&log_file(dir.path(), 0), change);
    dir
}

/// Segments 0, 2 and 3, as snapshots that never finished leave them.
fn three_segments() -> TempDir {
    let dir = folder_after(&["one", "two"]);
    let second = folder_after(&["one", "two", "snapshot", "six"]);
    let third = folder_after(&["one", "two", "six", "snapshot", "ten"]);
    fs::copy(log_file(second.path(), 2), log_file(dir.path(), 2)).unwrap();
    fs::copy(log_file(third.path(), 3), log_file(dir.path(), 3)).unwrap();
    assert_eq!(read(dir.path()).unwrap(), ["one", "two", "six", "ten"]);
    dir
}

fn only_one() -> Vec<String> {
    vec!["one".to_owned()]
}

#[test]
fn an_empty_folder_starts_empty() {
    assert_eq!(starts(&TempDir::new().unwrap()), (vec![], 0));
}

#[test]
fn an_intact_folder_restores_the_snapshot_then_the_log() {
    let dir = folder_after(&["one", "two", "snapshot", "six", "-one"]);
    let (journal, ledger) = open(dir.path()).unwrap();
    assert_eq!(ledger.texts(), ["two", "six"]);
    assert_eq!((journal.stats().replayed_records, journal.stats().torn_bytes), (2, 0));
}

#[test]
fn leftovers_of_a_snapshot_are_removed_and_other_files_kept() {
    let dir = folder_after(&["one", "snapshot"]);
    fs::write(dir.path().join("notes.tmp"), "the operator's").unwrap();
    let tidy: Vec<_> = contents(dir.path()).into_keys().collect();
    let unfinished = snapshot_file(dir.path(), 9).with_extension("tmp");
    for leftover in [unfinished, snapshot_file(dir.path(), 0), log_file(dir.path(), 0)] {
        fs::write(leftover, "never read").unwrap();
    }
    assert_eq!(starts(&dir), (only_one(), 0));
    assert!(contents(dir.path()).into_keys().eq(tidy));
}

#[test]
fn a_log_that_ends_inside_a_frame_is_cut() {
    let dir = edited_log(|log| log.truncate(frame_start(1) + 14));
    assert_eq!(starts(&dir), (only_one(), 14));
    assert_eq!(starts(&dir), (only_one(), 0));
}

#[test]
fn a_wrong_last_frame_with_nothing_after_it_is_cut() {
    let dir = edited_log(|log| {
        log.truncate(frame_start(1) + FRAME);
        log[frame_start(1) + 12..].fill(0);
    });
    assert_eq!(starts(&dir), (only_one(), FRAME));
}

#[test]
fn zeros_or_garbage_with_no_seal_after_them_are_cut() {
    for byte in [0, 0xab] {
        let dir = folder_after(&["one"]);
        edit(&log_file(dir.path(), 0), |log| log.extend([byte; 4096]));
        assert_eq!(starts(&dir), (only_one(), 4096));
    }
}

#[test]
fn a_whole_last_frame_without_its_seal_is_kept() {
    let dir = edited_log(|log| log.truncate(frame_start(0) + FRAME));
    assert_eq!(starts(&dir), (only_one(), 0));
}

#[test]
fn a_wrong_frame_with_anything_after_it_is_damage() {
    let flipped = edited_log(|log| log[frame_start(1) + FRAME - 1] ^= 1);
    assert_eq!(damaged_log_at(&flipped, 0), frame_start(1));
    let overwritten = edited_log(|log| log[frame_start(1) + 12..].fill(0));
    assert_eq!(damaged_log_at(&overwritten, 0), frame_start(1));
}

#[test]
fn a_wrong_frame_header_before_a_seal_is_damage() {
    let dir = edited_log(|log| log[frame_start(1) + 3] = 0x7f);
    assert_eq!(damaged_log_at(&dir, 0), frame_start(1));
}

#[test]
fn a_far_seal_is_found_wherever_it_falls() {
    for size in ((1 << 20) - 24..(1 << 20)).step_by(4) {
        let dir = folder_after(&[&"x".repeat(size)]);
        edit(&log_file(dir.path(), 0), |log| log[frame_start(0)] ^= 1);
        assert_eq!(damaged_log_at(&dir, 0), frame_start(0));
    }
}

#[test]
fn an_earlier_log_file_that_stops_short_is_damage() {
    let dir = three_segments();
    edit(&log_file(dir.path(), 0), |log| log.truncate(frame_start(1) + 5));
    assert_eq!(damaged_log_at(&dir, 0), frame_start(1));
}

#[test]
fn a_wrong_file_header_is_damage() {
    let dir = edited_log(|log| log[0] = b'K');
    assert_eq!(damaged_log_at(&dir, 0), 0);
}

#[test]
fn a_renamed_log_file_is_damage() {
    let dir = folder_after(&["one", "snapshot"]);
    fs::copy(log_file(folder_after(&["two"]).path(), 0), log_file(dir.path(), 1)).unwrap();
    assert_eq!(damaged_log_at(&dir, 1), frame_start(0));
}

#[test]
fn a_record_that_the_state_refuses_is_damage() {
    let dir = TempDir::new().unwrap();
    assert!(block_on(open(dir.path()).unwrap().0.commit(vec![0xff])).is_err());
    assert_eq!(damaged_log_at(&dir, 0), frame_start(0));
}

#[test]
fn any_flaw_in_the_newest_snapshot_is_damage() {
    let dir = folder_after(&["one", "snapshot"]);
    let file = snapshot_file(dir.path(), 1);
    let size = fs::metadata(&file).unwrap().len();
    edit(&file, |snapshot| snapshot.push(0));
    assert!(
        matches!(refused(&dir, &file), Error::DamagedSnapshot { offset, .. } if offset == size)
    );
}

#[test]
fn a_missing_log_file_is_a_gap() {
    for missing in [0, 2] {
        let dir = three_segments();
        let file = log_file(dir.path(), missing);
        fs::remove_file(&file).unwrap();
        assert!(matches!(refused(&dir, &file), Error::Gap { first, .. } if first == missing));
    }
}

#[test]
fn a_snapshot_without_its_log_is_a_gap_until_the_operator_touches_it() {
    let dir = folder_after(&["one", "snapshot", "two"]);
    let file = log_file(dir.path(), 1);
    fs::remove_file(&file).unwrap();
    assert!(matches!(refused(&dir, &file), Error::Gap { first: 1, .. }));
    fs::write(&file, "").unwrap();
    assert_eq!(starts(&dir), (only_one(), 0));
}

#[test]
fn a_missing_snapshot_is_a_gap() {
    let dir = folder_after(&["one", "snapshot", "two"]);
    fs::remove_file(snapshot_file(dir.path(), 1)).unwrap();
    assert!(matches!(refused(&dir, &log_file(dir.path(), 0)), Error::Gap { first: 0, .. }));
}

#[test]
fn a_newer_version_is_refused() {
    for path in [log_file, snapshot_file] {
        let dir = folder_after(&["one", "snapshot"]);
        let file = path(dir.path(), 1);
        edit(&file, |bytes| {
            bytes[8] = 99;
            let checksum = crc32fast::hash(&bytes[..12]);
            bytes[12..16].copy_from_slice(&checksum.to_le_bytes());
        });
        assert!(matches!(refused(&dir, &file), Error::NewerVersion { version: 99, .. }));
    }
}

#[test]
fn a_snapshot_of_another_log_is_refused() {
    let dir = folder_after(&["one"]);
    let folder = Folder::at(dir.path());
    let position = Position { log: "topic".to_owned(), offsets: vec![7, 0, 9] };
    snapshot::write(&folder, 1, &position, &Ledger::default(), snapshot::Occasion::Running)
        .unwrap();
    assert_eq!(Snapshot::newest(&folder).unwrap().unwrap().position(), &position);
    assert!(matches!(refused(&dir, &snapshot_file(dir.path(), 1)), Error::OtherLog { .. }));
}

#[test]
fn truncating_as_the_message_says_keeps_what_precedes_the_damage() {
    let dir = edited_log(|log| log[frame_start(1) + 17] ^= 1);
    let file = log_file(dir.path(), 0);
    let command = format!("`truncate -s {} {}`", frame_start(1), file.display());
    assert!(refused(&dir, &file).to_string().contains(&command));
    edit(&file, |log| log.truncate(frame_start(1)));
    assert_eq!(starts(&dir), (only_one(), 0));
}
