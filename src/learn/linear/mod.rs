//! Trains the two logistic kinds.

mod fit;
mod sessions;
mod tune;

pub use self::tune::LOOKBACKS;
use self::tune::{Tuned, Tuner};
use super::Refusal;
use super::calibrate::{calibrated_quality, calibration, levelled, quality, score};
use super::moments::{Moment, converters, weigh_by_people};
use super::run::{Fitted, Run, Task};
use super::split::Split;
use crate::domain::site::DEFAULT_LOOKBACK;
use crate::domain::time::DAY;
use crate::model::linear::{Definition, Linear, Recipe, Vocabulary};
use crate::model::{Phase, Predictor, RawScorer};

/// The default kind: a set of weights for each phase, fitted to the horizon itself.
pub(super) fn logistic<'a>(run: &Run<'a>, task: &Task<'a>, progress: &dyn Fn(f64)) -> Fitted {
    let moments = &task.sample.moments;
    let split = Split::of(moments, run.study.horizon);
    let groups = Phase::BOTH.map(|phase| those(moments, |moment| moment.phase == phase));
    let definition = definition(run, Recipe::Moments, run.inventory.vocabulary(0));
    let Tuned { early, refitted } =
        tuner(run, task, split, progress).tune(definition, groups.into());
    let recent = those(moments, |moment| split.most_recent().is_later(moment));
    let quality = quality(&score(&run.study, recent, &scorer(run, task, early), 0), None);
    Fitted { predictor: Predictor::Linear(refitted), goals: vec![(None, quality)] }
}

/// The first paper's recipe, then calibrated to the horizon.
pub(super) fn session_logistic<'a>(
    run: &Run<'a>,
    task: &Task<'a>,
    progress: &dyn Fn(f64),
) -> Result<Fitted, Refusal> {
    let (study, moments) = (&run.study, &task.sample.moments);
    let days = ((study.coverage.end - study.coverage.start) / DAY) as usize;
    let one_a_day = days.saturating_sub(study.coverage.missing_days().count()) as u32;
    let vocabulary = Vocabulary {
        sections: Vec::new(),
        actions: Vec::new(),
        ..run.inventory.vocabulary(one_a_day)
    };
    let definition = definition(run, Recipe::Sessions, vocabulary);
    let split = Split::of(moments, study.horizon);
    let sessions = sessions::examples(study, task.symbol, &definition);
    let (found, needed) = (converters(&sessions), run.min_converters);
    if found < needed {
        return Err(Refusal::TooFewSessions { found, needed });
    }
    // Judged by sessions, a weak ridge wins by knowing the payment page and nothing else. The model
    // is for finding users who left and will come back, so those choose the ridge and look-back.
    let mut away = those(moments, |moment| moment.phase == Phase::Away);
    weigh_by_people(&mut away);
    let tuner = Tuner { judges: Some(away), ..tuner(run, task, split, progress) };
    let Tuned { early, refitted } = tuner.tune(definition, vec![sessions]);

    // The refitted model has seen every conversion, and would be calibrated as too sure of itself.
    let mut scored = score(study, moments.clone(), &scorer(run, task, early), 0);
    let quality = calibrated_quality(&scored, split);
    scored.retain(|(moment, _)| quality.is_none() || split.is_later(moment));
    let lines = calibration(&scored);
    let everyone = score(study, moments.clone(), &scorer(run, task, refitted.clone()), 0);
    let served = levelled(lines, &everyone, study.settings().session_gap.0);
    Ok(Fitted { predictor: Predictor::Linear(refitted), goals: vec![(Some(served), quality)] })
}

fn definition(run: &Run<'_>, recipe: Recipe, vocabulary: Vocabulary) -> Definition {
    let lookback = run.lookback.unwrap_or(DEFAULT_LOOKBACK);
    Definition { recipe, lookback, session_gap: run.study.settings().session_gap, vocabulary }
}

fn tuner<'s, 'a>(
    run: &'s Run<'a>,
    task: &'s Task<'a>,
    split: Split,
    progress: &'s dyn Fn(f64),
) -> Tuner<'s, 'a> {
    Tuner {
        study: &run.study,
        goal: &task.name,
        split,
        judges: None,
        chooses_lookback: run.lookback.is_none(),
        progress,
    }
}

fn scorer(run: &Run<'_>, task: &Task<'_>, linear: Linear) -> RawScorer {
    RawScorer::new(&Predictor::Linear(linear), &task.name, run.study.dataset.names().clone())
}

fn those<'a>(moments: &[Moment<'a>], keep: impl Fn(&Moment<'a>) -> bool) -> Vec<Moment<'a>> {
    moments.iter().copied().filter(keep).collect()
}
