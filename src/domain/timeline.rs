//! What is known about one person on one site at one moment.
//!
//! Expiry, links, `conversion_urls` and `ignore_urls` all apply here, when reading. Serving,
//! offline scoring and training share this code, so they cannot drift apart.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::history::{Conversion, Entry, History, after, until};
use super::limits::LONG_RETENTION_MILLIS;
use super::memo::Memo;
use super::names::{NameTable, Names, Symbol};
use super::pattern::Patterns;
use super::site::Site;
use super::time::{DAY, LATEST, Millis};

/// Each list is sorted by time and then by name, and holds nothing later than `at`.
#[derive(Clone, Debug, Default)]
pub struct Timeline<'a> {
    pub at: Millis,
    pub views: Cow<'a, [Entry]>,
    pub actions: Cow<'a, [Entry]>,
    /// The topics that views came with, each at its view's time.
    pub topics: Cow<'a, [Entry]>,
    /// Of every goal.
    pub conversions: Cow<'a, [Conversion]>,
}

impl Timeline<'_> {
    pub fn last_view(&self) -> Option<Millis> {
        self.views.last().map(|view| view.time())
    }

    pub fn is_active(&self, site: &Site) -> bool {
        self.last_view().is_some_and(|time| time > self.at - site.settings.active.0)
    }

    /// The times of one goal's conversions, oldest first.
    pub fn conversions_of(&self, goal: Symbol) -> impl DoubleEndedIterator<Item = Millis> + Clone {
        self.conversions.iter().filter(move |c| c.goal() == goal).map(|c| c.time())
    }
}

const VIEW: u32 = 0;
const IGNORED: u32 = 1;
const CONVERTS: u32 = 2;

/// Turns one site's histories into timelines.
pub struct TimelineReader {
    pub site: Arc<Site>,
    pub names: Arc<Names>,
    conversion_urls: Patterns,
    /// Absent when the site has no patterns, and every view is a view.
    roles: Option<Memo>,
}

impl TimelineReader {
    /// `conversion_urls` are the site's own, with any that its models were trained with.
    pub fn new(site: Arc<Site>, names: Arc<Names>, conversion_urls: Patterns) -> Self {
        let has_patterns = !conversion_urls.is_empty() || !site.settings.ignore_urls.is_empty();
        let roles = has_patterns.then(|| Memo::new(&names.pages));
        Self { site, names, conversion_urls, roles }
    }

    pub fn conversion_urls(&self) -> &Patterns {
        &self.conversion_urls
    }

    /// Whether a view of this page is a conversion.
    pub fn converts(&self, page: Symbol) -> bool {
        self.role(page) == CONVERTS
    }

    /// Unites the histories of one person's ids, as they stood at `at`.
    pub fn read<'a>(&self, histories: &[History<'a>], at: Millis) -> Timeline<'a> {
        self.between(histories, at - self.site.settings.retention.0, at - LONG_RETENTION_MILLIS, at)
    }

    /// Everything in the histories, however old.
    pub fn read_whole<'a>(&self, histories: &[History<'a>]) -> Timeline<'a> {
        self.between(histories, -1, -1, LATEST)
    }

    fn between<'a>(
        &self,
        histories: &[History<'a>],
        views_after: Millis,
        conversions_after: Millis,
        at: Millis,
    ) -> Timeline<'a> {
        let Names { pages, actions, topics, .. } = &*self.names;
        let recent = |entries| after(until(entries, at), views_after);
        let mut conversions = self.united_conversions(histories, conversions_after, at);
        let views = if self.roles.is_some() {
            let oldest = views_after.min(conversions_after);
            let views = united(histories, pages, |history| after(until(history.views, at), oldest));
            self.apply_patterns(views, views_after, conversions_after, &mut conversions)
        } else {
            united(histories, pages, |history| recent(history.views))
        };
        let mut topics = united(histories, topics, |history| recent(history.topics));
        if self.roles.is_some() && !topics.is_empty() {
            let has_view = |time| views.binary_search_by_key(&time, |view| view.time()).is_ok();
            topics.to_mut().retain(|topic| has_view(topic.time()));
        }
        let actions = united(histories, actions, |history| recent(history.actions));
        Timeline { at, views, actions, topics, conversions }
    }

    fn united_conversions<'a>(
        &self,
        histories: &[History<'a>],
        after: Millis,
        at: Millis,
    ) -> Cow<'a, [Conversion]> {
        let within = |history: &History<'a>| {
            let all = history.conversions;
            let end = all.partition_point(|c| c.time() <= at);
            &all[all[..end].partition_point(|c| c.time() <= after)..end]
        };
        if let [only] = histories {
            return within(only).into();
        }
        let mut all: Vec<_> = histories.iter().flat_map(within).copied().collect();
        self.sort_conversions(&mut all);
        all.dedup();
        let mut orders = HashSet::default();
        all.retain(|c| c.order == Conversion::NO_ORDER || orders.insert((c.goal(), c.order)));
        all.into()
    }

    /// Returns the views that count as views, and adds the conversions that the others stand for.
    fn apply_patterns<'a>(
        &self,
        views: Cow<'a, [Entry]>,
        views_after: Millis,
        conversions_after: Millis,
        conversions: &mut Cow<'a, [Conversion]>,
    ) -> Cow<'a, [Entry]> {
        let counts = |view: &Entry| view.time() > views_after && self.role(view.symbol()) == VIEW;
        if views.iter().all(counts) {
            return views;
        }
        let gap = self.site.settings.session_gap.0;
        let sent_near = |time: Millis| {
            let near = &conversions[conversions.partition_point(|c| c.time() < time - gap)..];
            near.iter()
                .take_while(|c| c.time() <= time + gap)
                .any(|c| c.goal() == Symbol::DEFAULT_GOAL)
        };
        let (mut last_seen, mut added) = (HashMap::default(), Vec::new());
        for view in views.iter().filter(|view| self.converts(view.symbol())) {
            let time = view.time();
            let reopened =
                last_seen.insert(view.symbol(), time).is_some_and(|last| time - last <= DAY);
            if time > conversions_after && !reopened && !sent_near(time) {
                let entry = Entry::new(time, Symbol::DEFAULT_GOAL);
                added.push(Conversion { entry, order: Conversion::NO_ORDER });
            }
        }
        if !added.is_empty() {
            added.dedup();
            conversions.to_mut().append(&mut added);
            self.sort_conversions(conversions.to_mut());
        }
        views.iter().copied().filter(counts).collect()
    }

    fn sort_conversions(&self, conversions: &mut [Conversion]) {
        conversions
            .sort_by(|a, b| order(&self.names.goals, a.entry, b.entry).then(a.order.cmp(&b.order)));
    }

    fn role(&self, page: Symbol) -> u32 {
        let of_name = |name: &str| {
            if self.site.settings.ignore_urls.matches(name) {
                IGNORED
            } else if self.conversion_urls.matches(name) {
                CONVERTS
            } else {
                VIEW
            }
        };
        self.roles.as_ref().map_or(VIEW, |roles| roles.get(page, of_name))
    }
}

/// The order of a history: by time, then by name.
pub fn order(names: &NameTable, a: Entry, b: Entry) -> std::cmp::Ordering {
    a.time().cmp(&b.time()).then_with(|| names.compare(a.symbol(), b.symbol()))
}

/// Borrows unless more than one history has entries.
fn united<'a>(
    histories: &[History<'a>],
    names: &NameTable,
    list: impl Fn(&History<'a>) -> &'a [Entry],
) -> Cow<'a, [Entry]> {
    let mut lists = histories.iter().map(list).filter(|entries| !entries.is_empty());
    let mut all = Cow::Borrowed(lists.next().unwrap_or_default());
    lists.for_each(|entries| all.to_mut().extend_from_slice(entries));
    if let Cow::Owned(all) = &mut all {
        all.sort_by(|&a, &b| order(names, a, b));
        all.dedup();
    }
    all
}
