//! What the targets in fuzz/ have found, each reduced to its cause.

use kehai::domain::names::Symbol;
use kehai::service::store::Store;
use kehai::storage::State;

use super::ledger::holds;
use super::real_store::{record, view};
use crate::support::NOW;

/// Saves `store` and loads the chunks that `keep` accepts into a new one.
fn reloaded(store: &Store, keep: impl Fn(&[u8]) -> bool) -> Store {
    let copy = Store::default();
    let mut load = |chunk: &[u8]| {
        if keep(chunk) {
            copy.load(chunk).unwrap();
        }
        Ok(())
    };
    store.save(&mut load).unwrap();
    copy
}

#[test]
fn symbols_without_names_do_not_spoil_the_next_snapshot() {
    let store = Store::default();
    let views = [view("ann", NOW, "/one"), view("ann", NOW, "/two"), view("ann", NOW, "/six")];
    store.apply(&record(&views)).unwrap();
    let nameless = reloaded(&store, |chunk| !holds(chunk, "/one"));
    let pages = &nameless.site("default").names.pages;
    assert!(pages.restore(Symbol::new(2), "/six"));
    assert_eq!(reloaded(&nameless, |_| true).held().events, 3);
}
