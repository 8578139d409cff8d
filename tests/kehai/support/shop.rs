//! A simulated shop whose true conversion probabilities are known.
//!
//! Each user visits once. Three in ten end on the basket. Of those, three in ten buy within
//! minutes, and a fifth of the rest buy one to five days later. One in a hundred others does too.

use std::sync::{Arc, LazyLock};

use kehai::domain::time::{DAY, MINUTE, Millis, SECOND};
use kehai::learn::Options;
use kehai::model::Model;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::models::{probability, trained};
use super::{Events, NOW, named, view};

/// The true probabilities for someone who ended on the basket: at once, and before a day has passed.
pub const AT_THE_BASKET: f64 = 0.3 + 0.7 * LEFT_THE_BASKET;
pub const LEFT_THE_BASKET: f64 = 0.2;

/// Trained once, for the tests that only need some model.
pub static MODEL: LazyLock<Arc<Model>> =
    LazyLock::new(|| trained(&shop(4000, 42), &Options::default()));

/// The log of the `days` before [`NOW`].
pub fn shop(users: usize, days: Millis) -> Events {
    let mut random = ChaCha8Rng::seed_from_u64(7);
    let mut events = Vec::new();
    for user in (0..users).map(|user| format!("u{user}")) {
        let mut time = NOW - random.random_range(0..days * DAY);
        for _ in 0..random.random_range(1..4) {
            events.push(view(&user, time, &format!("/items/{}", random.random_range(0..20))));
            time += 40 * SECOND;
        }
        let has_basket = random.random_bool(0.3);
        events.push(view(&user, time, if has_basket { "/basket" } else { "/about" }));
        if has_basket && random.random_bool(0.3) {
            time += random.random_range(2 * MINUTE..10 * MINUTE);
        } else if random.random_bool(if has_basket { LEFT_THE_BASKET } else { 0.01 }) {
            time += random.random_range(DAY..5 * DAY);
        } else {
            continue;
        }
        events.push(view(&user, time, "/thanks"));
        events.push(named(&user, time + SECOND, "conversion"));
    }
    events.retain(|event| event.time <= Some(NOW));
    events
}

/// Views of `pages`, 40 seconds apart, the last at [`NOW`].
pub fn visit(pages: &[&str]) -> Events {
    (0..)
        .zip(pages.iter().rev())
        .map(|(back, page)| view("new", NOW - back * 40 * SECOND, page))
        .collect()
}

/// For a visit that ends on the basket, averaged over the items seen before it.
pub fn after_basket(model: &Arc<Model>, idle: Millis) -> f64 {
    let of_items =
        |n: u32| visit(&[&format!("/items/{n}"), &format!("/items/{}", n + 10), "/basket"]);
    (0..10).map(|n| probability(model, &of_items(n), idle)).sum::<f64>() / 10.0
}

#[track_caller]
pub fn assert_near(found: f64, truth: f64) {
    assert!((0.75..1.3).contains(&(found / truth)), "{found} is not near {truth}");
}
