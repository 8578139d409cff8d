//! What the events of some files come to: who, when, and under which names.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::io::{self, Write};

use foldhash::HashSet;
use foldhash::fast::FixedState;

use crate::domain::admit::{Arrival, action_name, admit};
use crate::domain::event::{Event, RawEvent, Rejection, What};
use crate::domain::site::Sites;
use crate::domain::time::{DAY, Millis, format_time};
use crate::input::files::Counted;

/// An event column that holds ids by mistake must not fill the memory, or the screen.
const NAMES_KEPT: usize = 10_000;
const NAMES_SHOWN: usize = 50;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Meaning {
    View,
    ConversionUrl,
    IgnoredUrl,
    Conversion(String),
    Action,
    Link,
}

pub struct Contents<'a> {
    sites: &'a Sites,
    names: BTreeMap<String, BTreeMap<Meaning, u64>>,
    by_site: BTreeMap<&'a str, u64>,
    ids: HashSet<u64>,
    days: HashSet<Millis>,
    span: Option<(Millis, Millis)>,
}

impl<'a> Contents<'a> {
    pub fn new(sites: &'a Sites) -> Self {
        let by_site = sites.iter().map(|site| (site.name.as_str(), 0)).collect();
        let (ids, days) = Default::default();
        Self { sites, names: BTreeMap::new(), by_site, ids, days, span: None }
    }

    pub fn add(&mut self, raw: &RawEvent<'_>) -> Result<(), Rejection> {
        // A cookie-sync table gets its time when it is pushed, so any will do to check it.
        let stamped = raw.time.is_none().then(|| RawEvent { time: Some(0), ..raw.clone() });
        let event = admit(stamped.as_ref().unwrap_or(raw), self.sites, Arrival::default())?;
        if let Some(time) = raw.time {
            let (first, last) = self.span.unwrap_or((time, time));
            self.span = Some((first.min(time), last.max(time)));
            self.days.insert(time / DAY);
        }
        self.ids.insert(FixedState::default().hash_one(event.user));
        if let Some(count) = self.by_site.get_mut(event.site) {
            *count += 1;
        }
        let (name, meaning) = (raw.event.as_deref().map(action_name), self.meaning(&event));
        let name = name.as_deref().unwrap_or_default();
        if let Some(meanings) = self.names.get_mut(name) {
            *meanings.entry(meaning).or_default() += 1;
        } else if self.names.len() < NAMES_KEPT {
            self.names.insert(name.to_owned(), [(meaning, 1)].into());
        }
        Ok(())
    }

    fn meaning(&self, event: &Event<'_>) -> Meaning {
        match (&event.what, self.sites.get(event.site).map(|site| &site.settings)) {
            (What::View { page, .. }, Some(site)) if site.ignore_urls.matches(page) => {
                Meaning::IgnoredUrl
            }
            (What::View { page, .. }, Some(site)) if site.conversion_urls.matches(page) => {
                Meaning::ConversionUrl
            }
            (What::View { .. }, _) => Meaning::View,
            (What::Conversion { goal, .. }, _) => Meaning::Conversion((*goal).to_owned()),
            (What::Action { .. }, _) => Meaning::Action,
            (What::Link | What::Erasure, _) => Meaning::Link,
        }
    }

    pub fn print(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "  users: {}", self.ids.len())?;
        if let Some((first, last)) = self.span {
            writeln!(out, "  from {} to {}", format_time(first), format_time(last))?;
            let days = (last / DAY - first / DAY + 1).unsigned_abs();
            let empty = days - self.days.len() as u64;
            if empty > 0 {
                writeln!(out, "  no events on {empty} of those {days} days (UTC)")?;
            }
        }
        for (site, &events) in self.by_site.iter().filter(|_| self.by_site.len() > 1) {
            writeln!(out, "  site {site}: {}", Counted(events, "event"))?;
        }
        self.print_names(out)
    }

    fn print_names(&self, out: &mut impl Write) -> io::Result<()> {
        let mut lines = Vec::new();
        for (name, meanings) in &self.names {
            lines.extend(meanings.iter().map(|(meaning, &count)| (count, name, meaning)));
        }
        lines.sort_by_key(|&(count, ..)| std::cmp::Reverse(count));
        for &(count, name, meaning) in lines.iter().take(NAMES_SHOWN) {
            let name = if name.is_empty() { "(no name)".into() } else { printable(name) };
            writeln!(out, "  {count:>9} {name:<24} {}", meaning.describe())?;
        }
        if lines.len() > NAMES_SHOWN {
            writeln!(out, "  and rarer names")?;
        }
        let any = |wanted: fn(&Meaning) -> bool| lines.iter().any(|(.., meaning)| wanted(meaning));
        if any(|meaning| *meaning == Meaning::View)
            && !any(|meaning| matches!(meaning, Meaning::Conversion(_) | Meaning::ConversionUrl))
        {
            writeln!(out, "  no conversions: set the site's conversion_events or conversion_urls")?;
        }
        Ok(())
    }
}

impl Meaning {
    fn describe(&self) -> String {
        match self {
            Self::View => "page view".into(),
            Self::ConversionUrl => "conversion, by conversion_urls".into(),
            Self::IgnoredUrl => "ignored, by ignore_urls".into(),
            Self::Conversion(goal) => format!("conversion, for the goal {}", printable(goal)),
            Self::Action => "action".into(),
            Self::Link => "link".into(),
        }
    }
}

/// A log's text must not steer the terminal.
fn printable(text: &str) -> String {
    text.escape_debug().to_string()
}
