//! Which ids are one person.
//!
//! Both ids note a link. An id follows the earliest of its links as an anonymous id, unless it
//! already had an anonymous id of its own by then: that makes it a known user, and two known users
//! never merge. Along a chain of links each is therefore older than the last, so there is no cycle.

use std::collections::BinaryHeap;

use smallvec::SmallVec;

use super::notes::Note;
use super::record::{Record, Section};
use super::{Applied, SiteId, Store};
use crate::domain::history::History;
use crate::domain::limits::{LINKED_IDS_READ, LINKS_PER_ID, LONG_RETENTION_MILLIS};
use crate::domain::time::Millis;

/// Bounds the work of finding the user at the top of a chain of links.
const CHAIN_LINKS: usize = 16;

/// One person on one site.
pub struct Identity<'a> {
    pub site: SiteId,
    /// The id that the others are linked to.
    pub user: &'a str,
    pub histories: &'a [History<'a>],
}

/// Which links count.
#[derive(Clone, Copy)]
pub(super) enum Links {
    At(Millis),
    All,
}

impl Links {
    fn of(self, record: &Record, site: SiteId, section: Section) -> impl Iterator<Item = Note<'_>> {
        record.notes(site, section).filter(move |link| match self {
            Self::At(at) => link.first <= at && link.last > at - LONG_RETENTION_MILLIS,
            Self::All => true,
        })
    }

    /// When the link was last made, as far as is known: only its first and last times are kept.
    fn latest(self, link: &Note<'_>) -> Millis {
        match self {
            Self::At(at) if link.last > at => link.first,
            _ => link.last,
        }
    }

    /// The id that this record's id is an alias of.
    pub(super) fn owner(self, record: &Record, site: SiteId) -> Option<&str> {
        let link =
            self.of(record, site, Section::Owners).min_by_key(|link| (link.first, link.text))?;
        let is_known_user =
            self.of(record, site, Section::Aliases).any(|own| own.first <= link.first);
        (!is_known_user).then(|| link.text())
    }
}

/// A copy of one id's record, and when the id joined its person.
pub(super) struct Member {
    pub linked_at: Millis,
    pub record: Record,
}

impl Store {
    /// Visits the person that `id` belongs to at `at`, on each wanted site that knows the id.
    /// `visit` may run under a lock, so it must be brief; otherwise see [`Self::visit_copy`].
    pub fn visit(
        &self,
        id: &str,
        at: Millis,
        wanted: impl Fn(SiteId) -> bool,
        mut visit: impl FnMut(Identity<'_>),
    ) {
        let mut linked_sites = SmallVec::<[SiteId; 4]>::new();
        self.users.read(id, |record| {
            for (site, history, linked) in record.histories().filter(|&(site, ..)| wanted(site)) {
                if linked {
                    linked_sites.push(site);
                } else {
                    visit(Identity { site, user: id, histories: &[history] });
                }
            }
        });
        linked_sites.into_iter().for_each(|site| self.visit_site(id, site, at, &mut visit));
    }

    /// [`Self::visit`] with no lock held.
    pub fn visit_copy(
        &self,
        id: &str,
        at: Millis,
        wanted: impl Fn(SiteId) -> bool,
        mut visit: impl FnMut(Identity<'_>),
    ) {
        let sites = self.users.read(id, |record| record.sites().collect::<Vec<_>>());
        for site in sites.into_iter().flatten().filter(|&site| wanted(site)) {
            self.visit_site(id, site, at, &mut visit);
        }
    }

    /// Yields the items unchanged, having fetched their users into the cache in groups.
    pub fn prefetching<'a, T>(
        &'a self,
        items: &'a [T],
        id_of: impl Fn(&'a T) -> &'a str + 'a,
    ) -> impl Iterator<Item = &'a T> {
        self.users.prefetching(items, id_of).map(|(item, _)| item)
    }

    fn visit_site(&self, id: &str, site: SiteId, at: Millis, visit: &mut impl FnMut(Identity<'_>)) {
        let members = self.members(id, site, Links::At(at), LINKED_IDS_READ);
        let histories: Vec<_> = members.iter().map(|member| member.record.history(site)).collect();
        if let Some(user) = members.first() {
            visit(Identity { site, user: user.record.id(), histories: &histories });
        }
    }

    pub(super) fn members(&self, id: &str, site: SiteId, links: Links, most: usize) -> Vec<Member> {
        members(|id| self.users.read(id, Record::clone), id, site, links, most)
    }

    pub(super) fn link(
        &self,
        site: SiteId,
        user: &str,
        alias: &str,
        time: Millis,
        holds: impl Fn(&str) -> bool,
    ) -> Applied {
        if self.tombstones.cover(site, alias, time, None) {
            return Applied::Erased;
        }
        let note = |id: &str, section, other: &str| {
            holds(id) && self.users.edit(id, |record| note_link(record, site, section, other, time))
        };
        Applied::new_if(note(user, Section::Aliases, alias) | note(alias, Section::Owners, user))
    }
}

/// The user that `id` belongs to, then up to `most` of their aliases, newest link first.
pub(super) fn members(
    mut copy: impl FnMut(&str) -> Option<Record>,
    id: &str,
    site: SiteId,
    links: Links,
    most: usize,
) -> Vec<Member> {
    let Some(mut user) = copy(id) else { return Vec::new() };
    for _ in 0..CHAIN_LINKS {
        let Some(owner) = links.owner(&user, site).and_then(&mut copy) else { break };
        user = owner;
    }
    let mut members = vec![Member { linked_at: Millis::MIN, record: user }];
    let mut candidates = BinaryHeap::new();
    while members.len() <= most {
        let newest = members.len() - 1;
        let aliases = links.of(&members[newest].record, site, Section::Aliases);
        candidates.extend(
            aliases.map(|link| (links.latest(&link), link.text().to_owned(), link.first, newest)),
        );
        let next =
            std::iter::from_fn(|| candidates.pop()).find_map(|(_, alias, linked_at, owner)| {
                let owner = Some(members[owner].record.id());
                let record = copy(&alias).filter(|record| links.owner(record, site) == owner)?;
                // Links that the cap has thinned out need not be in order any more.
                (alias != members[0].record.id()).then_some(Member { linked_at, record })
            });
        let Some(next) = next else { break };
        members.push(next);
    }
    members
}

/// Returns whether the link's first or last time changed.
fn note_link(
    record: &mut Record,
    site: SiteId,
    section: Section,
    other: &str,
    time: Millis,
) -> bool {
    let text = other.as_bytes();
    let known = record.notes(site, section).find(|link| link.text == text);
    let (first, last) =
        known.map_or((time, time), |link| (link.first.min(time), link.last.max(time)));
    let link = Note { first, last, text };
    if known == Some(link) {
        return false;
    }
    record.put_note(site, section, link);
    if record.notes(site, section).count() > LINKS_PER_ID {
        // Reading wants the newest aliases and the earliest owner.
        let links = record.notes(site, section);
        let spare = match section {
            Section::Aliases => links.min_by_key(|link| (link.last, link.text)),
            _ => links.max_by_key(|link| (link.first, link.text)),
        };
        let spare = spare.map(|link| link.text.to_vec()).unwrap_or_default();
        record.edit_notes(site, section, |link| (link.text != spare).then_some(link));
    }
    true
}
