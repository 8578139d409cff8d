//! From a timeline to a model's input, for training and serving alike.

use std::sync::Arc;

use parking_lot::RwLock;

use super::input::Input;
use super::timing::{goal_features, timing_signals};
use super::vocabulary::{Signal, Vocabulary};
use crate::domain::history::after;
use crate::domain::memo::Memo;
use crate::domain::names::{Names, Symbol};
use crate::domain::time::{DAY, Millis};
use crate::domain::timeline::Timeline;
use crate::model::goal_symbol;

/// An event, by the table that its name is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Conversion(Symbol),
    Action(Symbol),
    Topic(Symbol),
    Page(Symbol),
}

/// A vocabulary compiled against one site's names.
pub struct Reader {
    vocabulary: Vocabulary,
    names: Arc<Names>,
    goals: Vec<Symbol>,
    thank_you: Memo,
    /// For goals, actions, topics and pages: each name's place in `sets`.
    memos: [Memo; 4],
    /// The distinct sets of signals that names stand for. Many pages share each.
    sets: RwLock<Vec<Vec<u32>>>,
}

impl Reader {
    pub fn new(vocabulary: Vocabulary, goals: &[String], names: Arc<Names>) -> Self {
        Self {
            vocabulary,
            goals: goals.iter().map(|goal| goal_symbol(&names, goal)).collect(),
            memos: [&names.goals, &names.actions, &names.topics, &names.pages].map(Memo::new),
            thank_you: Memo::new(&names.pages),
            sets: RwLock::default(),
            names,
        }
    }

    pub fn read(&self, timeline: &Timeline<'_>) -> Input {
        self.read_dated(timeline, |_| {})
    }

    /// Also gives `each_day` the start of each of the input's days, in UTC.
    pub fn read_dated(&self, timeline: &Timeline<'_>, mut each_day: impl FnMut(Millis)) -> Input {
        let events = self.events(timeline, timeline.at - self.vocabulary.history.0);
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

    /// A timeline's events after `start`, by time, without views of thank-you pages. A view that
    /// came with a topic counts as that topic and not as its page.
    pub fn events(&self, timeline: &Timeline<'_>, start: Millis) -> Vec<(Millis, Source)> {
        let mut events = Vec::new();
        let mut topics = after(&timeline.topics, start);
        for views in after(&timeline.views, start).chunk_by(|a, b| a.time() == b.time()) {
            let time = views[0].time();
            let (given, later) = topics.split_at(topics.partition_point(|t| t.time() <= time));
            topics = later;
            let pages = views.iter().map(|view| view.symbol());
            let mut pages = pages.filter(|&page| !self.is_thank_you(page));
            if given.is_empty() {
                events.extend(pages.map(|page| (time, Source::Page(page))));
            } else if pages.next().is_some() {
                events.extend(given.iter().map(|topic| (time, Source::Topic(topic.symbol()))));
            }
        }
        let actions = after(&timeline.actions, start).iter();
        events.extend(actions.map(|action| (action.time(), Source::Action(action.symbol()))));
        let conversions = timeline.conversions.iter().filter(|c| c.time() > start);
        events.extend(conversions.map(|c| (c.time(), Source::Conversion(c.goal()))));
        events.sort_by_key(|&(time, _)| time);
        events
    }

    /// What an event stands for, whether or not the vocabulary has numbers for that.
    pub fn signals(&self, source: Source) -> Vec<Signal> {
        let Names { goals, actions, topics, pages, .. } = &*self.names;
        match source {
            Source::Conversion(goal) => vec![Signal::Conversion(goals.name(goal).to_string())],
            Source::Action(name) => vec![Signal::Action(actions.name(name).to_string())],
            Source::Topic(name) => vec![Signal::Topic(topics.name(name).to_string())],
            Source::Page(page) => self.vocabulary.page_signals(&pages.name(page)),
        }
    }

    fn is_thank_you(&self, page: Symbol) -> bool {
        self.thank_you.get(page, |name| self.vocabulary.is_thank_you(name).into()) == 1
    }

    fn set_of(&self, source: Source) -> usize {
        let (memo, symbol) = match source {
            Source::Conversion(goal) => (&self.memos[0], goal),
            Source::Action(name) => (&self.memos[1], name),
            Source::Topic(name) => (&self.memos[2], name),
            Source::Page(page) => (&self.memos[3], page),
        };
        let place = memo.get(symbol, |_| {
            let signals = self.signals(source);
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
