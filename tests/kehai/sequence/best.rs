//! `--model best`.

use kehai::domain::dataset::Dataset;
use kehai::learn::{Options, best};
use kehai::model::Kind;
use rand::Rng;
use rand_chacha::ChaCha8Rng;

use super::journeys::*;

fn choices(site: &Dataset) -> Vec<(Kind, String)> {
    let choices = best::train(site, &Options::default(), &|_| {}).into_iter();
    choices.map(|choice| (choice.outcome.result.unwrap().kind, choice.reason.to_string())).collect()
}

/// Only a matching pair of pages converts, which no sum of weights can tell.
fn matching_pair(rng: &mut ChaCha8Rng) -> Journey {
    let (first, second) = (rng.random_range(0..2), rng.random_range(0..2));
    let pages = vec![["/camera", "/phone"][first], ["/lens", "/charger"][second]];
    (pages, vec![(GOAL, if first == second { 0.8 } else { 0.02 })])
}

#[test]
fn a_network_is_chosen_where_it_is_clearly_better() {
    let (kind, reason) = choices(&site(matching_pair, 800, 1)).remove(0);
    assert!(matches!(kind, Kind::Lstm | Kind::Attention), "{reason}");
    assert!(reason.starts_with(&format!("chose {kind}")) && reason.contains("svm: log loss"));
}

#[test]
fn logistic_stays_where_it_is_enough_and_a_thin_goal_gets_attention() {
    // One visit each, so that there is no sequence to learn from.
    let rule: Rule = |rng| match rng.random_bool(0.3) {
        true => (vec!["/basket"], vec![(GOAL, 0.6), ("thin", 0.1)]),
        false => (vec!["/jobs"], vec![(GOAL, 0.03)]),
    };
    let choices = choices(&site(rule, 700, 2));
    assert!(choices[0].1.starts_with("kept logistic: no kind"), "{choices:?}");
    assert_eq!([choices[0].0, choices[1].0], [Kind::Logistic, Kind::Attention]);
}

#[test]
fn logistic_stays_when_there_is_too_little_to_compare() {
    let site = site(one_page, 60, 3);
    let options = Options { min_converters: Some(5), ..Options::default() };
    let choice = best::train(&site, &options, &|_| {}).remove(0);
    assert_eq!(choice.outcome.result.unwrap().kind, Kind::Logistic);
    assert!(choice.reason.to_string().contains("too little data"));
}
