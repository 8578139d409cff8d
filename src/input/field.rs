//! The fields of an event, by the names that JSON keys and CSV columns give them.

use std::borrow::Cow;

use crate::domain::event::{RawEvent, Reason, Rejection};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    UserId,
    Timestamp,
    Url,
    Event,
    Site,
    Goal,
    Id,
    OrderId,
    AnonymousId,
    Topic,
}

impl Field {
    pub const ALL: [Self; 10] = [
        Self::UserId,
        Self::Timestamp,
        Self::Url,
        Self::Event,
        Self::Site,
        Self::Goal,
        Self::Id,
        Self::OrderId,
        Self::AnonymousId,
        Self::Topic,
    ];

    #[inline]
    pub fn name(self) -> &'static str {
        match self {
            Self::UserId => "user_id",
            Self::Timestamp => "timestamp",
            Self::Url => "url",
            Self::Event => "event",
            Self::Site => "site",
            Self::Goal => "goal",
            Self::Id => "id",
            Self::OrderId => "order_id",
            Self::AnonymousId => "anonymous_id",
            Self::Topic => "topic",
        }
    }

    #[inline]
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|field| field.name() == name)
    }

    pub(super) fn is_id(self) -> bool {
        matches!(self, Self::UserId | Self::AnonymousId | Self::Id | Self::OrderId)
    }

    /// This field's text in an event. The timestamp is not kept as text.
    pub fn text<'e>(self, event: &'e RawEvent<'_>) -> Option<&'e str> {
        match self {
            Self::Timestamp => None,
            Self::UserId => event.user_id.as_deref(),
            Self::Url => event.url.as_deref(),
            Self::Event => event.event.as_deref(),
            Self::Site => event.site.as_deref(),
            Self::Goal => event.goal.as_deref(),
            Self::Id => event.id.as_deref(),
            Self::OrderId => event.order_id.as_deref(),
            Self::AnonymousId => event.anonymous_id.as_deref(),
            Self::Topic => event.topic.as_deref(),
        }
    }

    /// Where to put this field's text.
    #[inline]
    pub(super) fn slot<'e, 'a>(
        self,
        event: &'e mut RawEvent<'a>,
    ) -> Option<&'e mut Option<Cow<'a, str>>> {
        Some(match self {
            Self::Timestamp => return None,
            Self::UserId => &mut event.user_id,
            Self::Url => &mut event.url,
            Self::Event => &mut event.event,
            Self::Site => &mut event.site,
            Self::Goal => &mut event.goal,
            Self::Id => &mut event.id,
            Self::OrderId => &mut event.order_id,
            Self::AnonymousId => &mut event.anonymous_id,
            Self::Topic => &mut event.topic,
        })
    }
}

/// A copy of the event that borrows nothing.
pub(super) fn owned(event: &RawEvent<'_>) -> RawEvent<'static> {
    let mut copy = RawEvent { time: event.time, ..RawEvent::default() };
    for field in Field::ALL {
        if let Some(slot) = field.slot(&mut copy) {
            *slot = field.text(event).map(|text| text.to_owned().into());
        }
    }
    copy
}

/// Rejects an event in which a decoder replaced bytes, since different ids would then read alike.
pub(super) fn undamaged<'a>(event: RawEvent<'a>, remedy: &str) -> Result<RawEvent<'a>, Rejection> {
    let replaced = |text: &str| text.contains(char::REPLACEMENT_CHARACTER);
    match Field::ALL.into_iter().find(|field| field.text(&event).is_some_and(replaced)) {
        None => Ok(event),
        Some(field) => {
            let message = format!("{} has bytes that are not valid text; {remedy}", field.name());
            Err(Rejection::new(Reason::Malformed, message))
        }
    }
}
