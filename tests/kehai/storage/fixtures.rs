//! Data folders that earlier releases wrote. Never rewrite one: a new format gets a new folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kehai::domain::event::{Event, What};
use kehai::service::store::{Applied, Store};
use kehai::storage::{Journal, Options, State};

use super::ledger::{block_on, contents};
use super::real_store::{event, events, record, view};
use crate::support::NOW;

const VERSIONS: [&str; 1] = ["v1"];

fn fixture(version: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/kehai/storage/fixtures").join(version)
}

/// Every kind of event and every optional field, for users whose ids start with `prefix`.
fn records(prefix: &str) -> [Vec<u8>; 2] {
    let [ann, device, gone] = ["ann", "端末", "gone"].map(|id| format!("{prefix}-{id}"));
    let topical = What::View { page: "shop.example/tea".into(), topic: Some("drinks") };
    let activity = [
        event(&ann, NOW - 9, topical),
        Event { receipt: Some(7), ..view(&ann, NOW - 8, "/basket") },
        event(&ann, NOW - 7, What::Action { name: "add_to_cart".into() }),
        event(&ann, NOW - 6, What::Conversion { goal: "conversion", order: Some("order-1") }),
        event(&ann, NOW - 5, What::Conversion { goal: "signup", order: None }),
        Event { alias: Some(&device), ..event(&ann, NOW - 4, What::Link) },
        Event { site: "blog", ..view(&device, NOW - 3, "/post") },
        Event { receipt: Some(8), ..view(&gone, NOW - 2, "/private") },
    ];
    [record(&activity), record(&[Event { site: "", ..event(&gone, NOW, What::Erasure) }])]
}

#[test]
fn every_earlier_format_opens() {
    let expected = Store::default();
    for record in [records("saved"), records("logged")].concat() {
        expected.apply(&record).unwrap();
    }
    assert_eq!(events(&expected).len(), 14);

    for version in VERSIONS {
        let dir = tempfile::tempdir().unwrap();
        for (file, bytes) in contents(&fixture(version)) {
            std::fs::write(dir.path().join(file.file_name().unwrap()), bytes).unwrap();
        }
        let store = Arc::new(Store::default());
        let journal = Journal::open(dir.path(), store.clone(), Options::default()).unwrap();
        assert_eq!(journal.stats().replayed_records, 2);
        assert_eq!(events(&store), events(&expected));

        let repeats = record(&[
            view("saved-gone", NOW - 1, "/private"),
            Event { receipt: Some(8), ..view("saved-gone", NOW + 1, "/private") },
            Event { receipt: Some(7), ..view("saved-ann", NOW + 1, "/basket") },
            event(
                "saved-ann",
                NOW,
                What::Conversion { goal: "conversion", order: Some("order-1") },
            ),
        ]);
        let outcomes = block_on(journal.commit(repeats)).unwrap();
        assert_eq!(outcomes, [[Applied::Erased; 2], [Applied::Duplicate; 2]].concat());
    }
}

#[test]
#[ignore = "run it once, after adding a new format version to VERSIONS"]
fn write_the_newest_fixture() {
    let dir = fixture(VERSIONS[VERSIONS.len() - 1]);
    assert!(!dir.exists(), "a fixture is never rewritten");
    let journal = Journal::open(&dir, Arc::new(Store::default()), Options::default()).unwrap();
    let commit = |record| drop(block_on(journal.commit(record)).unwrap());
    records("saved").into_iter().for_each(commit);
    journal.snapshot().unwrap();
    records("logged").into_iter().for_each(commit);
    std::fs::remove_file(dir.join("lock")).unwrap();
}
