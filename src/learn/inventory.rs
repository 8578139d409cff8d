//! Which pages, sections and actions a model may name, and which only echo a conversion.

use std::cmp::Reverse;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::study::Study;
use crate::domain::history::{Conversion, Entry};
use crate::domain::names::{NameTable, Symbol};
use crate::domain::time::{DAY, MINUTE, Millis};
use crate::model::linear::Vocabulary;

/// A path that fewer people saw could hold a personal token.
pub const MIN_PEOPLE: u32 = 10;
/// A page is a thank-you page when this share of its visits come this near to a conversion.
const THANK_YOU_SHARE: f64 = 0.9;
const THANK_YOU_WITHIN: Millis = 5 * MINUTE;

/// Each list is sorted by name, and holds only what at least [`MIN_PEOPLE`] people met.
pub struct Inventory {
    pages: Vec<(String, Tally)>,
    sections: Vec<(String, Tally)>,
    actions: Vec<(String, Tally)>,
}

/// A visit is one person on one UTC day, so that reloading a page does not count against it.
#[derive(Clone, Copy, Default)]
struct Tally {
    events: u32,
    people: u32,
    visits: u32,
    converting_visits: u32,
    last_visit: Option<(u32, u32)>,
    last_visit_converts: bool,
}

impl Tally {
    fn add(&mut self, person: usize, entry: Entry, converts: bool) {
        let visit = (person as u32, (entry.time() / DAY) as u32);
        self.events = self.events.saturating_add(1);
        if self.last_visit != Some(visit) {
            self.people += u32::from(self.last_visit.is_none_or(|last| last.0 != visit.0));
            self.visits += 1;
            (self.last_visit, self.last_visit_converts) = (Some(visit), false);
        }
        if converts && !self.last_visit_converts {
            self.converting_visits += 1;
            self.last_visit_converts = true;
        }
    }

    fn is_thank_you(&self) -> bool {
        f64::from(self.converting_visits) >= THANK_YOU_SHARE * f64::from(self.visits)
    }
}

#[derive(Default)]
struct Section {
    tally: Tally,
    pages: u32,
}

/// The tallies while they are counted.
#[derive(Default)]
struct Count {
    /// Each page with the places of the sections that it could be in.
    pages: HashMap<Symbol, (Tally, SmallVec<[u32; 4]>)>,
    places: HashMap<String, u32>,
    sections: Vec<Section>,
    actions: HashMap<Symbol, Tally>,
}

impl Count {
    fn add_view(&mut self, person: usize, view: Entry, converts: bool, names: &NameTable) {
        let Self { pages, places, sections, .. } = self;
        let (tally, its_sections) = pages.entry(view.symbol()).or_insert_with(|| {
            let place = |section: &str| {
                let place = *places.entry(section.to_owned()).or_insert(sections.len() as u32);
                sections.resize_with(places.len(), Section::default);
                sections[place as usize].pages += 1;
                place
            };
            (
                Tally::default(),
                Vocabulary::sections_of(&names.name(view.symbol())).map(place).collect(),
            )
        });
        tally.add(person, view, converts);
        for &place in its_sections.iter() {
            sections[place as usize].tally.add(person, view, converts);
        }
    }
}

impl Inventory {
    pub fn of(study: &Study<'_>) -> Self {
        let names = study.dataset.names();
        let mut count = Count::default();
        for (index, person) in study.people.iter().enumerate() {
            let events = study.events(person);
            let converts = |entry: &Entry| is_near(entry.time(), &events.conversions);
            for view in events.views.iter() {
                count.add_view(index, *view, converts(view), &names.pages);
            }
            for action in events.actions.iter() {
                count.actions.entry(action.symbol()).or_default().add(
                    index,
                    *action,
                    converts(action),
                );
            }
        }
        let sections =
            count.places.into_iter().map(|(name, place)| (name, &count.sections[place as usize]));
        let sections = sections.filter(|(_, section)| section.pages > 1);
        let pages = count.pages.into_iter().map(|(page, (tally, _))| (page, tally));
        Self {
            pages: common(pages, |page| names.pages.name(page).to_string()),
            sections: common(sections.map(|(name, section)| (name, section.tally)), |name| name),
            actions: common(count.actions.into_iter(), |action| {
                names.actions.name(action).to_string()
            }),
        }
    }

    /// The names that a model may weigh. A page also needs `min_views`.
    pub fn vocabulary(&self, min_views: u32) -> Vocabulary {
        let muted = Vocabulary {
            muted_pages: thank_you(&self.pages),
            muted_sections: thank_you(&self.sections),
            ..Vocabulary::default()
        };
        let is_named =
            |page: &str, tally: &Tally| tally.events >= min_views && !muted.is_muted(page);
        Vocabulary {
            pages: most_met(&self.pages, Vocabulary::MAX_PAGES, is_named),
            sections: most_met(&self.sections, Vocabulary::MAX_SECTIONS, |name, _| {
                !muted.is_muted(name)
            }),
            actions: most_met(&self.actions, Vocabulary::MAX_ACTIONS, |_, tally| {
                !tally.is_thank_you()
            }),
            ..muted
        }
    }

    /// As patterns: a section ends in `*`, and stands for the pages in it.
    pub fn thank_you_pages(&self) -> Vec<String> {
        let sections = thank_you(&self.sections);
        let is_inside =
            |name: &str, section: &String| name != section && name.starts_with(section.as_str());
        let is_outermost =
            |name: &&String| !sections.iter().any(|section| is_inside(name, section));
        let mut patterns: Vec<_> =
            thank_you(&self.pages).iter().filter(is_outermost).cloned().collect();
        patterns.extend(sections.iter().filter(is_outermost).map(|section| format!("{section}*")));
        patterns
    }

    pub fn thank_you_actions(&self) -> Vec<String> {
        thank_you(&self.actions)
    }
}

fn is_near(time: Millis, conversions: &[Conversion]) -> bool {
    let next = conversions.partition_point(|c| c.time() < time - THANK_YOU_WITHIN);
    conversions.get(next).is_some_and(|c| c.time() <= time + THANK_YOU_WITHIN)
}

fn common<K>(
    tallies: impl Iterator<Item = (K, Tally)>,
    name: impl Fn(K) -> String,
) -> Vec<(String, Tally)> {
    let common = tallies.filter(|(_, tally)| tally.people >= MIN_PEOPLE);
    let mut named: Vec<_> = common.map(|(key, tally)| (name(key), tally)).collect();
    named.sort_by(|a, b| a.0.cmp(&b.0));
    named
}

fn thank_you(tallies: &[(String, Tally)]) -> Vec<String> {
    tallies.iter().filter(|(_, tally)| tally.is_thank_you()).map(|(name, _)| name.clone()).collect()
}

fn most_met(
    tallies: &[(String, Tally)],
    most: usize,
    keep: impl Fn(&str, &Tally) -> bool,
) -> Vec<String> {
    let mut kept: Vec<_> = tallies.iter().filter(|(name, tally)| keep(name, tally)).collect();
    kept.sort_by_key(|(_, tally)| Reverse(tally.people));
    let mut names: Vec<_> = kept.into_iter().take(most).map(|(name, _)| name.clone()).collect();
    names.sort();
    names
}
