//! Which cuts are tested. These logs have no conversions, so nothing is trained.

use jiff::civil::date;
use kehai::domain::time::{DAY, HOUR, Millis};
use kehai::learn::backtest::Request;
use kehai::learn::backtest::results::{Plan, Protocol, SiteResult};

use super::quotes::backtest;
use crate::support::{NOW, view};

/// A view in the last minute of each hour, on the days of January and February 2027 that are kept.
fn planned(days: Millis, is_kept: impl Fn(Millis) -> bool, request: Request) -> SiteResult {
    let hours = (0..days * 24).filter(|hour| is_kept(hour / 24 + 1));
    let events: Vec<_> = hours.map(|hour| view("u", NOW + (hour + 1) * HOUR - 1, "/")).collect();
    backtest("", &events, &request)
}

fn days_of_year(plan: &Plan) -> Vec<i16> {
    plan.cuts.iter().map(|cut| cut.day_of_year()).collect()
}

fn from(day: i8) -> Request {
    Request { split: Some(date(2027, 1, day)), ..Request::default() }
}

#[test]
fn by_default_the_last_third_is_tested_up_to_the_last_whole_horizon() {
    let result = planned(30, |_| true, Request::default());
    let plan = result.plan.unwrap();
    assert_eq!(days_of_year(&plan), [20, 21, 22, 23, 24]);
    assert_eq!((plan.seen_within.0, plan.horizon.0, plan.skipped_cuts), (5 * DAY, 7 * DAY, 0));
    assert!(result.untested[0].reason.contains("no conversions"));
}

#[test]
fn a_cut_whose_horizon_holds_a_missing_day_is_left_out() {
    let result = planned(30, |day| day != 22, from(13));
    let plan = result.plan.unwrap();
    assert_eq!(days_of_year(&plan), [13, 14, 15, 23, 24]);
    assert_eq!((plan.skipped_cuts, plan.missing_share), (7, 0.0));
    assert_eq!(result.data.missing_days, [date(2027, 1, 22)]);
}

#[test]
fn a_log_that_loses_a_day_every_week_is_tested_and_says_so() {
    let plan = planned(30, |day| day % 7 != 0, from(20)).plan.unwrap();
    assert_eq!(plan.cuts.len(), 5);
    assert!((plan.missing_share - 1.0 / 7.0).abs() < 1e-9);
}

#[test]
fn the_users_protocol_has_one_cut_thirty_days_before_the_end() {
    let request = Request { protocol: Protocol::Users, ..Request::default() };
    let result = planned(50, |_| true, request);
    assert_eq!(result.models, ["logistic", "svm", "lstm", "attention"]);
    assert_eq!(days_of_year(&result.plan.unwrap()), [21]);
}

#[test]
fn a_log_or_split_that_leaves_no_cut_is_refused_with_the_remedy() {
    let refusal = |result: SiteResult| result.untested[0].reason.clone();
    assert!(refusal(planned(12, |_| true, Request::default())).contains("shorter --horizon"));
    assert!(refusal(planned(30, |_| true, from(28))).contains("from 2027-01-10 to 2027-01-24"));
    assert!(refusal(planned(0, |_| true, from(28))).contains("no page views"));
}
