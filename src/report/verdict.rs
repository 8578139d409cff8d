//! The verdict in plain words, for the page and the terminal alike.

use std::ops::RangeInclusive;

use super::words::{amount, counted, date, definition, span, times};
use crate::learn::backtest::MIN_CONVERTERS;
use crate::learn::backtest::results::{
    GoalResult, Plan, Protocol, SegmentResult, SegmentSource, SiteResult, Verdict,
};

/// Predicted over observed conversions, where probabilities are good enough to bid with.
const CALIBRATED: RangeInclusive<f64> = 0.8..=1.25;

/// One goal's result with the plan that it was tested under.
#[derive(Clone, Copy)]
pub struct Finding<'a> {
    pub site: &'a str,
    pub plan: &'a Plan,
    pub goal: &'a GoalResult,
}

impl<'a> Finding<'a> {
    pub fn all(site: &'a SiteResult) -> impl Iterator<Item = Self> {
        let of_plan =
            move |plan| site.goals.iter().map(move |goal| Self { site: &site.site, plan, goal });
        site.plan.iter().flat_map(of_plan)
    }

    pub fn title(self) -> String {
        format!("Site {}, goal {}", self.site, self.goal.goal)
    }

    /// A count of examples, as the mean for one cut.
    pub fn per_day(self, examples: f64) -> String {
        amount(examples / self.plan.cuts.len() as f64)
    }

    pub fn headline(self) -> String {
        match (self.goal.verdict, self.goal.best_rule()) {
            (Verdict::TooFewConverters, _) => "Too few converters to judge the model".into(),
            (Verdict::NoRuleToCompare, _) | (_, None) => "No rule to compare the model with".into(),
            (Verdict::Better, Some((_, equal))) => {
                let lift = times(equal.lift.value);
                format!("The model finds {lift} as many converters as the best rule")
            }
            (Verdict::NoClearDifference, _) => {
                "The model does not clearly beat the best rule".into()
            }
            (Verdict::Worse, _) => "The best rule finds more converters than the model".into(),
        }
    }

    pub fn evidence(self) -> String {
        let (rule, equal) = match (self.goal.verdict, self.goal.best_rule()) {
            (Verdict::TooFewConverters, _) => {
                return format!(
                    "Only {} converted in the test, and a verdict needs {MIN_CONVERTERS}. \
                     The figures below are mostly chance. Use a longer log or an earlier split.",
                    counted(self.goal.converters, "visitor")
                );
            }
            (Verdict::NoRuleToCompare, _) | (_, None) => {
                return "Every rule picks either nearly everyone or nobody who converts. Configure \
                        the rules that you target with as segments of the site."
                    .into();
            }
            (_, Some(best)) => best,
        };
        // A rule with few converters has none in some resamples, and then no ratio.
        let (low, high) = (times(equal.lift.low), times(equal.lift.high));
        let range = if equal.lift.high.is_finite() {
            format!("between {low} and {high}")
        } else {
            format!("at least {low}")
        };
        format!(
            "On an average day the best rule, “{}”, picks {reach} visitors, and {} of them \
             convert within {}. Of the model’s top {reach}, {} do. Allowing for chance, the model \
             finds {range} as many.",
            rule_name(rule),
            self.per_day(rule.scores.caught),
            span(self.plan.horizon),
            self.per_day(equal.model.caught),
            reach = self.per_day(rule.scores.reach),
        )
    }

    pub fn warnings(self) -> Vec<String> {
        let Some(model) = self.goal.headline() else { return Vec::new() };
        let ratio = model.predicted_over_observed;
        let beyond_chance = !(ratio.low..=ratio.high).contains(&1.0);
        let miscalibrated = (beyond_chance && !CALIBRATED.contains(&ratio.value)).then(|| {
            format!(
                "The model expected {} the conversions that happened. Choose segments by top \
                 percent rather than by probability, and retrain often.",
                times(ratio.value)
            )
        });
        let useless = (model.log_loss.value >= self.goal.constant_log_loss).then(|| {
            "The probabilities are no better than giving every visitor the same one.".to_owned()
        });
        miscalibrated.into_iter().chain(useless).collect()
    }
}

/// A stand-in rule has no name that the reader would know.
pub fn rule_name(segment: &SegmentResult) -> String {
    match segment.source {
        SegmentSource::StandIn => definition(&segment.definition),
        _ => segment.name.clone(),
    }
}

pub fn method(plan: &Plan) -> String {
    let (split, seen, horizon) = (date(plan.split), span(plan.seen_within), span(plan.horizon));
    let learning = match plan.protocol {
        Protocol::Daily => format!(
            "Trained on the log before {split} and tested on {} from then on",
            counted(plan.cuts.len(), "day")
        ),
        Protocol::Users => format!(
            "Tested at the start of {split} in {} groups of visitors, each with models trained on \
             the other groups",
            plan.folds
        ),
    };
    format!("{learning}: of the visitors seen in the last {seen}, who converts within {horizon}?")
}
