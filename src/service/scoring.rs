//! Answering a query: the one path behind every way to get a score, online and offline.

use serde::Serialize;
use smallvec::SmallVec;
use utoipa::ToSchema;

use super::catalog::{Catalog, ServedGoal, ServedSite};
use super::store::{Identity, Store};
use crate::domain::segment::{GoalScore, SegmentMatcher};
use crate::domain::site::DEFAULT_GOAL;
use crate::domain::time::Millis;
use crate::domain::timeline::Timeline;

#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub user_id: &'a str,
    /// Absent for every site.
    pub site: Option<&'a ServedSite>,
    pub goal: Option<&'a str>,
    pub at: Millis,
}

#[derive(Serialize, ToSchema)]
pub struct Answer<'a> {
    pub user_id: &'a str,
    pub status: Status,
    #[schema(value_type = Vec<Score>)]
    #[serde(serialize_with = "as_slice")]
    pub scores: SmallVec<[Score<'a>; 1]>,
    #[schema(value_type = Vec<String>)]
    #[serde(serialize_with = "as_slice")]
    pub segments: SmallVec<[Membership<'a>; 2]>,
}

fn as_slice<S: serde::Serializer>(items: &[impl Serialize], out: S) -> Result<S::Ok, S::Error> {
    items.serialize(out)
}

/// Why an answer has scores or lacks them. Of several sites' reasons, the last one listed wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    UnknownUser,
    Inactive,
    /// In a cluster: no replica of a shard that holds the person answered in time.
    Unavailable,
    NoModel,
    Ok,
}

impl Status {
    pub const LABELS: [&str; 5] = ["unknown_user", "inactive", "unavailable", "no_model", "ok"];

    pub fn is_active(self) -> bool {
        self >= Self::NoModel
    }
}

#[derive(Clone, Serialize, ToSchema)]
pub struct Score<'a> {
    pub site: &'a str,
    pub goal: &'a str,
    /// The chance of a conversion within the horizon.
    pub probability: f64,
    /// The share of active users who scored lower when the model was trained, from 0 to 100.
    pub percentile: f64,
    /// The model's version.
    pub model: &'a str,
    #[serde(skip)]
    pub served: &'a ServedGoal,
}

#[derive(Clone, Serialize)]
#[serde(transparent)]
pub struct Membership<'a> {
    pub id: &'a str,
    #[serde(skip)]
    pub site: &'a str,
    /// The probability for the segment's goal, if that has a model.
    #[serde(skip)]
    pub probability: Option<f64>,
}

impl Catalog {
    /// Runs every model, however slow, so it is not for request threads.
    pub fn answer<'a>(&'a self, store: &Store, query: Query<'a>) -> Answer<'a> {
        self.quick_answer(store, query).unwrap_or_else(|| {
            let mut answer = Answer::new(query.user_id);
            store.visit_copy(
                query.user_id,
                query.at,
                |id| query.site.is_none_or(|s| s.id == id),
                |person| {
                    let Some(site) = self.site_by_id(person.site) else { return };
                    let timeline = site.reader.read(person.histories, query.at);
                    site.answer(&person, &timeline, query.goal, &mut answer);
                },
            );
            answer.sorted()
        })
    }

    /// `None` when the user is active on a site with a slow model.
    pub fn quick_answer<'a>(&'a self, store: &Store, query: Query<'a>) -> Option<Answer<'a>> {
        let (mut answer, mut is_slow) = (Answer::new(query.user_id), false);
        if store.is_unavailable(query.user_id) {
            return Some(Answer { status: Status::Unavailable, ..answer });
        }
        store.visit(
            query.user_id,
            query.at,
            |id| query.site.is_none_or(|s| s.id == id),
            |person| {
                let Some(site) = self.site_by_id(person.site) else { return };
                let timeline = site.reader.read(person.histories, query.at);
                if site.is_slow && timeline.is_active(&site.reader.site) {
                    is_slow = true;
                } else {
                    site.answer(&person, &timeline, query.goal, &mut answer);
                }
            },
        );
        (!is_slow).then(|| answer.sorted())
    }
}

impl Identity<'_> {
    /// Decided when reading, so that it does not depend on when the store was last swept.
    fn is_known(&self, timeline: &Timeline<'_>) -> bool {
        let has_events = !(timeline.views.is_empty()
            && timeline.actions.is_empty()
            && timeline.conversions.is_empty());
        has_events || self.histories.len() > 1
    }
}

impl ServedSite {
    /// Adds the person's status to the answer and, if they are active, their scores and segments.
    pub(super) fn answer<'a>(
        &'a self,
        person: &Identity<'_>,
        timeline: &Timeline<'_>,
        goal: Option<&str>,
        answer: &mut Answer<'a>,
    ) {
        if !timeline.is_active(&self.reader.site) {
            if person.is_known(timeline) {
                answer.status = answer.status.max(Status::Inactive);
            }
            return;
        }
        let (site, mut scores) = (self.name(), SmallVec::<[GoalScore; 4]>::new());
        answer.status = answer.status.max(Status::NoModel);
        for served in &self.models {
            let model = served.scorer.model();
            served.scorer.probabilities(timeline, |index, probability| {
                let Some(served) = &served.goals[index] else { return };
                let (name, percentiles) =
                    (&model.goals[index].name, &model.goals[index].percentiles);
                let percentile = percentiles.of(probability);
                scores.push(GoalScore { goal: served.symbol, probability, percentile });
                if goal.is_none_or(|goal| goal == name) {
                    let model = &model.version;
                    answer.scores.push(Score {
                        site,
                        goal: name,
                        probability,
                        percentile,
                        model,
                        served,
                    });
                    answer.status = Status::Ok;
                }
            });
        }
        let is_asked = |matcher: &&SegmentMatcher| {
            goal.zip(matcher.segment.goal.as_deref()).is_none_or(|(asked, own)| asked == own)
        };
        for segment in self.segments.iter().filter(is_asked) {
            if segment.contains(person.user, timeline, &scores) {
                let probability =
                    segment.qualifying(timeline, &scores).map(|score| score.probability);
                answer.segments.push(Membership { id: &segment.id, site, probability });
            }
        }
    }
}

impl<'a> Answer<'a> {
    pub fn new(user_id: &'a str) -> Self {
        Self {
            user_id,
            status: Status::UnknownUser,
            scores: SmallVec::new(),
            segments: SmallVec::new(),
        }
    }

    pub fn membership(&self, segment: &str) -> Option<&Membership<'a>> {
        self.segments.iter().find(|member| member.id == segment)
    }

    /// The store keeps sites in the order it met them, which must not show.
    fn sorted(mut self) -> Self {
        self.scores.sort_by_key(|score| (score.site, score.goal != DEFAULT_GOAL, score.goal));
        self.segments.sort_by_key(|member| member.id);
        self
    }
}
