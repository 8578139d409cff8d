//! The keys, sites, segments and models in force, bound to the store's names.
//!
//! A reload builds a whole new catalog and swaps it in, so a request never sees half of one.

use std::sync::Arc;

use super::access::Access;
use super::store::{SiteId, Store};
use crate::config::Config;
use crate::domain::names::Symbol;
use crate::domain::pattern::BadPattern;
use crate::domain::segment::SegmentMatcher;
use crate::domain::site::Site;
use crate::domain::timeline::TimelineReader;
use crate::model::{Goal, Model, Scorer};
use crate::storage::models::Serving;

pub struct Catalog {
    pub config: Arc<Config>,
    pub access: Access,
    /// In the order of their names.
    pub sites: Vec<ServedSite>,
    /// From a site's place in the store to its place in `sites`.
    places: Vec<Option<usize>>,
}

pub struct ServedSite {
    pub id: SiteId,
    pub reader: TimelineReader,
    pub models: Vec<ServedModel>,
    pub segments: Vec<SegmentMatcher>,
    /// Whether a model takes too long to run on a request thread.
    pub is_slow: bool,
}

pub struct ServedModel {
    pub scorer: Scorer,
    /// By the model's own goals: present for those that it answers for.
    pub goals: Vec<Option<ServedGoal>>,
}

pub struct ServedGoal {
    pub symbol: Symbol,
    /// Bound on first use, and so never offline.
    pub scores: std::sync::OnceLock<prometheus::Histogram>,
}

impl Catalog {
    /// Models of sites that are not configured are left out.
    pub fn new(config: Arc<Config>, store: &Store, models: &[Serving]) -> Result<Self, BadPattern> {
        let sites = config.sites.iter().map(|site| ServedSite::new(site, store, models));
        let sites = sites.collect::<Result<Vec<_>, _>>()?;
        let mut places =
            vec![None; sites.iter().map(|site| site.id.index() + 1).max().unwrap_or(0)];
        for (place, site) in sites.iter().enumerate() {
            places[site.id.index()] = Some(place);
        }
        Ok(Self { access: Access::new(&config), config, sites, places })
    }

    pub fn site(&self, name: &str) -> Option<&ServedSite> {
        let place = self.sites.binary_search_by(|site| site.name().cmp(name)).ok()?;
        Some(&self.sites[place])
    }

    pub fn site_by_id(&self, id: SiteId) -> Option<&ServedSite> {
        Some(&self.sites[(*self.places.get(id.index())?)?])
    }

    /// By its id, `site:name`.
    pub fn segment(&self, id: &str) -> Option<(&ServedSite, &SegmentMatcher)> {
        let site = self.site(id.split_once(':')?.0)?;
        Some((site, site.segments.iter().find(|segment| segment.id == id)?))
    }
}

impl ServedSite {
    fn new(site: &Arc<Site>, store: &Store, models: &[Serving]) -> Result<Self, BadPattern> {
        let stored = store.site(&site.name);
        let names = &stored.names;
        let mut conversion_urls = site.settings.conversion_urls.clone();
        let mut served = Vec::new();
        for Serving { model, goals } in
            models.iter().filter(|serving| serving.model.site == site.name)
        {
            conversion_urls = conversion_urls.union(&model.settings.conversion_urls)?;
            let serve = |(index, goal): (usize, &Goal)| {
                let symbol = names.goals.pin(&goal.name).filter(|_| goals.contains(&index))?;
                Some(ServedGoal { symbol, scores: Default::default() })
            };
            let goals = model.goals.iter().enumerate().map(serve).collect();
            served.push(ServedModel { scorer: Scorer::new(model.clone(), names.clone()), goals });
        }
        let segments = site.settings.segments.iter();
        Ok(Self {
            id: stored.id,
            reader: TimelineReader::new(site.clone(), names.clone(), conversion_urls),
            is_slow: served.iter().any(|model| model.scorer.is_slow()),
            models: served,
            segments: segments
                .map(|(name, rule)| SegmentMatcher::new(site, name, rule, names))
                .collect(),
        })
    }

    pub fn name(&self) -> &str {
        &self.reader.site.name
    }

    /// Each goal that has a model, with that model.
    pub fn goals(&self) -> impl Iterator<Item = (&Model, &Goal)> {
        self.models.iter().flat_map(|served| {
            let model: &Model = served.scorer.model();
            let goals =
                model.goals.iter().zip(&served.goals).filter(|(_, served)| served.is_some());
            goals.map(move |(goal, _)| (model, goal))
        })
    }
}
