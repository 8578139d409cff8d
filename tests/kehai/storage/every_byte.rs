//! Small files cut at every byte, and with every byte flipped.

use std::fs;

use kehai::storage::Error;

use super::ledger::*;

const TEXTS: [&str; 3] = ["one", "two", "six"];

#[test]
fn a_log_cut_anywhere_keeps_its_whole_records_and_goes_on() {
    let source = folder_after(&TEXTS);
    let log = fs::read(log_file(source.path(), 0)).unwrap();
    assert_eq!(log.len(), frame_start(TEXTS.len()));
    for size in 0..=log.len() {
        let dir = tempfile::tempdir().unwrap();
        fs::write(log_file(dir.path(), 0), &log[..size]).unwrap();
        let whole = (0..TEXTS.len()).filter(|&index| frame_start(index) + FRAME <= size).count();

        let (journal, ledger) = open(dir.path()).unwrap();
        assert_eq!(ledger.texts(), TEXTS[..whole], "cut at {size}");
        commit(&journal, "new").unwrap();
        drop(journal);
        assert_eq!(read(dir.path()).unwrap(), [&TEXTS[..whole], &["new"]].concat());
    }
}

#[test]
fn a_flip_anywhere_in_a_log_is_refused_or_costs_nothing() {
    let dir = folder_after(&TEXTS);
    let file = log_file(dir.path(), 0);
    let last_seal = frame_start(TEXTS.len()) - SEAL;
    for (at, mask) in flips(last_seal + SEAL) {
        edit(&file, |bytes| bytes[at] ^= mask);
        match read(dir.path()) {
            Ok(texts) => assert!(at >= last_seal && texts == TEXTS, "byte {at}: {texts:?}"),
            Err(Error::DamagedLog { offset, .. }) => {
                assert!((offset as usize..offset as usize + FRAME).contains(&at), "byte {at}");
            }
            Err(error) => panic!("byte {at}: {error}"),
        }
        edit(&file, |bytes| bytes[at] ^= mask);
    }
}

#[test]
fn a_snapshot_cut_or_flipped_anywhere_is_refused() {
    let dir = folder_after(&["one", "two", "snapshot"]);
    let file = snapshot_file(dir.path(), 2);
    let whole = fs::read(&file).unwrap();
    let cuts = (0..whole.len()).map(|size| whole[..size].to_vec());
    let flipped = flips(whole.len()).map(|(at, mask)| {
        let mut bytes = whole.clone();
        bytes[at] ^= mask;
        bytes
    });
    for bytes in cuts.chain(flipped) {
        fs::write(&file, &bytes).unwrap();
        assert!(matches!(read(dir.path()), Err(Error::DamagedSnapshot { .. })), "{bytes:?}");
    }
}

fn flips(size: usize) -> impl Iterator<Item = (usize, u8)> {
    (0..size).flat_map(|at| [0x01, 0x80, 0xff].map(|mask| (at, mask)))
}
