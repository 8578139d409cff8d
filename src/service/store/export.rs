//! Walking the store: its ids, and the events that would build it again.

use foldhash::HashMap;

use super::links::Links;
use super::record::{Record, Section};
use super::{SiteId, Store, StoredSite};
use crate::domain::event::{Event, What};
use crate::domain::history::{Entry, after, until};
use crate::domain::time::Millis;

impl Store {
    /// The ids known on a site, or on any, in groups. No lock is held between groups.
    pub fn ids(&self, site: Option<SiteId>) -> impl Iterator<Item = Vec<String>> {
        self.ids_where(move |record| {
            record.sites().any(|known| site.is_none_or(|site| site == known))
        })
    }

    /// Like [`Self::ids`], but one id for each person: the one that the others are linked to.
    pub fn users(&self, site: SiteId, at: Millis) -> impl Iterator<Item = Vec<String>> {
        self.ids_where(move |record| {
            record.sites().any(|known| known == site) && Links::At(at).owner(record, site).is_none()
        })
    }

    /// Visits the events that were sent with `id`, and its links as the user.
    pub fn events_of(&self, id: &str, mut visit: impl FnMut(&Event<'_>)) {
        let Some(record) = self.users.read(id, Record::clone) else { return };
        let sites = self.sites.load();
        for site in record.sites().filter_map(|site| sites.get(site.index())) {
            visit_events(&record, site, &mut visit);
        }
    }

    /// The time of the newest page view, action or conversion.
    pub fn newest_event(&self) -> Option<Millis> {
        let mut newest = None;
        let mut note = |record: &Record| {
            newest = record.histories().fold(newest, |newest, (_, it, _)| newest.max(it.newest()));
        };
        self.users.all().for_each(|stripe| self.users.scan(stripe, &mut note));
        newest
    }

    fn ids_where(&self, wanted: impl Fn(&Record) -> bool) -> impl Iterator<Item = Vec<String>> {
        self.users.all().filter_map(move |stripe| {
            let mut ids = Vec::new();
            self.users
                .scan(stripe, |record| ids.extend(wanted(record).then(|| record.id().to_owned())));
            (!ids.is_empty()).then_some(ids)
        })
    }
}

fn visit_events(record: &Record, site: &StoredSite, visit: &mut impl FnMut(&Event<'_>)) {
    let (history, names, user) = (record.history(site.id), &site.names, record.id());
    let mut emit = |time, alias: Option<&str>, what: What<'_>| {
        visit(&Event { site: &site.name, user, time, receipt: None, alias, what });
    };
    for views in history.views.chunk_by(|a, b| a.time() == b.time()) {
        // Topics are kept by time alone. Any pairing with that time's views restores them all.
        let time = views[0].time();
        let topics: &[Entry] = until(after(history.topics, time - 1), time);
        for index in 0..views.len().max(topics.len()) {
            let page = names.pages.name(views[index % views.len()].symbol());
            let topic = topics.get(index).map(|topic| names.topics.name(topic.symbol()));
            emit(time, None, What::View { page: (*page).into(), topic: topic.as_deref() });
        }
    }
    for action in history.actions {
        let name = names.actions.name(action.symbol());
        emit(action.time(), None, What::Action { name: (*name).into() });
    }
    let orders =
        record.notes(site.id, Section::Orders).map(|order| (order.first as u64, order.text()));
    let orders: HashMap<_, _> = orders.collect();
    for conversion in history.conversions {
        let (goal, order) = (names.goals.name(conversion.goal()), orders.get(&conversion.order));
        emit(conversion.time(), None, What::Conversion { goal: &goal, order: order.copied() });
    }
    for link in record.notes(site.id, Section::Aliases) {
        emit(link.first, Some(link.text()), What::Link);
        if link.last != link.first {
            emit(link.last, Some(link.text()), What::Link);
        }
    }
}
