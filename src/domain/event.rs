//! An event as it was sent, as it is kept, and the reasons to refuse one.

use std::borrow::Cow;

use super::time::Millis;

/// An event's fields as a reader found them. [`super::admit`] decides what they mean.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RawEvent<'a> {
    pub user_id: Option<Cow<'a, str>>,
    pub anonymous_id: Option<Cow<'a, str>>,
    pub time: Option<Millis>,
    pub url: Option<Cow<'a, str>>,
    pub event: Option<Cow<'a, str>>,
    pub site: Option<Cow<'a, str>>,
    pub goal: Option<Cow<'a, str>>,
    pub id: Option<Cow<'a, str>>,
    pub order_id: Option<Cow<'a, str>>,
    pub topic: Option<Cow<'a, str>>,
}

/// A valid event, in the form that the log and the store take.
#[derive(Clone, Debug, PartialEq)]
pub struct Event<'a> {
    /// Empty only for an erasure, which then covers every site.
    pub site: &'a str,
    pub user: &'a str,
    pub time: Millis,
    /// A hash of the event's `id`.
    pub receipt: Option<u64>,
    /// An anonymous id that this event links to `user`.
    pub alias: Option<&'a str>,
    pub what: What<'a>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum What<'a> {
    View {
        page: Cow<'a, str>,
        topic: Option<&'a str>,
    },
    Action {
        name: Cow<'a, str>,
    },
    Conversion {
        goal: &'a str,
        order: Option<&'a str>,
    },
    /// Nothing but the event's `alias`.
    Link,
    Erasure,
}

impl What<'_> {
    pub fn page(&self) -> Option<&str> {
        if let Self::View { page, .. } = self { Some(page) } else { None }
    }
}

/// Why one event was not taken. The rest of its batch goes on.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Rejection {
    pub reason: Reason,
    /// Names the cause and the remedy. It may quote the event, so it is never logged.
    pub message: String,
}

impl Rejection {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into() }
    }
}

/// The kinds of rejection, for counting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reason {
    Malformed,
    NoUser,
    PlaceholderUser,
    BadTimestamp,
    InFuture,
    TooOld,
    BadUrl,
    BadLink,
    TooLong,
    UnknownSite,
    ForbiddenSite,
    TooManyNames,
    Crawler,
    /// A row that says nothing about a visitor: an asset, an error page, a heartbeat.
    NotAnEvent,
}

impl Reason {
    pub const ALL: [Self; 14] = [
        Self::Malformed,
        Self::NoUser,
        Self::PlaceholderUser,
        Self::BadTimestamp,
        Self::InFuture,
        Self::TooOld,
        Self::BadUrl,
        Self::BadLink,
        Self::TooLong,
        Self::UnknownSite,
        Self::ForbiddenSite,
        Self::TooManyNames,
        Self::Crawler,
        Self::NotAnEvent,
    ];

    pub fn label(self) -> &'static str {
        match self {
            Self::Malformed => "malformed",
            Self::NoUser => "no_user",
            Self::PlaceholderUser => "placeholder_user",
            Self::BadTimestamp => "bad_timestamp",
            Self::InFuture => "in_future",
            Self::TooOld => "too_old",
            Self::BadUrl => "bad_url",
            Self::BadLink => "bad_link",
            Self::TooLong => "too_long",
            Self::UnknownSite => "unknown_site",
            Self::ForbiddenSite => "forbidden_site",
            Self::TooManyNames => "too_many_names",
            Self::Crawler => "crawler",
            Self::NotAnEvent => "not_an_event",
        }
    }
}

/// The start of a user's text, quoted, for a message.
pub fn excerpt(text: &str) -> String {
    let end = text.floor_char_boundary(60);
    let more = if end < text.len() { "…" } else { "" };
    format!("{:?}{more}", &text[..end])
}
