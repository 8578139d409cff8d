//! Why a user has their score.

use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Serialize, utoipa::ToSchema)]
pub struct Explanation {
    /// The log-odds of the probability, less the contributions.
    pub baseline: f64,
    /// The largest effect first.
    pub contributions: Vec<Contribution>,
    /// The days that an `attention` model read, most attended first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attended_days: Vec<AttendedDay>,
}

#[derive(Clone, Debug, PartialEq, Serialize, utoipa::ToSchema)]
pub struct Contribution {
    pub kind: Subject,
    pub name: String,
    /// The user's value, for a feature that has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<f32>,
    /// What it adds to the log-odds.
    pub log_odds: f32,
}

/// What a contribution comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    Feature,
    Page,
    /// The pages under one folder or host.
    Section,
    Action,
    /// What a sequence model reads: a topic, an action or a goal.
    Signal,
}

/// A day that an `attention` model read.
#[derive(Clone, Debug, PartialEq, Serialize, utoipa::ToSchema)]
pub struct AttendedDay {
    /// The date in UTC.
    pub day: String,
    /// Its share of the attention. All the days' shares add up to 1.
    pub attention: f32,
    /// What the model saw on that day.
    pub signals: Vec<String>,
}

impl Explanation {
    /// `slope` turns the predictor's log-odds into those of `logit`.
    pub(super) fn new(logit: f64, slope: f64, mut contributions: Vec<Contribution>) -> Self {
        contributions.iter_mut().for_each(|part| part.log_odds *= slope as f32);
        contributions.retain(|part| part.log_odds != 0.0);
        contributions.sort_by(|a, b| b.log_odds.abs().total_cmp(&a.log_odds.abs()));
        let explained: f64 = contributions.iter().map(|part| f64::from(part.log_odds)).sum();
        Self { baseline: logit - explained, contributions, attended_days: Vec::new() }
    }
}
