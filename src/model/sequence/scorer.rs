//! A sequence model compiled against one site's names, ready to score and explain.

use std::sync::Arc;

use super::input::Input;
use super::predictor::{Method, Predictor};
use super::reader::Reader;
use crate::domain::names::Names;
use crate::domain::time::format_time;
use crate::domain::timeline::Timeline;
use crate::model::{AttendedDay, Contribution, Subject};

pub struct Scorer {
    predictor: Predictor,
    reader: Reader,
}

impl Scorer {
    pub fn new(predictor: &Predictor, names: Arc<Names>) -> Self {
        let reader = Reader::new(predictor.vocabulary.clone(), &predictor.goals, names);
        Self { predictor: predictor.clone(), reader }
    }

    /// The raw log-odds of each of the predictor's goals.
    pub fn logits(&self, timeline: &Timeline<'_>) -> Vec<f32> {
        self.logits_of(self.reader.read(timeline))
    }

    /// How much a goal's raw log-odds would fall without each signal that the person has.
    pub fn contributions(&self, timeline: &Timeline<'_>, goal: usize) -> Vec<Contribution> {
        let input = self.reader.read(timeline);
        let whole = self.logits_of(input.clone())[goal];
        let contribution = |signal| {
            let name = self.name(signal)?;
            let log_odds = whole - self.logits_of(input.without(signal))[goal];
            Some(Contribution { kind: Subject::Signal, name, value: None, log_odds })
        };
        input.ever_seen().into_iter().filter_map(contribution).collect()
    }

    /// The days that a goal attended to, most attended first. Empty for the other kinds.
    pub fn attended_days(&self, timeline: &Timeline<'_>, goal: usize) -> Vec<AttendedDay> {
        let network = match &self.predictor.method {
            Method::Network(network) if network.layers().attends => network,
            _ => return Vec::new(),
        };
        let mut starts = Vec::new();
        let input = Arc::new(self.reader.read_dated(timeline, |start| starts.push(start)));
        let shares = network.attention(&input, goal).expect(SHAPES_FIT);
        let days = starts.into_iter().zip(shares).zip(input.days());
        let mut days: Vec<_> = days
            .map(|((start, attention), signals)| AttendedDay {
                day: format_time(start).chars().take_while(|&c| c != 'T').collect(),
                attention,
                signals: signals.iter().filter_map(|&signal| self.name(signal)).collect(),
            })
            .collect();
        days.sort_by(|a, b| b.attention.total_cmp(&a.attention));
        days
    }

    fn logits_of(&self, input: Input) -> Vec<f32> {
        self.predictor.logits(&Arc::new(input)).expect(SHAPES_FIT)
    }

    fn name(&self, signal: u32) -> Option<String> {
        self.predictor.vocabulary.signal(signal).map(ToString::to_string)
    }
}

/// Candle fails only on shapes that do not fit, and no timeline changes those.
const SHAPES_FIT: &str = "a predictor's shapes are checked when it is made";
