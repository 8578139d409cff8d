//! What the sequence models read about one person.

use super::timing::TIMING_SIGNALS;

/// How many numbers describe a person's standing with one goal.
pub const GOAL_FEATURES: usize = 14;

/// A person's days, oldest first, and their features for each goal.
///
/// Only days on which something happened are present; each carries its age as a signal.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Input {
    signals: Vec<u32>,
    day_ends: Vec<usize>,
    pub goal_features: Vec<[f32; GOAL_FEATURES]>,
}

impl Input {
    /// Appends a day, given as the numbers of its distinct signals.
    pub fn push_day(&mut self, signals: &[u32]) {
        self.signals.extend_from_slice(signals);
        self.day_ends.push(self.signals.len());
    }

    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.signals)
            + size_of_val(&*self.day_ends)
            + size_of_val(&*self.goal_features)
    }

    pub fn day_count(&self) -> usize {
        self.day_ends.len()
    }

    pub fn days(&self) -> impl Iterator<Item = &[u32]> {
        self.day_ends
            .iter()
            .scan(0, |start, &end| Some(&self.signals[std::mem::replace(start, end)..end]))
    }

    /// The signals of any day, in order, without the timing signals.
    pub fn ever_seen(&self) -> Vec<u32> {
        let mut seen = self.signals.clone();
        seen.retain(|&signal| signal >= TIMING_SIGNALS);
        seen.sort_unstable();
        seen.dedup();
        seen
    }

    /// The same days with one signal gone from all of them.
    pub fn without(&self, signal: u32) -> Self {
        let mut rest = Self { goal_features: self.goal_features.clone(), ..Self::default() };
        for day in self.days() {
            rest.signals.extend(day.iter().filter(|&&other| other != signal));
            rest.day_ends.push(rest.signals.len());
        }
        rest
    }
}
