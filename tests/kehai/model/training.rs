//! What training sees, names, chooses and refuses.

use std::cell::RefCell;
use std::sync::Arc;

use kehai::domain::event::RawEvent;
use kehai::domain::names::Symbol;
use kehai::domain::time::{DAY, HOUR, MINUTE, SECOND, Span};
use kehai::learn::moments::{FOR_FITTING, Sample};
use kehai::learn::study::Study;
use kehai::learn::{Options, Refusal, train};
use kehai::model::curves::sigmoid;
use kehai::model::{Contribution, Model, Subject};

use crate::support::models::{ask, attempt, probability, trained};
use crate::support::shop::*;
use crate::support::{Events, NOW, named, people, view};

fn contributions(model: &Arc<Model>, events: &Events) -> Vec<Contribution> {
    ask(model, events, HOUR, |scorer, timeline| scorer.explain(timeline, 0).contributions)
}

#[test]
fn the_same_events_and_seed_give_the_same_bytes() {
    let mut events = shop(1000, 30);
    let bytes = trained(&events, &Options::default()).to_bytes();
    events.reverse();
    events.extend_from_within(..500);
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    assert!(bytes == one_thread.install(|| trained(&events, &Options::default())).to_bytes());
    assert!(bytes != trained(&events, &Options { seed: 1, ..Options::default() }).to_bytes());
}

#[test]
fn nothing_after_until_is_seen() {
    let (mut events, until) = (shop(1500, 40), NOW - 10 * DAY);
    let blinded = trained(&events, &Options { until: Some(until), ..Options::default() });
    events.retain(|event| event.time <= Some(until));
    assert_eq!(blinded.version, trained(&events, &Options::default()).version);
}

#[test]
fn moments_are_active_labelled_by_their_horizon_and_over() {
    let dataset = people(&shop(1000, 50));
    let study = Study::new(&dataset, &Options::default()).unwrap();
    let moments = Sample::draw(&study, &[Symbol::DEFAULT_GOAL], FOR_FITTING).moments;
    for moment in &moments {
        let (whole, horizon) = (dataset.whole(moment.person), moment.at + 1..=moment.at + 7 * DAY);
        assert_eq!(
            moment.target.converts,
            whole.conversions.iter().any(|c| horizon.contains(&c.time()))
        );
        assert!(*horizon.end() <= NOW && moment.idle < 30 * DAY);
        assert_eq!(moment.timeline(&study).last_view(), Some(moment.at - moment.idle));
    }
    assert!(moments.iter().any(|moment| moment.idle < 5 * SECOND));
    assert!(moments.iter().any(|moment| moment.idle > 25 * DAY));
}

#[test]
fn contributions_add_up_to_the_probability() {
    let events = visit(&["/items/3", "/basket"]);
    let explanation = ask(&MODEL, &events, HOUR, |scorer, timeline| scorer.explain(timeline, 0));
    let sum: f64 = explanation.contributions.iter().map(|part| f64::from(part.log_odds)).sum();
    assert!(
        (sigmoid(explanation.baseline + sum) - probability(&MODEL, &events, HOUR)).abs() < 1e-9
    );
    let page = explanation.contributions.iter().find(|part| part.kind == Subject::Page).unwrap();
    assert!(page.name == "/basket" && page.log_odds > 0.5, "{page:?}");
    // The baseline is a typical user's, and not a leftover that differs from one user to the next.
    let other =
        ask(&MODEL, &visit(&["/about"]), 3 * DAY, |scorer, timeline| scorer.explain(timeline, 0));
    assert!((other.baseline - explanation.baseline).abs() < 1e-3);
}

#[test]
fn thank_you_pages_get_no_weight_and_are_reported() {
    assert_eq!(MODEL.goals[0].training.thank_you_pages, ["/thanks"]);
    assert!(
        contributions(&MODEL, &visit(&["/thanks"]))
            .iter()
            .all(|part| part.kind == Subject::Feature)
    );
}

#[test]
fn no_model_names_a_page_that_few_people_saw() {
    let mut events = shop(1000, 30);
    for event in events.iter_mut().filter(|event| event.url.as_deref() == Some("/thanks")) {
        event.url = Some(format!("/receipt/secret-{}", event.user_id.as_ref().unwrap()).into());
    }
    for (page, users) in [("/secret/nine", 9), ("/open/ten", 10)] {
        events.extend(
            (0..users * 20).map(|n| view(&format!("u{}", n % users), NOW - n * HOUR, page)),
        );
    }
    let model = trained(&events, &Options::default());
    let text = String::from_utf8_lossy(&model.to_bytes()).into_owned();
    assert!(!text.contains("secret") && text.contains("/open/ten"));
    assert_eq!(model.goals[0].training.thank_you_pages, ["/receipt/*"]);
}

#[test]
fn actions_count() {
    let as_action = |event: RawEvent<'static>| match event.url.as_deref() {
        Some("/basket") => {
            let (user, time) = (event.user_id.unwrap(), event.time.unwrap());
            vec![view(&user, time, "/about"), named(&user, time, "add_to_cart")]
        }
        _ => vec![event],
    };
    let as_actions = |events: Events| events.into_iter().flat_map(as_action).collect::<Events>();
    let model = trained(&as_actions(shop(3000, 30)), &Options::default());
    let added = as_actions(visit(&["/items/1", "/basket"]));
    assert!(
        probability(&model, &added, HOUR)
            > 4.0 * probability(&model, &visit(&["/items/1", "/about"]), HOUR)
    );
    assert!(contributions(&model, &added).iter().any(|part| part.kind == Subject::Action));
}

#[test]
fn the_look_back_grows_to_reach_what_decides() {
    let mut events = Vec::new();
    for n in 0..3000 {
        let (user, start) = (format!("u{n}"), NOW - 50 * DAY + n * 20 * MINUTE);
        events.push(view(&user, start, if n % 4 == 0 { "/quote" } else { "/about" }));
        events.push(view(&user, start + 10 * DAY, "/"));
        if n % 8 == 0 {
            events.push(named(&user, start + 12 * DAY, "conversion"));
        }
    }
    assert_eq!(trained(&events, &Options::default()).lookback(), Span(14 * DAY));
    let fixed = Options { lookback: Some(Span(2 * DAY)), ..Options::default() };
    assert_eq!(trained(&events, &fixed).lookback(), Span(2 * DAY));
}

#[test]
fn odd_users_get_a_probability() {
    let heavy: Events = (0..10_000)
        .map(|n| view("new", NOW - n * MINUTE, &format!("/items/{}", n % 700)))
        .collect();
    for (events, idle) in
        [(heavy, 0), (vec![named("new", NOW, "conversion")], 0), (visit(&["/"]), 200 * DAY)]
    {
        let found = probability(&MODEL, &events, idle);
        assert!(0.0 < found && found < 1.0, "{found}");
    }
}

#[test]
fn too_little_data_is_refused_with_what_is_missing() {
    let refusal =
        |events: &[RawEvent<'_>]| attempt(&people(events), &Options::default()).unwrap_err();
    assert_eq!(refusal(&[named("u", NOW, "conversion")]), Refusal::NoPageViews);
    assert_eq!(refusal(&visit(&["/"])), Refusal::NoConversions);
    assert!(refusal(&shop(1000, 6)).to_string().contains("a horizon of 7d needs at least 8.0"));
    assert!(matches!(
        refusal(&shop(200, 30)),
        Refusal::TooFewConverters { found: 10..50, needed: 50, .. }
    ));
}

#[test]
fn a_short_log_trains_and_is_judged() {
    let quality = trained(&shop(3000, 11), &Options::default()).goals[0].quality.unwrap();
    assert!(quality.log_loss < quality.constant_log_loss && quality.auc > 0.7, "{quality:?}");
}

#[test]
fn each_goal_has_its_own_outcome_and_progress_only_rises() {
    let mut events = shop(1000, 30);
    events.push(RawEvent { goal: Some("demo".into()), ..named("u1", NOW - 9 * DAY, "conversion") });
    let shares = RefCell::new(Vec::new());
    let outcomes =
        train(&people(&events), &Options::default(), &|share| shares.borrow_mut().push(share));
    let trained: Vec<_> =
        outcomes.iter().map(|outcome| (outcome.goal.as_str(), outcome.result.is_ok())).collect();
    assert_eq!(trained, [("conversion", true), ("demo", false)]);
    let shares = shares.into_inner();
    assert!(shares.len() > 2 && shares.is_sorted() && shares.ends_with(&[1.0]));
}
