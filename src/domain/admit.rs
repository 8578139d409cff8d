//! The one place that decides whether an event is valid, and what it means.

use std::borrow::Cow;

use super::event::{Event, RawEvent, Reason, Rejection, What, excerpt};
use super::page::page_of;
use super::site::{DEFAULT_GOAL, Site, Sites};
use super::time::{LATEST, Millis, Span, format_time};
use super::{limits, stable_hash};

pub const VIEW_NAMES: [&str; 3] = ["pageview", "page_view", "page"];
pub const CONVERSION_NAMES: [&str; 3] = ["conversion", "purchase", "order completed"];

/// How an event reached kehai. The default is a file.
#[derive(Clone, Copy, Debug, Default)]
pub struct Arrival<'a> {
    /// Set for live events, whose times are checked against it.
    pub received: Option<Millis>,
    /// The site that the sender's key is limited to.
    pub key_site: Option<&'a str>,
}

pub fn admit<'a>(
    raw: &'a RawEvent<'_>,
    sites: &'a Sites,
    arrival: Arrival<'_>,
) -> Result<Event<'a>, Rejection> {
    let site = site_of(trimmed(&raw.site), sites, arrival.key_site)?;
    let (user, alias) = ids_of(raw)?;
    let what = what_happened(raw, site)?;
    if matches!(what, What::Link) && alias.is_none() {
        let message = "a link needs a user_id and a different anonymous_id";
        return Err(Rejection::new(Reason::BadLink, message));
    }
    let time = raw.time.or(arrival.received).filter(|time| (0..=LATEST).contains(time));
    let Some(time) = time else {
        let message = "timestamp is missing or outside 1970 to 2109; give the time of the event";
        return Err(Rejection::new(Reason::BadTimestamp, message));
    };
    if let Some(now) = arrival.received {
        check_age(time, now, &what, site)?;
    }
    let id = bounded("id", trimmed(&raw.id), limits::ID_BYTES)?;
    let receipt = id.map(|id| stable_hash(&[id]));
    Ok(Event { site: &site.name, user, time, receipt, alias, what })
}

/// Ids that many different people share, because software sends them when it has none.
pub fn is_placeholder(id: &str) -> bool {
    let id = id.trim_ascii();
    id.bytes().all(|byte| byte == b'0' || byte == b'-')
        || is_one_of(id, ["null", "undefined", "anonymous", "-1"])
}

fn site_of<'a>(
    named: Option<&str>,
    sites: &'a Sites,
    key_site: Option<&str>,
) -> Result<&'a Site, Rejection> {
    if let (Some(named), Some(own)) = (named, key_site)
        && named != own
    {
        let message = format!("this key cannot write to site {}", excerpt(named));
        return Err(Rejection::new(Reason::ForbiddenSite, message));
    }
    let (site, named) = match named.or(key_site) {
        Some(name) => (sites.get(name), Some(name)),
        None => (sites.only(), None),
    };
    site.map(|site| &**site).ok_or_else(|| {
        let message = match named {
            Some(name) => format!("site {} is not configured; add it under [sites]", excerpt(name)),
            None => "site is missing, and several are configured; name one".to_owned(),
        };
        Rejection::new(Reason::UnknownSite, message)
    })
}

/// The id to keep the event under, and the anonymous id to link to it.
fn ids_of<'a>(raw: &'a RawEvent<'_>) -> Result<(&'a str, Option<&'a str>), Rejection> {
    let user = bounded("user_id", raw.user_id.as_deref(), limits::ID_BYTES)?;
    let anonymous = bounded("anonymous_id", raw.anonymous_id.as_deref(), limits::ID_BYTES)?;
    let real = |id: &&str| !is_placeholder(id);
    match (user.filter(real), anonymous.filter(real)) {
        (Some(user), alias) => Ok((user, alias.filter(|&alias| alias != user))),
        (None, Some(anonymous)) => Ok((anonymous, None)),
        (None, None) => Err(match user.or(anonymous) {
            Some(id) => Rejection::new(
                Reason::PlaceholderUser,
                format!("user_id {} is a placeholder; send the visitor's own id", excerpt(id)),
            ),
            None => Rejection::new(Reason::NoUser, "user_id is missing; send it or anonymous_id"),
        }),
    }
}

fn what_happened<'a>(raw: &'a RawEvent<'_>, site: &Site) -> Result<What<'a>, Rejection> {
    let name = bounded("event", trimmed(&raw.event), limits::NAME_BYTES)?;
    let Some(name) = name.filter(|name| !is_one_of(name, VIEW_NAMES)) else {
        return view(raw, site);
    };
    let name = action_name(name);
    let configured = |known: &String| action_name(known) == name;
    if CONVERSION_NAMES.contains(&&*name) || site.settings.conversion_events.iter().any(configured)
    {
        let goal = bounded("goal", trimmed(&raw.goal), limits::NAME_BYTES)?;
        let order = bounded("order_id", trimmed(&raw.order_id), limits::ID_BYTES)?;
        // A placeholder would fold all of a user's orders into one.
        let order = order.filter(|order| !is_placeholder(order));
        Ok(What::Conversion { goal: goal.unwrap_or(DEFAULT_GOAL), order })
    } else if name == "link" {
        Ok(What::Link)
    } else {
        Ok(What::Action { name })
    }
}

/// An event's name without its case and outer spaces.
pub fn action_name(name: &str) -> Cow<'_, str> {
    let name = name.trim();
    if name.chars().any(char::is_uppercase) { name.to_lowercase().into() } else { name.into() }
}

fn view<'a>(raw: &'a RawEvent<'_>, site: &Site) -> Result<What<'a>, Rejection> {
    let url = bounded("url", trimmed(&raw.url), limits::URL_BYTES)?
        .ok_or_else(|| Rejection::new(Reason::BadUrl, "url is missing; a page view needs one"))?;
    let page = page_of(url, &site.settings.keep_query).map_err(|cause| {
        Rejection::new(Reason::BadUrl, format!("url {} is not a page: {cause}", excerpt(url)))
    })?;
    bounded("the url's host and path", Some(&page), limits::PAGE_BYTES)?;
    let topic = bounded("topic", trimmed(&raw.topic), limits::NAME_BYTES)?;
    Ok(What::View { page, topic })
}

fn check_age(time: Millis, now: Millis, what: &What<'_>, site: &Site) -> Result<(), Rejection> {
    if time > now + limits::CLOCK_SKEW_MILLIS {
        let message = format!(
            "timestamp {} is more than 10 minutes ahead; check the sender's clock and time zone",
            format_time(time)
        );
        return Err(Rejection::new(Reason::InFuture, message));
    }
    let retention = site.settings.retention.0;
    if time > now - retention.min(limits::LONG_RETENTION_MILLIS) {
        return Ok(());
    }
    let kept = match what {
        What::View { page, .. } if !site.settings.conversion_urls.matches(page) => retention,
        What::Action { .. } => retention,
        _ => limits::LONG_RETENTION_MILLIS,
    };
    if time > now - kept {
        return Ok(());
    }
    let (time, kept) = (format_time(time), Span(kept));
    let message = format!("timestamp {time} is too old: such events are kept for {kept}");
    Err(Rejection::new(Reason::TooOld, message))
}

fn trimmed<'a>(field: &'a Option<Cow<'_, str>>) -> Option<&'a str> {
    field.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

fn bounded<'a>(
    field: &str,
    text: Option<&'a str>,
    most: usize,
) -> Result<Option<&'a str>, Rejection> {
    match text {
        Some(text) if text.len() > most => {
            let message = format!("{field} has {} bytes; the limit is {most}", text.len());
            Err(Rejection::new(Reason::TooLong, message))
        }
        _ => Ok(text),
    }
}

#[inline(always)]
fn is_one_of<const N: usize>(text: &str, words: [&str; N]) -> bool {
    words
        .iter()
        .any(|&word| word.len() == text.len() && (word == text || word.eq_ignore_ascii_case(text)))
}
