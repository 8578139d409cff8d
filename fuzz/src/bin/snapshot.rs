#![no_main]

use kehai::service::store::Store;
use kehai::storage::disk::Folder;
use kehai::storage::snapshot::Snapshot;
use kehai_fuzz::frames::{folder_with, repaired_snapshot};
use kehai_fuzz::store::exercise;

fn load(bytes: &[u8]) -> Option<Store> {
    let snapshot = Snapshot::newest(&Folder::at(&folder_with("snapshot", bytes))).ok()??;
    let store = Store::default();
    snapshot.load(&store).ok().map(|()| store)
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    load(input);
    if let Some(store) = load(&repaired_snapshot(input)) {
        exercise(&store);
    }
});
