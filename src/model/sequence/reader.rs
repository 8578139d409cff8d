//! From a timeline to a model's input, for training and serving alike.

use std::sync::Arc;

use parking_lot::RwLock;

use super::input::Input;
use super::timing::{goal_features, timing_signals};
use super::vocabulary::{Signal, Vocabulary};
use crate::domain::history::{Entry, after};
use crate::domain::memo::Memo;
use crate::domain::names::{Names, Symbol};
use crate::domain::time::{DAY, Millis};
use crate::domain::timeline::Timeline;

/// An event, by the table that its name is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Source {
    Conversion(Symbol),
    Action(Symbol),
    Topic(Symbol),
    Page(Symbol),
}

impl Source {
    /// A timeline's events after `start`, in no order of time. A view that came with a topic
    /// counts as that topic and not as its page.
    pub fn all<'a>(
        timeline: &'a Timeline<'_>,
        start: Millis,
    ) -> impl Iterator<Item = (Millis, Self)> + 'a {
        let list = |entries: &'a [Entry], source: fn(Symbol) -> Self| {
            after(entries, start).iter().map(move |entry| (entry.time(), source(entry.symbol())))
        };
        let has_topic = |time| timeline.topics.binary_search_by_key(&time, |t| t.time()).is_ok();
        let conversions = timeline.conversions.iter().filter(move |c| c.time() > start);
        list(&timeline.views, Self::Page)
            .filter(move |&(time, _)| !has_topic(time))
            .chain(list(&timeline.topics, Self::Topic))
            .chain(list(&timeline.actions, Self::Action))
            .chain(conversions.map(|c| (c.time(), Self::Conversion(c.goal()))))
    }

    /// What it stands for, whether or not the vocabulary has numbers for that.
    pub fn signals(self, vocabulary: &Vocabulary, names: &Names) -> Vec<Signal> {
        match self {
            Self::Conversion(goal) => vec![Signal::Conversion(names.goals.name(goal).to_string())],
            Self::Action(name) => vec![Signal::Action(names.actions.name(name).to_string())],
            Self::Topic(name) => vec![Signal::Topic(names.topics.name(name).to_string())],
            Self::Page(page) => vocabulary.page_signals(&names.pages.name(page)),
        }
    }
}

/// A vocabulary compiled against one site's names.
pub struct Reader {
    vocabulary: Vocabulary,
    names: Arc<Names>,
    goals: Vec<Symbol>,
    /// For goals, actions, topics and pages: each name's place in `sets`.
    memos: [Memo; 4],
    /// The distinct sets of signals that names stand for. Many pages share each.
    sets: RwLock<Vec<Vec<u32>>>,
}

impl Reader {
    pub fn new(vocabulary: Vocabulary, goals: &[String], names: Arc<Names>) -> Self {
        // Limits on ingest leave room in the table for a model's goals.
        let symbol = |goal: &String| names.goals.pin(goal).unwrap_or(Symbol::DEFAULT_GOAL);
        Self {
            vocabulary,
            goals: goals.iter().map(symbol).collect(),
            memos: [&names.goals, &names.actions, &names.topics, &names.pages].map(Memo::new),
            sets: RwLock::default(),
            names,
        }
    }

    pub fn read(&self, timeline: &Timeline<'_>) -> Input {
        self.read_dated(timeline, |_| {})
    }

    /// Also gives `each_day` the start of each of the input's days, in UTC.
    pub fn read_dated(&self, timeline: &Timeline<'_>, mut each_day: impl FnMut(Millis)) -> Input {
        let events = Source::all(timeline, timeline.at - self.vocabulary.history.0);
        let mut events: Vec<_> = events.collect();
        events.sort_by_key(|&(time, _)| time);

        let (mut input, mut signals, mut previous_day) = (Input::default(), Vec::new(), None);
        for events in events.chunk_by(|a, b| a.0 / DAY == b.0 / DAY) {
            let latest = events[events.len() - 1].0;
            let day = latest / DAY;
            let is_view = |source| matches!(source, Source::Page(_) | Source::Topic(_));
            let views = events.iter().filter(|&&(_, source)| is_view(source)).count();
            let gap = previous_day.replace(day).map_or(0, |previous| day - previous);
            signals.clear();
            signals.extend(timing_signals(timeline.at - latest, gap, views));
            for &(_, source) in events {
                let set = self.set_of(source);
                signals.extend_from_slice(&self.sets.read()[set]);
            }
            signals.sort_unstable();
            signals.dedup();
            input.push_day(&signals);
            each_day(day * DAY);
        }
        let features = self.goals.iter().map(|&goal| {
            goal_features(timeline, goal, input.day_count(), &self.vocabulary, &self.names)
        });
        input.goal_features = features.collect();
        input
    }

    fn set_of(&self, source: Source) -> usize {
        let (memo, symbol) = match source {
            Source::Conversion(goal) => (&self.memos[0], goal),
            Source::Action(name) => (&self.memos[1], name),
            Source::Topic(name) => (&self.memos[2], name),
            Source::Page(page) => (&self.memos[3], page),
        };
        let place = memo.get(symbol, |_| {
            let signals = source.signals(&self.vocabulary, &self.names);
            let set: Vec<_> = signals.iter().filter_map(|s| self.vocabulary.number(s)).collect();
            let mut sets = self.sets.write();
            let known = sets.iter().position(|known| *known == set);
            known.unwrap_or_else(|| {
                sets.push(set);
                sets.len() - 1
            }) as u32
        });
        place as usize
    }
}
