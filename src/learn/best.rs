//! `--model best`: picks each goal's kind on later data.
//!
//! Every kind is trained on the earlier part of the data and scored on the rest. `logistic` is the
//! fastest to serve and the easiest to read, so it stays unless another is clearly better.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use rayon::prelude::*;

use super::intervals::{Draws, Estimate, estimate};
use super::metrics::{Prediction, Ranking};
use super::moments::{FOR_JUDGING, Moment, Sample, converters, thinned, weigh_phases_by_people};
use super::split::Split;
use super::study::Study;
use super::{Options, Outcome};
use crate::domain::dataset::Dataset;
use crate::domain::time::Millis;
use crate::model::{Kind, Model, Scorer};

/// A smaller share of the log loss is not worth a slower model.
const MIN_GAIN: f64 = 0.01;
/// With fewer in the later data, the intervals themselves cannot be trusted.
const MIN_CONVERTERS: usize = 20;
/// More moments would only take longer to score.
const MOMENTS_PER_STRATUM: usize = 20_000;

/// A goal's model, and why it is of its kind.
pub struct Choice {
    pub outcome: Outcome,
    pub reason: Reason,
}

#[derive(Clone, Debug)]
pub enum Reason {
    /// How the kinds that could be trained did against `logistic`.
    Compared(Vec<Challenge>),
    TooLittleToCompare,
    /// Only `attention`, which learns from the other goals too, can answer for it.
    Thin,
}

/// One kind against `logistic`, on the same later moments.
#[derive(Clone, Copy, Debug)]
pub struct Challenge {
    pub kind: Kind,
    /// The share of `logistic`'s log loss that it saves.
    pub gain: Estimate,
    pub auc_gain: f64,
}

impl Challenge {
    /// The AUC is asked too, since a lucky guess at the later rate alone can lower the log loss.
    fn is_clearly_better(&self) -> bool {
        self.gain.low > 0.0 && self.gain.value >= MIN_GAIN && self.auc_gain > 0.0
    }
}

impl Reason {
    fn kind(&self) -> Kind {
        match self {
            Self::Compared(challenges) => {
                let better = challenges.iter().filter(|challenge| challenge.is_clearly_better());
                let best = better.max_by(|a, b| a.gain.value.total_cmp(&b.gain.value));
                best.map_or(Kind::Logistic, |challenge| challenge.kind)
            }
            Self::TooLittleToCompare => Kind::Logistic,
            Self::Thin => Kind::Attention,
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let challenges = match self {
            Self::Compared(challenges) => challenges,
            Self::TooLittleToCompare => {
                return write!(out, "kept logistic: there is too little data to compare the kinds");
            }
            Self::Thin => return write!(out, "chose attention: too few convert for another kind"),
        };
        match self.kind() {
            Kind::Logistic => {
                write!(out, "kept logistic: no kind is clearly better on later data")?
            }
            kind => write!(out, "chose {kind}: it is clearly better than logistic on later data")?,
        }
        for Challenge { kind, gain, auc_gain } in challenges {
            let [value, low, high] = [gain.value, gain.high, gain.low].map(|gain| -100.0 * gain);
            let loss = format!("{value:+.1}% ({low:+.1}% to {high:+.1}%)");
            write!(out, "\n    {kind}: log loss {loss}, AUC {auc_gain:+.3}")?;
        }
        Ok(())
    }
}

/// Like [`super::train`], but it chooses the kinds and ignores `options.kind`.
pub fn train(dataset: &Dataset, options: &Options<'_>, progress: &dyn Fn(f64)) -> Vec<Choice> {
    let train_kind = |kind, goals, from: f64, share: f64| {
        let options = Options { kind, goals, ..options.clone() };
        super::train(dataset, &options, &|done| progress(from + share * done))
    };
    let logistic = train_kind(Kind::Logistic, options.goals.clone(), 0.0, 0.1);
    let trained = logistic.iter().filter(|outcome| outcome.result.is_ok());
    let trained: Vec<_> = trained.map(|outcome| outcome.goal.clone()).collect();
    let mut challenges = compare(dataset, options, &trained, &|done| progress(0.1 + 0.7 * done));
    let choice = |outcome: Outcome| {
        let reason = match challenges.remove(&outcome.goal) {
            Some(challenges) => Reason::Compared(challenges),
            None if outcome.result.is_err() && !trained.is_empty() => Reason::Thin,
            None => Reason::TooLittleToCompare,
        };
        Choice { outcome, reason }
    };
    let mut choices: Vec<_> = logistic.into_iter().map(choice).collect();

    for (index, kind) in challengers().enumerate() {
        let mut chosen: Vec<_> = choices.iter_mut().filter(|c| c.reason.kind() == kind).collect();
        let goals = match kind {
            _ if chosen.is_empty() => continue,
            Kind::Attention => options.goals.clone(),
            _ => chosen.iter().map(|choice| choice.outcome.goal.clone()).collect(),
        };
        for outcome in train_kind(kind, goals, 0.8 + 0.05 * index as f64, 0.05) {
            match chosen.iter_mut().find(|choice| choice.outcome.goal == outcome.goal) {
                Some(choice) if outcome.result.is_ok() => choice.outcome = outcome,
                Some(choice) => choice.reason = Reason::TooLittleToCompare,
                None => {}
            }
        }
    }
    progress(1.0);
    choices
}

fn challengers() -> impl Iterator<Item = Kind> {
    Kind::ALL.into_iter().filter(|&kind| kind != Kind::Logistic)
}

/// The challenges of each of `goals` that has enough data on both sides of a cut.
fn compare(
    dataset: &Dataset,
    options: &Options<'_>,
    goals: &[String],
    progress: &dyn Fn(f64),
) -> BTreeMap<String, Vec<Challenge>> {
    let Some(study) = Study::new(dataset, options).filter(|_| !goals.is_empty()) else {
        return BTreeMap::new();
    };
    let symbols: Vec<_> =
        goals.iter().filter_map(|goal| dataset.names().goals.find(goal)).collect();
    let all = Sample::draw(&study, &symbols, FOR_JUDGING).moments;
    let cut = Split::of(&all, study.horizon).time();
    let train_early = |(index, kind): (usize, Kind)| {
        // Attention learns from the thin goals too, as it will in the end.
        let goals = if kind == Kind::Attention { &options.goals } else { goals }.to_vec();
        let min_converters = Some(MIN_CONVERTERS);
        let options = Options { kind, goals, min_converters, until: Some(cut), ..options.clone() };
        super::train(dataset, &options, &|done| {
            progress((index as f64 + done) / Kind::ALL.len() as f64)
        })
    };
    let early: Vec<_> = Kind::ALL.into_iter().enumerate().flat_map(train_early).collect();
    let judge = |goal: &String| {
        let models = early.iter().filter(|outcome| outcome.goal == *goal);
        let models: Vec<_> = models.filter_map(|outcome| outcome.result.as_ref().ok()).collect();
        Some((goal.clone(), challenges(&study, goal, cut, &models)?))
    };
    goals.iter().filter_map(judge).collect()
}

fn challenges(
    study: &Study<'_>,
    goal: &str,
    cut: Millis,
    models: &[&Arc<Model>],
) -> Option<Vec<Challenge>> {
    let symbol = study.dataset.names().goals.find(goal)?;
    let mut later = Sample::draw(study, &[symbol], FOR_JUDGING).moments;
    later.retain(|moment| moment.at >= cut);
    let mut later = thinned(&later, MOMENTS_PER_STRATUM);
    if converters(&later) < MIN_CONVERTERS {
        return None;
    }
    weigh_phases_by_people(&mut later);
    let people = later.chunk_by(|a, b| a.person.key == b.person.key).count();

    let logistic = models.iter().find(|model| model.kind == Kind::Logistic)?;
    let logistic = ranking(study, &later, logistic, goal)?;
    let challenge = |model: &&Arc<Model>| {
        let other = ranking(study, &later, model, goal)?;
        let loss = |ranking: &Ranking, draws: Draws| ranking.metrics(draws).log_loss;
        let [gain] = estimate(people, study.seed, |draws| {
            [1.0 - loss(&other, draws) / loss(&logistic, draws)]
        });
        let auc_gain = other.metrics(Draws::ONCE).auc - logistic.metrics(Draws::ONCE).auc;
        Some(Challenge { kind: model.kind, gain, auc_gain })
    };
    Some(models.iter().filter(|model| model.kind != Kind::Logistic).filter_map(challenge).collect())
}

/// What a model predicts for `moments`, which are in the order of their people.
fn ranking<'a>(
    study: &Study<'a>,
    moments: &[Moment<'a>],
    model: &Arc<Model>,
    goal: &str,
) -> Option<Ranking> {
    let goal = model.goals.iter().position(|known| known.name == goal)?;
    let scorer = Scorer::new(model.clone(), study.dataset.names().clone());
    let predict = |person: usize, moment: &Moment<'a>| {
        let probability = scorer.probability(&moment.timeline(study), goal);
        // Days missing from the horizon hide their share of the odds.
        let seen = probability * f64::from(moment.target.offset).exp();
        let probability = seen / (seen + 1.0 - probability);
        Prediction { person: person as u32, ..Prediction::of(moment.target, probability) }
    };
    let people: Vec<_> = moments.chunk_by(|a, b| a.person.key == b.person.key).collect();
    let predictions = people.par_iter().enumerate().flat_map_iter(|(person, moments)| {
        moments.iter().map(move |moment| predict(person, moment))
    });
    Some(Ranking::new(predictions.collect::<Vec<_>>()))
}
