//! Simulated sites on which a known rule decides who converts.

use std::sync::Arc;

use kehai::domain::dataset::Dataset;
use kehai::domain::event::RawEvent;
use kehai::domain::time::{DAY, HOUR, Millis};
use kehai::learn::Options;
use kehai::learn::intervals::Draws;
use kehai::learn::metrics::{Metrics, Prediction, Ranking};
use kehai::model::{Kind, Model, Scorer};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::models::attempt;
use crate::support::{Events, NOW, named, people, view};

/// A user's pages, one a visit, and their chance of converting for each goal after the last.
pub type Journey = (Vec<&'static str>, Vec<(&'static str, f64)>);
pub type Rule = fn(&mut ChaCha8Rng) -> Journey;

pub const GOAL: &str = "conversion";

/// Everyone sees the same pages, and only their order matters.
pub fn order_only(rng: &mut ChaCha8Rng) -> Journey {
    match rng.random() {
        true => (vec!["/reviews", "/prices", "/home"], vec![(GOAL, 0.8)]),
        false => (vec!["/prices", "/reviews", "/home"], vec![(GOAL, 0.05)]),
    }
}

/// One page matters, wherever it comes.
pub fn one_page(rng: &mut ChaCha8Rng) -> Journey {
    let mut pages = vec!["/home", "/news", "/home"];
    let is_keen = rng.random_bool(0.3);
    pages[rng.random_range(0..3)] = if is_keen { "/basket" } else { "/jobs" };
    (pages, vec![(GOAL, if is_keen { 0.6 } else { 0.03 })])
}

/// The same, with a second goal for which few convert.
pub fn one_page_and_a_thin_goal(rng: &mut ChaCha8Rng) -> Journey {
    let (pages, mut chances) = one_page(rng);
    chances.push(("thin", chances[0].1 / 6.0));
    (pages, chances)
}

/// Visits are one to three days apart. A conversion comes two to six days after the last.
pub fn events(rule: Rule, users: usize, seed: u64) -> Events {
    let (mut rng, mut events) = (ChaCha8Rng::seed_from_u64(seed), Vec::new());
    for user in 0..users {
        let (user, (pages, chances)) = (format!("u{user}"), rule(&mut rng));
        let mut time = NOW - rng.random_range(16 * DAY..80 * DAY);
        for page in pages {
            time += rng.random_range(DAY..3 * DAY);
            events.push(view(&user, time, page));
        }
        for (goal, chance) in chances {
            let time = time + rng.random_range(2 * DAY..6 * DAY);
            let conversion =
                RawEvent { goal: Some(goal.into()), ..named(&user, time, "conversion") };
            events.extend(rng.random_bool(chance).then_some(conversion));
        }
    }
    events
}

pub fn site(rule: Rule, users: usize, seed: u64) -> Dataset {
    people(&events(rule, users, seed))
}

pub fn trained(site: &Dataset, kind: Kind) -> Arc<Model> {
    attempt(site, &Options { kind, ..Options::default() }).unwrap()
}

/// How a model does on a site's users, each scored `idle` after their last visit.
pub fn judged(model: &Arc<Model>, goal: &str, site: &Dataset, idle: Millis) -> Metrics {
    let scorer = Scorer::new(model.clone(), site.names().clone());
    let index = model.goals.iter().position(|known| known.name == goal).unwrap();
    let goal = site.names().goals.find(goal).unwrap();
    let predictions = site.people.iter().map(|person| {
        let whole = site.whole(person);
        let at = whole.last_view().unwrap() + idle;
        let probability = scorer.probability(&site.timeline(person, at), index);
        let converts = whole.conversions_of(goal).any(|time| time > at);
        Prediction { probability, converts, weight: 1.0, person: 0 }
    });
    Ranking::new(predictions).metrics(Draws::ONCE)
}

pub fn auc(model: &Arc<Model>, goal: &str, site: &Dataset) -> f64 {
    judged(model, goal, site, 12 * HOUR).auc
}
