#![no_main]

use kehai::service::store::Store;
use kehai::storage;
use kehai_fuzz::frames::{folder_with, repaired_log};
use kehai_fuzz::store::exercise;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let _ = storage::read(&folder_with("log", input), &Store::default());
    let store = Store::default();
    if storage::read(&folder_with("log", &repaired_log(input)), &store).is_ok() {
        exercise(&store);
    }
});
