//! The first paper's examples: one for each session, with three that do not convert for each that does.

use rand::Rng;

use crate::domain::features::Window;
use crate::domain::history::{Entry, after, until};
use crate::domain::names::Symbol;
use crate::domain::time::Millis;
use crate::domain::timeline::Timeline;
use crate::learn::moments::Moment;
use crate::learn::solver::{Target, class_weights};
use crate::learn::study::Study;
use crate::model::linear::Definition;
use crate::model::{Phase, idle};

const MIN_PAGE_VIEWS: usize = 2;
const NEGATIVES_PER_POSITIVE: f64 = 3.0;

pub(super) fn examples<'a>(
    study: &Study<'a>,
    goal: Symbol,
    definition: &Definition,
) -> Vec<Moment<'a>> {
    let (lookback, session_gap) = (definition.lookback.0, definition.session_gap.0);
    let is_muted = |view: &&Entry| {
        definition.vocabulary.is_muted(&study.dataset.names().pages.name(view.symbol()))
    };
    let mut sessions = Vec::new();
    for &person in &study.people {
        let events = study.events(person);
        // The thank-you page is part of the conversion, and its view would give it away.
        let before_thanks = |at| {
            let session = after(until(&events.views, at), at - session_gap);
            session.iter().rev().take_while(is_muted).last().map_or(at, |view| view.time() - 1)
        };
        for (end, converts) in session_ends(&events, goal, session_gap) {
            let at = if converts { before_thanks(end) } else { end };
            let timeline = study.dataset.timeline(person, at);
            // A session that runs into a gap or the end of the log may have converted unseen.
            let is_over = converts || study.coverage.covers(at..at + session_gap);
            if is_over && Window::new(&timeline, goal, lookback).views.len() >= MIN_PAGE_VIEWS {
                let target = Target { converts, weight: person.weight, offset: 0.0 };
                let (idle, phase) = (idle(&timeline), Phase::Browsing);
                sessions.push(Moment { person, at, idle, phase, target });
            }
        }
    }
    let [others, converting] = class_weights(sessions.iter().map(|session| session.target));
    let kept_share = NEGATIVES_PER_POSITIVE * converting / others;
    let mut rng = study.rng();
    sessions.retain(|session| session.target.converts || rng.random::<f64>() < kept_share);
    sessions
}

/// For each session: the instant before its last conversion if it has one, or else its last view.
fn session_ends(events: &Timeline<'_>, goal: Symbol, session_gap: Millis) -> Vec<(Millis, bool)> {
    let views = events.views.iter().map(|view| (view.time(), false));
    let mut times: Vec<_> =
        views.chain(events.conversions_of(goal).map(|time| (time, true))).collect();
    times.sort_unstable();
    let end = |session: &[(Millis, bool)]| match session.iter().rfind(|(_, converts)| *converts) {
        Some(&(time, _)) => (time - 1, true),
        None => session[session.len() - 1],
    };
    times.chunk_by(|a, b| b.0 - a.0 <= session_gap).map(end).collect()
}
