//! Chooses the signals that a model reads.

use std::cmp::Reverse;

use foldhash::HashMap;

use crate::domain::dataset::{Dataset, Person};
use crate::domain::site::Settings;
use crate::domain::time::{DAY, Millis, Span};
use crate::model::sequence::{Signal, Source, Vocabulary};

/// The paper's history and number of topics.
const PAPER_HISTORY: Span = Span(123 * DAY);
const MAX_TOPICS: usize = 640;
/// Goals and actions together.
const MAX_OTHER_SIGNALS: usize = 128;
/// A rarer name could be personal, and would teach nothing.
const MIN_PEOPLE: usize = 10;

/// How far back a model can read: the site's `history`, or the paper's, as far as views are kept.
pub fn history(settings: &Settings) -> Span {
    settings.history.unwrap_or(PAPER_HISTORY).min(settings.retention)
}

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

/// The commonest signals among `people` up to `until`, by the rules in `vocabulary`.
pub fn common_signals(
    dataset: &Dataset,
    people: &[&Person],
    until: Millis,
    vocabulary: &Vocabulary,
) -> Vec<Signal> {
    let mut counts = count_people(dataset, people, until, vocabulary);
    counts.retain(|(_, people)| *people >= MIN_PEOPLE);
    // A topic that the site named comes before any guessed from a path.
    let rank =
        |(signal, people): &(Signal, usize)| (matches!(signal, Signal::Path(_)), Reverse(*people));
    counts.sort_by(|a, b| rank(a).cmp(&rank(b)).then_with(|| a.0.cmp(&b.0)));
    let is_topic = |signal: &Signal| matches!(signal, Signal::Topic(_) | Signal::Path(_));
    let (mut signals, others): (Vec<_>, Vec<_>) =
        counts.into_iter().map(|(signal, _)| signal).partition(is_topic);
    signals.truncate(MAX_TOPICS);
    signals.extend(others.into_iter().take(MAX_OTHER_SIGNALS));
    signals.sort();
    signals
}

fn count_people(
    dataset: &Dataset,
    people: &[&Person],
    until: Millis,
    vocabulary: &Vocabulary,
) -> Vec<(Signal, usize)> {
    let mut places: HashMap<Signal, usize> = HashMap::default();
    let mut places_of: HashMap<Source, Vec<usize>> = HashMap::default();
    // For each signal: how many people had it, and the last of them.
    let mut tallies: Vec<(usize, usize)> = Vec::new();
    for (index, person) in people.iter().enumerate() {
        let whole = dataset.whole(person);
        for (_, source) in Source::all(&whole, -1).filter(|&(time, _)| time <= until) {
            let source_places = places_of.entry(source).or_insert_with(|| {
                let place = |signal| {
                    *places.entry(signal).or_insert_with(|| {
                        tallies.push((0, usize::MAX));
                        tallies.len() - 1
                    })
                };
                source.signals(vocabulary, dataset.names()).into_iter().map(place).collect()
            });
            for &place in source_places.iter() {
                let (count, last) = &mut tallies[place];
                *count += usize::from(std::mem::replace(last, index) != index);
            }
        }
    }
    places.into_iter().map(|(signal, place)| (signal, tallies[place].0)).collect()
}
