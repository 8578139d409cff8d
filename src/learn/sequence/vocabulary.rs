//! Chooses the signals that a model reads.

use std::cmp::Reverse;

use foldhash::HashMap;

use crate::domain::site::Settings;
use crate::domain::time::{DAY, Span};
use crate::learn::inventory::{Inventory, MIN_PEOPLE};
use crate::learn::study::Study;
use crate::model::sequence::{Reader, Signal, Source, Vocabulary};

/// The paper's history and number of topics.
const PAPER_HISTORY: Span = Span(123 * DAY);
const MAX_TOPICS: usize = 640;
/// Goals and actions together.
const MAX_OTHER_SIGNALS: usize = 128;

/// What to tell the user when the site asks for more history than it keeps.
pub fn history_warning(settings: &Settings) -> Option<String> {
    let (asked, kept) = (settings.history?, settings.retention);
    (asked > kept).then(|| {
        format!(
            "history is {asked}, but retention keeps only {kept} of page views, so the sequence \
             models read {kept}; raise retention to {asked}, or lower history"
        )
    })
}

/// The site's rules for topics, with the signals that are commonest under them.
pub fn choose(study: &Study<'_>, inventory: &Inventory, lookback: Span) -> Vocabulary {
    let settings = study.settings();
    let rules = Vocabulary {
        history: settings.history.unwrap_or(PAPER_HISTORY).min(settings.retention),
        lookback,
        session_gap: settings.session_gap,
        topics: settings.topics.clone(),
        thank_you_pages: inventory.thank_you_pages(),
        signals: Vec::new(),
    };
    let mut counts =
        count_people(study, &Reader::new(rules.clone(), &[], study.dataset.names().clone()));
    let echoes: Vec<_> = inventory.thank_you_actions().into_iter().map(Signal::Action).collect();
    counts.retain(|(signal, people)| *people >= MIN_PEOPLE && !echoes.contains(signal));
    Vocabulary { signals: commonest(counts), ..rules }
}

fn commonest(mut counts: Vec<(Signal, u32)>) -> Vec<Signal> {
    // A topic that the site named comes before any guessed from a path.
    let rank =
        |(signal, people): &(Signal, u32)| (matches!(signal, Signal::Path(_)), Reverse(*people));
    counts.sort_by(|a, b| rank(a).cmp(&rank(b)).then_with(|| a.0.cmp(&b.0)));
    let is_topic = |signal: &Signal| matches!(signal, Signal::Topic(_) | Signal::Path(_));
    let (mut signals, others): (Vec<_>, Vec<_>) =
        counts.into_iter().map(|(signal, _)| signal).partition(is_topic);
    signals.truncate(MAX_TOPICS);
    signals.extend(others.into_iter().take(MAX_OTHER_SIGNALS));
    signals.sort();
    signals
}

fn count_people(study: &Study<'_>, reader: &Reader) -> Vec<(Signal, u32)> {
    let mut places: HashMap<Signal, usize> = HashMap::default();
    let mut places_of: HashMap<Source, Vec<usize>> = HashMap::default();
    // For each signal: how many people had it, and the last of them.
    let mut tallies: Vec<(u32, usize)> = Vec::new();
    for (index, person) in study.people.iter().enumerate() {
        for (_, source) in reader.events(&study.events(person), -1) {
            let source_places = places_of.entry(source).or_insert_with(|| {
                let place = |signal| {
                    *places.entry(signal).or_insert_with(|| {
                        tallies.push((0, usize::MAX));
                        tallies.len() - 1
                    })
                };
                reader.signals(source).into_iter().map(place).collect()
            });
            for &place in source_places.iter() {
                let (count, last) = &mut tallies[place];
                *count += u32::from(std::mem::replace(last, index) != index);
            }
        }
    }
    places.into_iter().map(|(signal, place)| (signal, tallies[place].0)).collect()
}
