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

    /// Where an event keeps this field's text. The timestamp is not kept as text.
    #[inline]
    pub fn text_of<'e, 'a>(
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
pub(super) fn owned(mut event: RawEvent<'_>) -> RawEvent<'static> {
    let mut copy = RawEvent { time: event.time, ..RawEvent::default() };
    for field in Field::ALL {
        if let (Some(from), Some(to)) = (field.text_of(&mut event), field.text_of(&mut copy)) {
            *to = from.take().map(|text| Cow::Owned(text.into_owned()));
        }
    }
    copy
}

/// Rejects an event in which a decoder replaced bytes, since different ids would then read alike.
pub(super) fn undamaged<'a>(
    mut event: RawEvent<'a>,
    remedy: &str,
) -> Result<RawEvent<'a>, Rejection> {
    for field in Field::ALL {
        if let Some(Some(text)) = field.text_of(&mut event)
            && text.contains(char::REPLACEMENT_CHARACTER)
        {
            let message = format!("{} has bytes that are not valid text; {remedy}", field.name());
            return Err(Rejection::new(Reason::Malformed, message));
        }
    }
    Ok(event)
}
