//! What each kind's training is given, and what it gives back.

use super::inventory::Inventory;
use super::moments::{FOR_FITTING, Sample};
use super::study::Study;
use super::{Options, Refusal};
use crate::domain::names::Symbol;
use crate::domain::time::{DAY, Span};
use crate::model::calibration::Calibration;
use crate::model::{Kind, Predictor, Quality, Settings};

/// What all of a site's goals share.
pub struct Run<'a> {
    pub study: Study<'a>,
    pub inventory: Inventory,
    pub kind: Kind,
    /// Absent when it is to be chosen.
    pub lookback: Option<Span>,
    pub min_converters: usize,
    pub settings: Settings,
}

/// A goal that has enough data, with its examples.
pub struct Task<'a> {
    pub name: String,
    pub symbol: Symbol,
    pub sample: Sample<'a>,
}

/// A predictor, with the calibration and quality of each of its goals.
pub struct Fitted {
    pub predictor: Predictor,
    pub goals: Vec<(Option<Calibration>, Option<Quality>)>,
}

impl<'a> Run<'a> {
    pub fn new(study: Study<'a>, options: &Options<'_>) -> Self {
        Self {
            inventory: Inventory::of(&study),
            kind: options.kind,
            lookback: options.lookback.or(study.settings().lookback),
            min_converters: options
                .min_converters
                .unwrap_or(study.settings().min_converters)
                .max(1),
            settings: Settings {
                horizon: Span(study.horizon),
                fixed_lookback: options.lookback,
                conversion_urls: options.conversion_urls.clone(),
                seed: options.seed,
            },
            study,
        }
    }

    /// Refused unless `needed` users convert in the goal's examples.
    pub fn task(&self, goal: &str, needed: usize) -> Result<Task<'a>, Refusal> {
        let Study { dataset, people, coverage, horizon, .. } = &self.study;
        let converts = |&symbol: &Symbol| {
            people
                .iter()
                .any(|person| self.study.events(person).conversions_of(symbol).next().is_some())
        };
        let symbol =
            dataset.names().goals.find(goal).filter(converts).ok_or(Refusal::NoConversions)?;
        let (span, least) = (coverage.end - coverage.start, horizon + horizon.min(&DAY));
        let horizon = Span(*horizon);
        if span < least {
            return Err(Refusal::TooShort { span: Span(span), needed: Span(least), horizon });
        }
        let sample = Sample::draw(&self.study, &[symbol], FOR_FITTING);
        if sample.converters < needed {
            return Err(Refusal::TooFewConverters { found: sample.converters, needed, horizon });
        }
        Ok(Task { name: goal.to_owned(), symbol, sample })
    }
}
