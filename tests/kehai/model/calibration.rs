//! The probability is the true one, whenever it is asked for and whatever happened to the log.

use kehai::domain::dataset::Person;
use kehai::domain::event::RawEvent;
use kehai::domain::time::{DAY, HOUR, SECOND};
use kehai::learn::Options;
use kehai::learn::study::Study;
use kehai::model::{Kind, Percentiles};

use crate::support::models::{ask, attempt, probability, trained};
use crate::support::shop::*;
use crate::support::{NOW, people, view};

fn age_in_days(event: &RawEvent<'_>) -> i64 {
    (NOW - 1 - event.time.unwrap()) / DAY
}

#[test]
fn the_probability_is_right_seconds_hours_and_weeks_after_a_view() {
    assert_near(after_basket(&MODEL, 20 * SECOND), AT_THE_BASKET);
    assert_near(after_basket(&MODEL, 6 * HOUR), LEFT_THE_BASKET);
    assert!(after_basket(&MODEL, 14 * DAY) < 0.01);
    assert!(probability(&MODEL, &visit(&["/items/1", "/about"]), 6 * HOUR) < 0.04);
}

#[test]
fn the_papers_recipe_is_calibrated_and_keeps_its_raw_probability() {
    let model =
        trained(&shop(6000, 42), &Options { kind: Kind::SessionLogistic, ..Options::default() });
    assert_near(after_basket(&model, 20 * SECOND), AT_THE_BASKET);
    assert_near(after_basket(&model, 6 * HOUR), LEFT_THE_BASKET);
    assert!(after_basket(&model, 14 * DAY) < 0.01);

    let raw = |idle| {
        ask(&model, &visit(&["/items/1", "/basket"]), idle, |scorer, timeline| {
            scorer.raw_probability(timeline, 0)
        })
    };
    assert_eq!(raw(SECOND), raw(14 * DAY));
    assert!(raw(SECOND) > 0.4, "{}", raw(SECOND));
}

#[test]
fn missing_days_do_not_pass_for_days_without_conversions() {
    let mut events = shop(12_000, 42);
    // Every horizon has a gap, and two in five of the later conversions are lost in them.
    events.retain(|event| !matches!(age_in_days(event) % 5, 2 | 3));
    let model = trained(&events, &Options::default());
    assert_eq!(model.goals[0].training.missing_days, 16);
    assert_near(after_basket(&model, 6 * HOUR), LEFT_THE_BASKET);
}

#[test]
fn stray_times_do_not_stretch_the_log() {
    let mut events = shop(2000, 20);
    events.extend(
        (1..60).flat_map(|n| [-1, 1].map(|side| view("odd clock", NOW + side * n * 30 * DAY, "/"))),
    );
    let dataset = people(&events);
    let coverage = Study::new(&dataset, &Options::default()).unwrap().coverage;
    assert!(coverage.start >= NOW - 20 * DAY && coverage.end <= NOW, "{coverage:?}");
    assert_eq!(coverage.gaps, []);
}

#[test]
fn the_probability_follows_the_most_recent_weeks() {
    let mut events = shop(12_000, 84);
    // Until six weeks ago, three in four of these purchases did not happen.
    let is_purchase =
        |event: &RawEvent<'_>| event.url.as_deref().is_none_or(|url| url == "/thanks");
    let is_kept = |event: &RawEvent<'_>| {
        event.user_id.as_ref().unwrap()[1..].parse::<u32>().unwrap() % 4 == 0
    };
    events.retain(|event| age_in_days(event) < 42 || !is_purchase(event) || is_kept(event));
    let model = trained(&events, &Options::default());
    assert_near(after_basket(&model, 20 * SECOND), AT_THE_BASKET);
    assert_near(after_basket(&model, 6 * HOUR), LEFT_THE_BASKET);
}

#[test]
fn a_sample_of_people_gives_the_same_probabilities() {
    let mut dataset = people(&shop(8000, 42));
    let converts = |person: &Person| !person.parts[0].history.history().conversions.is_empty();
    dataset.people.retain(|person| converts(person) || person.key % 5 == 0);
    dataset
        .people
        .iter_mut()
        .filter(|person| !converts(person))
        .for_each(|person| person.weight = 5.0);
    let model = attempt(&dataset, &Options::default()).unwrap();
    assert_near(after_basket(&model, 20 * SECOND), AT_THE_BASKET);
    assert_near(after_basket(&model, 6 * HOUR), LEFT_THE_BASKET);
}

#[test]
fn a_crowd_of_passers_by_does_not_drown_the_few_who_came_close() {
    let mut events = shop(4000, 42);
    events.extend((0..60_000).map(|n| view(&format!("passer-by {n}"), NOW - n * 60 * SECOND, "/")));
    assert_near(after_basket(&trained(&events, &Options::default()), 6 * HOUR), LEFT_THE_BASKET);
}

#[test]
fn a_percentile_is_the_share_of_users_who_scored_lower() {
    let percentiles = Percentiles::from_scores(vec![(0.3, 1.0), (0.1, 6.0), (0.2, 3.0)]);
    assert_eq!(
        [0.05, 0.1, 0.15, 0.2, 0.3, 0.9].map(|p| percentiles.of(p)),
        [0.0, 0.0, 60.0, 60.0, 90.0, 100.0]
    );
    // Few of the month's users were at the basket in the last days.
    assert!(MODEL.goals[0].percentiles.of(after_basket(&MODEL, HOUR)) > 95.0);
}
