//! Everything about one user, for a person to read: features, score and reasons, and sessions.

use std::collections::BTreeMap;

use serde::Serialize;
use utoipa::ToSchema;

use super::access::Caller;
use super::catalog::{Catalog, ServedSite};
use super::scoring::{Answer, Status};
use super::store::{Identity, Store};
use crate::domain::features::{Features, Window, sessions};
use crate::domain::history::Entry;
use crate::domain::names::{NameTable, Symbol};
use crate::domain::site::{DEFAULT_GOAL, DEFAULT_LOOKBACK};
use crate::domain::time::{Millis, days, format_time};
use crate::domain::timeline::Timeline;
use crate::model::{Explanation, Scorer};

const SESSIONS_SHOWN: usize = 20;
const EVENTS_SHOWN: usize = 50;

#[derive(Serialize, ToSchema)]
pub struct User {
    pub user_id: String,
    /// One for each site and goal.
    pub profiles: Vec<Profile>,
    pub sites: Vec<Activity>,
}

#[derive(Serialize, ToSchema)]
pub struct Profile {
    pub site: String,
    pub goal: String,
    pub lookback_days: f64,
    pub features: Features,
    /// Null for an inactive user, and for a goal with no model.
    pub score: Option<ExplainedScore>,
}

#[derive(Serialize, ToSchema)]
pub struct ExplainedScore {
    pub probability: f64,
    pub percentile: f64,
    pub model: String,
    #[serde(flatten)]
    pub explanation: Explanation,
}

/// What the person did on one site.
#[derive(Serialize, ToSchema)]
pub struct Activity {
    pub site: String,
    /// The id that the person's other ids are linked to.
    pub person: String,
    pub active: bool,
    pub segments: Vec<String>,
    /// The newest 20, newest first.
    pub sessions: Vec<Session>,
    /// The newest 50, oldest first; `name` is the action.
    pub actions: Vec<Moment>,
    /// The newest 50, oldest first; `name` is the goal.
    pub conversions: Vec<Moment>,
}

#[derive(Serialize, ToSchema)]
pub struct Session {
    pub start: String,
    pub end: String,
    pub page_views: usize,
    /// The last 50; `name` is the page.
    pub views: Vec<Moment>,
}

#[derive(Serialize, ToSchema)]
pub struct Moment {
    pub time: String,
    pub name: String,
}

impl Catalog {
    /// `None` for an unknown user. Runs slow models too.
    pub fn user(&self, store: &Store, id: &str, at: Millis, caller: &Caller) -> Option<User> {
        let mut user = User { user_id: id.to_owned(), profiles: Vec::new(), sites: Vec::new() };
        let reached = |id| self.site_by_id(id).filter(|site| caller.reaches(site.name()));
        let describe = |person: Identity<'_>| {
            let Some(site) = reached(person.site) else { return };
            let (timeline, mut answer) = (site.reader.read(person.histories, at), Answer::new(id));
            site.answer(&person, &timeline, None, &mut answer);
            if answer.status != Status::UnknownUser {
                user.profiles.extend(profiles(site, &timeline, &answer));
                user.sites.push(activity(site, &person, &timeline, &answer));
            }
        };
        store.visit_copy(id, at, |id| reached(id).is_some(), describe);
        user.profiles.sort_by(|a, b| a.order().cmp(&b.order()));
        user.sites.sort_by(|a, b| a.site.cmp(&b.site));
        (!user.sites.is_empty()).then_some(user)
    }
}

impl Profile {
    /// As in an answer's scores.
    fn order(&self) -> (&str, bool, &str) {
        (&self.site, self.goal != DEFAULT_GOAL, &self.goal)
    }
}

/// For each goal that has a model or that the person converted on; failing that, the default one.
fn profiles(site: &ServedSite, timeline: &Timeline<'_>, answer: &Answer<'_>) -> Vec<Profile> {
    let mut goals: BTreeMap<Symbol, Option<(&Scorer, usize)>> =
        timeline.conversions.iter().map(|conversion| (conversion.goal(), None)).collect();
    if site.models.is_empty() {
        goals.insert(Symbol::DEFAULT_GOAL, None);
    }
    for model in &site.models {
        for (index, goal) in model.goals.iter().enumerate() {
            goals.extend(goal.as_ref().map(|goal| (goal.symbol, Some((&model.scorer, index)))));
        }
    }
    let (names, settings) = (&site.reader.names, &site.reader.site.settings);
    let profile = |(symbol, model): (Symbol, Option<(&Scorer, usize)>)| {
        let trained = model.map(|(scorer, _)| scorer.model().lookback());
        let lookback = trained.or(settings.lookback).unwrap_or(DEFAULT_LOOKBACK).0;
        let score = answer.scores.iter().find(|score| score.served.symbol == symbol);
        Profile {
            site: site.name().to_owned(),
            goal: names.goals.name(symbol).to_string(),
            lookback_days: days(lookback),
            features: Window::new(timeline, symbol, lookback)
                .features(names, settings.session_gap.0),
            score: score.zip(model).map(|(score, (scorer, index))| ExplainedScore {
                probability: score.probability,
                percentile: score.percentile,
                model: score.model.to_owned(),
                explanation: scorer.explain(timeline, index),
            }),
        }
    };
    goals.into_iter().map(profile).collect()
}

fn activity(
    site: &ServedSite,
    person: &Identity<'_>,
    timeline: &Timeline<'_>,
    answer: &Answer<'_>,
) -> Activity {
    let names = &site.reader.names;
    let newest = |entries: &[Entry], table: &NameTable| -> Vec<Moment> {
        let moment = |entry: &Entry| Moment {
            time: format_time(entry.time()),
            name: table.name(entry.symbol()).to_string(),
        };
        entries[entries.len().saturating_sub(EVENTS_SHOWN)..].iter().map(moment).collect()
    };
    let session = |views: &[Entry]| Session {
        start: format_time(views[0].time()),
        end: format_time(views[views.len() - 1].time()),
        page_views: views.len(),
        views: newest(views, &names.pages),
    };
    let sessions = sessions(&timeline.views, site.reader.site.settings.session_gap.0);
    let conversions: Vec<_> =
        timeline.conversions.iter().map(|conversion| conversion.entry).collect();
    Activity {
        site: site.name().to_owned(),
        person: person.user.to_owned(),
        active: answer.status.is_active(),
        segments: answer.segments.iter().map(|member| member.id.to_owned()).collect(),
        sessions: sessions.rev().take(SESSIONS_SHOWN).map(session).collect(),
        actions: newest(&timeline.actions, &names.actions),
        conversions: newest(&conversions, &names.goals),
    }
}
