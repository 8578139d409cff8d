//! How many people each segment holds, and how many converted beside what the models expected.

use serde::Serialize;
use utoipa::ToSchema;

use super::Service;
use super::access::Caller;
use super::catalog::{ServedModel, ServedSite};
use super::cluster::Unavailable;
use super::scoring::Answer;
use super::store::Identity;
use crate::domain::time::{Millis, format_time};
use crate::domain::timeline::Timeline;
use crate::threads::give_way;

/// The ids that a census reads before it settles for an estimate.
pub(super) const IDS_READ: usize = 100_000;
/// A slow model's score counts as reading this many more.
const SLOW_MODEL_COST: usize = 20;

#[derive(Serialize, ToSchema)]
pub struct Census {
    /// The share of the store that was read. Below 1, each count is an estimate.
    pub share_read: f64,
    pub sites: Vec<SiteSize>,
}

#[derive(Clone, Serialize, ToSchema)]
pub struct SiteSize {
    pub site: String,
    /// People, however many ids each has.
    pub active_users: usize,
    pub segments: Vec<SegmentSize>,
    /// One for each goal that has a model.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub forecasts: Vec<Forecast>,
}

/// What the serving model says of the people who were active one horizon ago, beside what they did.
#[derive(Clone, Serialize, ToSchema)]
pub struct Forecast {
    pub goal: String,
    /// One horizon ago.
    pub at: String,
    /// The sum of their probabilities at that time.
    pub predicted: f64,
    /// Those of them who have converted since.
    pub observed: f64,
}

#[derive(Clone, Serialize, ToSchema)]
pub struct SegmentSize {
    pub id: String,
    pub members: usize,
}

impl Service {
    /// Runs every model on about `budget` ids, so it is not for request threads. A node of a
    /// sharded cluster takes its own shard as the sample.
    pub fn census(&self, caller: &Caller, budget: usize) -> Result<Census, Unavailable> {
        let (catalog, at, share_held) =
            (self.catalog.load_full(), self.clock.now(), self.share_held()?);
        let reached = |id| catalog.site_by_id(id).filter(|site| caller.reaches(site.name()));
        let sites = catalog.sites.iter().filter(|site| caller.reaches(site.name()));
        let mut sizes: Vec<_> = sites.map(|site| SiteSize::empty(site, at)).collect();
        let (mut read, mut slow_scores) = (0, 0);
        // The store groups ids by a secret hash, so its first groups are a fair sample.
        let mut groups = self.store.ids(None);
        while read + SLOW_MODEL_COST * slow_scores < budget
            && let Some(ids) = groups.next()
        {
            read += ids.len();
            let store = self.store_for_own(&ids, at)?;
            for id in &ids {
                give_way();
                let count = |person: Identity<'_>| {
                    if let Some(site) = reached(person.site).filter(|_| person.user == id)
                        && let Ok(place) = sizes.binary_search_by(|it| (*it.site).cmp(site.name()))
                    {
                        slow_scores += sizes[place].add(site, &person, at);
                    }
                };
                store.visit_copy(id, at, |site| reached(site).is_some(), count);
            }
        }
        let held = if groups.next().is_some() { self.store.held().users } else { read };
        let share_read = share_held * if read < held { read as f64 / held as f64 } else { 1.0 };
        sizes.iter_mut().for_each(|size| size.scale(share_read));
        Ok(Census { share_read, sites: sizes })
    }
}

impl SiteSize {
    fn empty(site: &ServedSite, now: Millis) -> Self {
        let segments = site.segments.iter().map(|it| SegmentSize { id: it.id.clone(), members: 0 });
        let forecasts = site.goals().map(|(model, goal)| Forecast {
            goal: goal.name.clone(),
            at: format_time(now - model.settings.horizon.0),
            predicted: 0.0,
            observed: 0.0,
        });
        let (segments, forecasts) = (segments.collect(), forecasts.collect());
        Self { site: site.name().to_owned(), active_users: 0, segments, forecasts }
    }

    /// Counts the person, and returns how many scores by slow models that took.
    fn add(&mut self, site: &ServedSite, person: &Identity<'_>, at: Millis) -> usize {
        let (now, mut answer) = (site.reader.read(person.histories, at), Answer::new(person.user));
        site.answer(person, &now, None, &mut answer);
        let is_active = answer.status.is_active();
        if is_active {
            self.active_users += 1;
            for segment in &mut self.segments {
                segment.members += usize::from(answer.membership(&segment.id).is_some());
            }
        }
        let mut slow_scores = 0;
        for served in &site.models {
            let horizon = served.scorer.model().settings.horizon.0;
            let then = site.reader.read(person.histories, at - horizon);
            let was_active = then.is_active(&site.reader.site);
            if was_active {
                self.add_forecasts(served, &then, &now);
            }
            if served.scorer.is_slow() {
                slow_scores += usize::from(is_active) + usize::from(was_active);
            }
        }
        slow_scores
    }

    fn add_forecasts(&mut self, served: &ServedModel, then: &Timeline<'_>, now: &Timeline<'_>) {
        served.scorer.probabilities(then, |index, probability| {
            let name = &served.scorer.model().goals[index].name;
            let forecast = self.forecasts.iter_mut().find(|it| it.goal == *name);
            if let Some((forecast, goal)) = forecast.zip(served.goals[index].as_ref()) {
                let converted = now.conversions_of(goal.symbol).next_back() > Some(then.at);
                forecast.predicted += probability;
                forecast.observed += f64::from(converted);
            }
        });
    }

    fn scale(&mut self, share_read: f64) {
        for forecast in &mut self.forecasts {
            forecast.predicted /= share_read;
            forecast.observed /= share_read;
        }
        let members = self.segments.iter_mut().map(|segment| &mut segment.members);
        for count in members.chain([&mut self.active_users]) {
            *count = (*count as f64 / share_read).round() as usize;
        }
    }
}
