//! What a backtest finds. These types are also the JSON that `kehai evaluate` writes.
//!
//! An example is one user at one cut. Counts of examples are weighted, so they need not be whole.

use jiff::civil::Date;
use serde::Serialize;

use crate::domain::segment::Segment;
use crate::domain::time::Span;
use crate::learn::intervals::Estimate;
use crate::learn::metrics::{Bin, Catch, Gain};
use crate::model::Kind;

/// At this reach any two ways of choosing catch much the same people.
const NEARLY_EVERYONE: f64 = 0.9;

#[derive(Debug, Default, Serialize)]
pub struct SiteResult {
    pub site: String,
    pub data: DataCheck,
    /// Absent when the log leaves no cut to test on.
    pub plan: Option<Plan>,
    /// As `--model` names them.
    pub models: Vec<&'static str>,
    pub goals: Vec<GoalResult>,
    pub untested: Vec<Untested>,
}

#[derive(Debug, Default, Serialize)]
pub struct DataCheck {
    pub users: f64,
    pub page_views: f64,
    pub conversions: f64,
    pub first_day: Option<Date>,
    pub last_day: Option<Date>,
    pub missing_days: Vec<Date>,
    /// Pages that training gave no weight, because they almost always accompany a conversion.
    pub thank_you_pages: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Protocol {
    /// Train before the split; test at every later midnight
    #[default]
    Daily,
    /// One cut with a 30-day horizon; train and test on different users
    Users,
}

/// Who is tested, and when.
#[derive(Clone, Debug, Serialize)]
pub struct Plan {
    pub protocol: Protocol,
    pub split: Date,
    /// Each stands for the UTC midnight at which it starts.
    pub cuts: Vec<Date>,
    /// Later midnights that are not cuts, because their horizon holds a missing day.
    pub skipped_cuts: usize,
    /// How much of the cuts' horizons is missing all the same, from 0 to 1.
    pub missing_share: f64,
    /// A user is tested at a cut after a page view within this time.
    pub seen_within: Span,
    pub horizon: Span,
    /// Each fold's users are scored by models that were trained on the other folds.
    pub folds: usize,
}

#[derive(Debug, Serialize)]
pub struct Untested {
    /// Absent when the reason holds for the whole site.
    pub goal: Option<String>,
    pub reason: String,
}

#[derive(Debug, Serialize)]
pub struct GoalResult {
    pub goal: String,
    pub verdict: Verdict,
    pub examples: f64,
    pub converting_examples: f64,
    /// Distinct users with a converting example.
    pub converters: usize,
    /// The kind that the verdict, segments, gains, calibration and drivers are about.
    pub model: &'static str,
    pub models: Vec<ModelResult>,
    pub refusals: Vec<KindRefusal>,
    /// The log loss of giving everyone the test's own conversion rate.
    pub constant_log_loss: f64,
    pub lookbacks: Vec<LookbackCurve>,
    pub segments: Vec<SegmentResult>,
    pub gains: Vec<Gain>,
    pub calibration: Vec<Bin>,
    pub pages: Vec<Driver>,
    pub features: Vec<Driver>,
}

impl GoalResult {
    pub fn headline(&self) -> Option<&ModelResult> {
        self.result_of(self.model)
    }

    pub fn result_of(&self, model: &str) -> Option<&ModelResult> {
        self.models.iter().find(|result| result.model == model)
    }

    pub fn rules(&self) -> impl Iterator<Item = (&SegmentResult, &EqualReach)> {
        self.segments.iter().filter_map(|segment| Some((segment, segment.equal_reach.as_ref()?)))
    }

    /// The rule with the highest F-measure: the one that the verdict compares the model with.
    pub fn best_rule(&self) -> Option<(&SegmentResult, &EqualReach)> {
        let is_a_choice = |rule: &SegmentResult| {
            rule.scores.caught > 0.0 && rule.scores.reach < NEARLY_EVERYONE * self.examples
        };
        let rules = self.rules().filter(|(rule, _)| is_a_choice(rule));
        rules.max_by(|a, b| a.0.scores.f_measure.total_cmp(&b.0.scores.f_measure))
    }
}

/// How the model does beside the best rule, at that rule's reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Better,
    /// The interval of the lift holds 1.
    NoClearDifference,
    Worse,
    TooFewConverters,
    /// Every rule picks nobody who converts, or nearly everyone.
    NoRuleToCompare,
}

#[derive(Debug, Serialize)]
pub struct ModelResult {
    /// As `--model` names it.
    pub model: &'static str,
    /// What was trained, where `--model` leaves a choice; of the first fold.
    pub kind: Kind,
    pub lookback: Option<Span>,
    pub auc: Estimate,
    pub average_precision: Estimate,
    pub log_loss: Estimate,
    pub predicted_over_observed: Estimate,
}

#[derive(Clone, Debug, Serialize)]
pub struct KindRefusal {
    pub model: &'static str,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct LookbackCurve {
    pub kind: Kind,
    pub points: Vec<LookbackPoint>,
}

impl LookbackCurve {
    pub fn best(&self) -> Option<&LookbackPoint> {
        self.points.iter().min_by(|a, b| a.log_loss.total_cmp(&b.log_loss))
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct LookbackPoint {
    pub lookback: Span,
    pub log_loss: f64,
    /// The log loss less that of the best look-back, on the same users.
    pub above_best: Estimate,
}

#[derive(Debug, Serialize)]
pub struct SegmentResult {
    pub name: String,
    pub source: SegmentSource,
    pub definition: Segment,
    #[serde(flatten)]
    pub scores: Scores,
    /// For a rule.
    pub equal_reach: Option<EqualReach>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SegmentSource {
    /// One of the site's segments that needs a model.
    Model,
    /// A threshold on `session-logistic`'s probability before calibration.
    RawSessionModel,
    /// One of the site's rule segments.
    Rule,
    /// A typical rule, for a site that has none.
    StandIn,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Scores {
    pub reach: f64,
    pub caught: f64,
    pub precision: f64,
    pub recall: f64,
    pub f_measure: f64,
}

impl From<Catch> for Scores {
    fn from(catch: Catch) -> Self {
        Self {
            reach: catch.reach,
            caught: catch.caught,
            precision: catch.precision(),
            recall: catch.recall(),
            f_measure: catch.f_measure(),
        }
    }
}

/// The model's most likely examples, as many as a rule picks.
#[derive(Debug, Serialize)]
pub struct EqualReach {
    pub model: Scores,
    /// The model's F-measure over the rule's, which is also the ratio of the converters caught.
    pub lift: Estimate,
    pub overlap: Overlap,
}

/// Distinct converters, by who picked them at some cut within the horizon of their conversion.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Overlap {
    pub both: usize,
    pub model_only: usize,
    pub rule_only: usize,
    pub neither: usize,
}

/// A page or feature that moves the scores.
#[derive(Debug, Serialize)]
pub struct Driver {
    pub name: String,
    /// What it adds to the log-odds of the likely converters who have it, on average.
    pub log_odds: f64,
}
