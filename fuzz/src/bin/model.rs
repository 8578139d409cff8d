#![no_main]

use std::hint::black_box;
use std::sync::Arc;

use kehai::domain::event::What;
use kehai::domain::time::{DAY, MINUTE};
use kehai::model::{Model, Scorer};
use kehai::service::store::Store;
use kehai_fuzz::store::{NOW, event, reader};
use sha2::{Digest, Sha256};

const CHECKSUM_BYTES: usize = 32;

fn score(model: Model) {
    let store = Store::default();
    let reader = reader(&store);
    let scorer = Scorer::new(Arc::new(model), reader.names.clone());
    let view = |page: &'static str| What::View { page: page.into(), topic: None };
    let history = [
        event("u", NOW - 20 * DAY, view("/")),
        event("u", NOW - 9 * DAY, What::Conversion { goal: "conversion", order: None }),
        event("u", NOW - DAY, view("shop.example/cart")),
        event("u", NOW - 2 * MINUTE, What::Action { name: "add_to_cart".into() }),
        event("u", NOW - MINUTE, view("/item/1")),
    ];
    store.apply_events(&history, None);
    for at in [NOW - 20 * DAY, NOW - 9 * DAY, NOW] {
        store.visit(
            "u",
            at,
            |_| true,
            |person| {
                let timeline = reader.read(person.histories, at);
                scorer.probabilities(&timeline, |goal, probability| {
                    assert!((0.0..=1.0).contains(&probability), "probability {probability}");
                    black_box(scorer.explain(&timeline, goal));
                });
            },
        );
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (body, _) = input.split_at(input.len().saturating_sub(CHECKSUM_BYTES));
    if let Ok(model) = Model::from_bytes(&[body, &Sha256::digest(body)].concat()) {
        score(model);
    }
});
