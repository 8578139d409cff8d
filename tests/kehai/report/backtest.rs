use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use kehai::domain::event::RawEvent;
use kehai::domain::time::{DAY, HOUR, Millis, Span};
use kehai::learn::backtest::results::{GoalResult, Overlap, Protocol, SegmentSource, Verdict};
use kehai::learn::backtest::{Backtest, Request};
use kehai::learn::{Options, Wanted};
use kehai::model::Kind;
use kehai::report::{Evaluation, page, table};

use super::quotes::{BESIDE_A_RULE, SETTINGS, SPLIT_TIME, backtest, quotes, request, visits};
use crate::support::{config, dataset, named, view};

/// Each user's probability at the first cut.
fn first_predictions(events: &[RawEvent<'_>], request: &Request) -> BTreeMap<u64, f64> {
    let dataset = dataset(&config(SETTINGS), events);
    let backtest = Backtest::run(&dataset, request, &|_| ());
    let first = backtest.predictions().filter(|row| row.at == SPLIT_TIME);
    first.map(|row| (row.user, row.prediction.probability)).collect()
}

#[test]
fn a_model_that_sees_what_the_rule_misses_wins() {
    let site = &BESIDE_A_RULE.sites[0];
    let goal = &site.goals[0];
    assert_eq!(goal.verdict, Verdict::Better);
    assert!(goal.headline().unwrap().auc.low > 0.8);
    assert!(goal.headline().unwrap().log_loss.high < goal.constant_log_loss);
    assert_eq!(goal.pages[0].name, "/quote&lt;");
    assert_eq!(site.data.thank_you_pages, ["/thanks"]);
    let names: Vec<_> = goal.segments.iter().map(|segment| &segment.name).collect();
    assert_eq!(names, ["hot", "raw-0.5", "raw-0.2", "cart"]);
    assert_eq!(goal.lookbacks.iter().map(|curve| curve.points.len()).collect::<Vec<_>>(), [5, 5]);

    let (rule, equal) = goal.best_rule().unwrap();
    assert_eq!(equal.model.reach, rule.scores.reach);
    assert!((equal.lift.value - equal.model.f_measure / rule.scores.f_measure).abs() < 1e-9);
    let Overlap { both, model_only, rule_only, neither } = equal.overlap;
    assert_eq!(both + model_only + rule_only + neither, goal.converters);
    assert!(model_only > rule_only);
}

#[test]
fn a_rule_that_knows_more_than_the_model_wins() {
    // No two users share one of these pages, so no model may name them.
    let events = visits(700, |number| format!("/item/{number}-vip"));
    let settings = format!("{SETTINGS}[sites.shop.segments.vip]\nvisited = '*-vip'\nwithin = '2d'");
    assert_eq!(backtest(&settings, &events, &request()).goals[0].verdict, Verdict::Worse);
}

#[test]
fn stand_ins_find_the_cart_and_the_telling_page_and_that_rule_is_hard_to_beat() {
    let result = backtest(SETTINGS, &quotes(700), &request());
    let goal = &result.goals[0];
    let page = |name: &str| {
        let rule = goal.segments.iter().find(|segment| segment.name == name).unwrap();
        assert_eq!(rule.source, SegmentSource::StandIn);
        rule.definition.visited.as_ref().unwrap().texts()[0].clone()
    };
    assert_eq!([page("cart"), page("best-page")], ["/cart", "/quote"]);
    assert_eq!(goal.best_rule().unwrap().0.name, "best-page");
    assert_eq!(goal.verdict, Verdict::NoClearDifference);
}

#[test]
fn thin_data_gets_no_verdict_and_thinner_data_no_model() {
    let events = quotes(200);
    assert_eq!(backtest(SETTINGS, &events, &request()).goals[0].verdict, Verdict::TooFewConverters);
    let training = Options { min_converters: Some(500), ..Options::default() };
    let result = backtest(SETTINGS, &events, &Request { training, ..request() });
    assert!(result.goals.is_empty());
    assert!(result.untested[0].reason.contains("500 are needed"), "{:?}", result.untested);
}

#[test]
fn the_windows_before_and_after_a_cut_include_their_later_end() {
    let mut events = quotes(200);
    let edges: [(Millis, Millis); 4] =
        [(0, 3 * DAY), (1 - 5 * DAY, 0), (-5 * DAY, 1), (-1, 3 * DAY + 1)];
    for (number, (viewed, converted)) in edges.into_iter().enumerate() {
        let user = format!("edge{number}");
        events.push(view(&user, SPLIT_TIME + viewed, "/"));
        events.push(named(&user, SPLIT_TIME + converted, "conversion"));
    }
    let counts = |events: &[RawEvent<'_>]| {
        let dataset = dataset(&config(SETTINGS), events);
        let backtest = Backtest::run(&dataset, &by_users(), &|_| ());
        let converts: Vec<_> = backtest.predictions().map(|row| row.prediction.converts).collect();
        (converts.len(), converts.iter().filter(|&&converts| converts).count())
    };
    let (before, after) = (counts(&events[..events.len() - 8]), counts(&events));
    assert_eq!((after.0 - before.0, after.1 - before.1), (3, 1));
}

#[test]
fn nothing_after_the_split_reaches_training_or_the_features() {
    let events = quotes(200);
    let mut changed = events.clone();
    for event in changed.iter_mut().filter(|event| event.time > Some(SPLIT_TIME)) {
        event.url = event.url.as_ref().map(|_| "/news".into());
        event.time = event.time.map(|time| time + HOUR);
    }
    let predictions = first_predictions(&events, &request());
    assert!(predictions.len() > 20);
    assert_eq!(predictions, first_predictions(&changed, &request()));
}

fn by_users() -> Request {
    let (horizon, seen_within) = (Some(Span(3 * DAY)), Some(Span(5 * DAY)));
    let training = Options { horizon, lookback: horizon, ..Options::default() };
    Request { protocol: Protocol::Users, seen_within, training, ..request() }
}

#[test]
fn under_the_users_protocol_nobody_is_scored_by_a_model_that_saw_them() {
    let with_a_conversion_after = |wait: Millis| {
        let mut events = quotes(200);
        events.push(view("watched", SPLIT_TIME - 2 * DAY, "/help"));
        events.push(named("watched", SPLIT_TIME + wait, "conversion"));
        first_predictions(&events, &by_users())
    };
    let (soon, late) = (with_a_conversion_after(HOUR), with_a_conversion_after(3 * DAY));
    let watched = kehai::domain::stable_hash(&["watched"]);
    assert_eq!(soon[&watched], late[&watched]);
    assert_ne!(soon, late, "the other folds learn from the change");
}

#[test]
fn a_sample_keeps_every_converter_and_stands_for_everyone_else() {
    let events = quotes(300);
    let whole = backtest(SETTINGS, &events, &by_users());
    let sampled =
        backtest(SETTINGS, &events, &Request { sample: NonZeroUsize::new(10), ..by_users() });
    let (whole, sampled) = (&whole.goals[0], &sampled.goals[0]);
    assert_eq!(whole.converters, sampled.converters);
    assert!((whole.examples - sampled.examples).abs() < 1e-6);
    assert_ne!(whole.models[0].auc.value, sampled.models[0].auc.value);
}

#[test]
fn goals_that_share_a_model_each_get_their_own_scores() {
    let mut events = quotes(400);
    let rare = events.iter().filter(|event| event.event.is_some()).step_by(3);
    let rare: Vec<_> =
        rare.map(|event| RawEvent { goal: Some("rare".into()), ..event.clone() }).collect();
    events.extend(rare);
    let training = Options { min_converters: Some(25), ..Options::default() };
    let models = vec![Wanted::Kind(Kind::Attention)];
    let evaluation = Evaluation::new(
        None,
        vec![backtest(SETTINGS, &events, &Request { models, training, ..request() })],
    );
    let [common, rare] = &evaluation.sites[0].goals[..] else { panic!("{evaluation:?}") };
    assert_eq!(
        (common.models.len(), rare.models.len(), rare.refusals[0].model),
        (2, 1, "logistic")
    );
    let expected =
        |goal: &GoalResult| goal.models[0].predicted_over_observed.value * goal.converting_examples;
    assert!(expected(rare) < expected(common));
    let table = table(&evaluation);
    assert!(
        table.lines().any(|row| row.starts_with("rare ") && row.ends_with("not trained")),
        "{table}"
    );
    assert!(page(&evaluation).contains("AUC by goal and model"));
}

#[test]
fn best_is_tested_beside_logistic_and_its_choice_is_named() {
    let request = Request { models: vec![Wanted::Best], ..request() };
    let evaluation = Evaluation::new(None, vec![backtest(SETTINGS, &quotes(200), &request)]);
    let [best, logistic] = &evaluation.sites[0].goals[0].models[..] else { panic!() };
    assert_eq!(
        (best.model, best.kind, best.auc.value),
        ("best", logistic.kind, logistic.auc.value)
    );
    assert!(table(&evaluation).contains("For goal conversion, best chose logistic."));
    assert!(page(&evaluation).contains("chose logistic"));
}
