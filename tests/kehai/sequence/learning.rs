//! What the sequence kinds learn from simulated sites.

use std::sync::Arc;

use kehai::domain::time::{DAY, HOUR, MINUTE};
use kehai::learn::{Options, Refusal, train};
use kehai::model::{Kind, Scorer};

use super::journeys::*;
use crate::support::models::attempt;
use crate::support::people;

const KINDS: [Kind; 3] = [Kind::Svm, Kind::Lstm, Kind::Attention];

#[test]
fn the_networks_learn_an_order_that_the_svm_cannot_see() {
    let (learn, test) = (site(order_only, 600, 1), site(order_only, 1000, 2));
    let [svm, lstm, attention] = KINDS.map(|kind| auc(&trained(&learn, kind), GOAL, &test));
    // Knowing the rule gives 0.88.
    assert!(lstm > 0.84 && attention > 0.84, "lstm {lstm}, attention {attention}");
    assert!((svm - 0.5).abs() < 0.05, "svm {svm}");
}

#[test]
fn every_kind_is_calibrated_soon_after_a_view_and_long_after() {
    let (learn, test) = (site(one_page, 1500, 3), site(one_page, 2000, 4));
    for kind in KINDS {
        let model = trained(&learn, kind);
        for idle in [MINUTE, 12 * HOUR] {
            let metrics = judged(&model, GOAL, &test, idle);
            let ratio = metrics.predicted / metrics.observed;
            assert!(
                metrics.auc > 0.8 && (0.6..1.4).contains(&ratio),
                "{kind}, {idle}: {metrics:?}"
            );
        }
        let late = judged(&model, GOAL, &test, 20 * DAY);
        assert!(late.predicted < 0.01, "{kind}: nobody converts so late, but {late:?}");
        let percentiles = &model.goals[0].percentiles;
        assert!(percentiles.of(1e-12) < 5.0 && percentiles.of(0.9) > 95.0, "{kind}");
    }
}

#[test]
fn a_seed_gives_the_same_model_whatever_the_order_of_arrival() {
    let mut events = events(one_page, 300, 5);
    let first = people(&events);
    events.reverse();
    let second = people(&events);
    for kind in KINDS {
        let version = |site, seed| {
            let options = Options { kind, seed, min_converters: Some(20), ..Options::default() };
            attempt(site, &options).unwrap().version.clone()
        };
        assert_eq!(version(&first, 7), version(&second, 7), "{kind}");
    }
}

#[test]
fn attention_serves_a_goal_too_thin_for_a_model_of_its_own() {
    let learn = site(one_page_and_a_thin_goal, 600, 6);
    let outcomes = |kind| train(&learn, &Options { kind, ..Options::default() }, &|_| {});
    assert!(matches!(outcomes(Kind::Lstm)[1].result, Err(Refusal::TooFewConverters { .. })));

    let models: Vec<_> = outcomes(Kind::Attention).into_iter().map(|o| o.result.unwrap()).collect();
    assert!(Arc::ptr_eq(&models[0], &models[1]));
    let thin = judged(&models[1], "thin", &site(one_page_and_a_thin_goal, 3000, 7), 12 * HOUR);
    assert!(thin.auc > 0.75 && (0.4..2.5).contains(&(thin.predicted / thin.observed)), "{thin:?}");
}

#[test]
fn an_explanation_names_the_page_that_matters_and_the_days_read() {
    let site = site(one_page, 600, 8);
    let basket = site.names().pages.find("/basket").unwrap();
    let is_keen = |person: &&_| site.whole(person).views.iter().any(|view| view.symbol() == basket);
    let person = site.people.iter().find(is_keen).unwrap();
    let timeline = site.timeline(person, site.whole(person).last_view().unwrap() + HOUR);
    for kind in KINDS {
        let explanation =
            Scorer::new(trained(&site, kind), site.names().clone()).explain(&timeline, 0);
        let largest =
            explanation.contributions.iter().max_by(|a, b| a.log_odds.total_cmp(&b.log_odds));
        assert_eq!(largest.unwrap().name, "path /basket", "{kind}");

        let days = explanation.attended_days;
        assert_eq!(days.len(), if kind == Kind::Attention { 3 } else { 0 });
        if kind == Kind::Attention {
            assert!((days.iter().map(|day| day.attention).sum::<f32>() - 1.0).abs() < 1e-5);
            assert!(days.is_sorted_by(|a, b| a.attention >= b.attention));
            let view = timeline.views.iter().find(|view| view.symbol() == basket).unwrap();
            let day = days.iter().find(|day| day.signals == ["path /basket"]).unwrap();
            assert_eq!(day.day, kehai::domain::time::format_time(view.time())[..10]);
        }
    }
}

#[test]
fn a_handful_of_users_gives_a_model_or_a_refusal() {
    for (users, kind) in (1..6).flat_map(|users| KINDS.map(|kind| (users, kind))) {
        let site = site(|_| (vec!["/a"; 9], vec![(GOAL, 1.0)]), users, 9);
        let options = Options { kind, min_converters: Some(1), ..Options::default() };
        match attempt(&site, &options) {
            Ok(model) => assert!((0.0..1.0).contains(&judged(&model, GOAL, &site, HOUR).predicted)),
            Err(refusal) => assert!(refusal.to_string().contains("collect more"), "{refusal}"),
        }
    }
}
