//! Segments: who belongs, by score, by rule, or by both.

use serde::{Deserialize, Serialize};

use super::admit::action_name;
use super::history::after;
use super::memo::Memo;
use super::names::{Names, Symbol};
use super::pattern::Patterns;
use super::site::Site;
use super::stable_hash;
use super::time::{Millis, Span};
use super::timeline::Timeline;

/// A segment's conditions. All that are set must hold.
#[derive(Clone, Debug, Default, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Segment {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub goal: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub top_percent: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_probability: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<String>>)]
    pub visited: Option<Patterns>,
    /// Views of the `visited` pages, or of any page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_views: Option<usize>,
    /// An action that the user took, such as `add_to_cart`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<String>,
    /// How far back views and actions count; by default the site's `active`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub within: Option<Span>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub not_converted_within: Option<Span>,
    /// A stable share of the site's users that is left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holdout_percent: Option<f64>,
}

impl Segment {
    pub fn needs_model(&self) -> bool {
        self.top_percent.is_some() || self.min_probability.is_some()
    }
}

/// What a model said about one goal.
#[derive(Clone, Copy, Debug)]
pub struct GoalScore {
    pub goal: Symbol,
    pub probability: f64,
    pub percentile: f64,
}

/// A segment, ready to be asked about one site's timelines.
pub struct SegmentMatcher {
    /// `site:name`.
    pub id: String,
    pub segment: Segment,
    site: String,
    goal: Option<Symbol>,
    action: Option<Symbol>,
    visited: Option<(Patterns, Memo)>,
    within: Millis,
}

impl SegmentMatcher {
    pub fn new(site: &Site, name: &str, segment: &Segment, names: &Names) -> Self {
        Self {
            id: format!("{}:{name}", site.name),
            segment: segment.clone(),
            site: site.name.clone(),
            goal: segment.goal.as_ref().and_then(|goal| names.goals.pin(goal)),
            action: segment.action.as_ref().and_then(|name| names.actions.pin(&action_name(name))),
            visited: segment.visited.clone().map(|patterns| (patterns, Memo::new(&names.pages))),
            within: segment.within.unwrap_or(site.settings.active).0,
        }
    }

    /// `person` is the id that the person's other ids are linked to; it decides the holdout.
    pub fn contains(&self, person: &str, timeline: &Timeline<'_>, scores: &[GoalScore]) -> bool {
        let goal_holds = if self.segment.needs_model() {
            self.qualifying(timeline, scores).is_some()
        } else {
            self.has_not_converted(timeline, self.goal)
        };
        goal_holds && self.has_behaved(timeline) && !self.holds_out(person)
    }

    /// The score that meets the model conditions. A segment that names no goal reads the default
    /// goal's score or, on a site with no model for that goal, any.
    pub fn qualifying(&self, timeline: &Timeline<'_>, scores: &[GoalScore]) -> Option<GoalScore> {
        let has_default = || scores.iter().any(|score| score.goal == Symbol::DEFAULT_GOAL);
        let goal = self.goal.or_else(|| has_default().then_some(Symbol::DEFAULT_GOAL));
        scores.iter().copied().find(|score| {
            goal.is_none_or(|goal| goal == score.goal)
                && self.segment.top_percent.is_none_or(|top| score.percentile >= 100.0 - top)
                && self.segment.min_probability.is_none_or(|least| score.probability >= least)
                && self.has_not_converted(timeline, Some(score.goal))
        })
    }

    fn has_not_converted(&self, timeline: &Timeline<'_>, goal: Option<Symbol>) -> bool {
        self.segment.not_converted_within.is_none_or(|Span(span)| {
            let newest_first = timeline.conversions.iter().rev();
            let mut recent = newest_first.take_while(|c| c.time() > timeline.at - span);
            !recent.any(|c| goal.is_none_or(|goal| goal == c.goal()))
        })
    }

    fn has_behaved(&self, timeline: &Timeline<'_>) -> bool {
        let start = timeline.at - self.within;
        let acted = self.action.is_none_or(|action| {
            after(&timeline.actions, start).iter().any(|entry| entry.symbol() == action)
        });
        let needs_a_view = self.visited.is_some() || self.action.is_none();
        let least = self.segment.min_views.unwrap_or(needs_a_view.into());
        let views = after(&timeline.views, start);
        let Some((patterns, memo)) = &self.visited else {
            return acted && views.len() >= least;
        };
        let matches = |page| memo.get(page, |name| patterns.matches(name).into()) == 1;
        acted
            && views.iter().rev().filter(|view| matches(view.symbol())).take(least).count() == least
    }

    /// Drawn per site, so that a user held out of one segment is not reached through the next.
    fn holds_out(&self, person: &str) -> bool {
        self.segment.holdout_percent.is_some_and(|percent| {
            let draw = stable_hash(&["holdout", &self.site, person]) % 1_000_000;
            (draw as f64) < percent * 10_000.0
        })
    }
}
