//! Events as one log record. `docs/formats/log.md` has the layout.

use super::Damage;
use super::bytes::Cursor;
use crate::domain::event::{Event, What};
use crate::domain::time::{LATEST, Millis};

const VIEW: u8 = 0;
const ACTION: u8 = 1;
const CONVERSION: u8 = 2;
const LINK: u8 = 3;
const ERASURE: u8 = 4;
const KIND: u8 = 0b111;
const HAS_SITE: u8 = 1 << 3;
const HAS_RECEIPT: u8 = 1 << 4;
const HAS_ALIAS: u8 = 1 << 5;
/// A view's topic or a conversion's order.
const HAS_DETAIL: u8 = 1 << 6;
const FROM_FILE: Millis = -1;

/// A record being written.
pub struct Batch {
    bytes: Vec<u8>,
    /// The last event's site, which the next one need not repeat.
    site: String,
    len: usize,
}

impl Batch {
    /// `received` is absent for events that come from a file.
    pub fn new(received: Option<Millis>, capacity: usize) -> Self {
        let mut bytes = Vec::with_capacity(capacity);
        bytes.extend(received.unwrap_or(FROM_FILE).to_le_bytes());
        Self { bytes, site: String::new(), len: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn bytes(&self) -> usize {
        self.bytes.len()
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    pub fn push(&mut self, event: &Event<'_>) {
        let (kind, name, detail) = match &event.what {
            What::View { page, topic } => (VIEW, Some(&**page), *topic),
            What::Action { name } => (ACTION, Some(&**name), None),
            What::Conversion { goal, order } => (CONVERSION, Some(*goal), *order),
            What::Link => (LINK, None, None),
            What::Erasure => (ERASURE, None, None),
        };
        let site = (event.site != self.site).then_some(event.site);
        let flag = |bit, present: bool| if present { bit } else { 0 };
        self.bytes.push(
            kind | flag(HAS_SITE, site.is_some())
                | flag(HAS_RECEIPT, event.receipt.is_some())
                | flag(HAS_ALIAS, event.alias.is_some())
                | flag(HAS_DETAIL, detail.is_some()),
        );
        self.bytes.extend(event.time.to_le_bytes());
        if let Some(receipt) = event.receipt {
            self.bytes.extend(receipt.to_le_bytes());
        }
        for text in [site, Some(event.user), event.alias, name, detail].into_iter().flatten() {
            super::bytes::push_text(&mut self.bytes, text);
        }
        if let Some(site) = site {
            site.clone_into(&mut self.site);
        }
        self.len += 1;
    }
}

/// A record's time of receipt, and its events.
pub fn decode(record: &[u8]) -> Result<(Option<Millis>, Vec<Event<'_>>), Damage> {
    let mut cursor = Cursor::new(record);
    let received = Some(cursor.u64()? as Millis).filter(|&time| time != FROM_FILE);
    received.map(in_range).transpose()?;
    let mut events: Vec<Event<'_>> = Vec::with_capacity(record.len() / 64);
    while !cursor.is_empty() {
        let site = events.last().map_or("", |event| event.site);
        events.push(decode_event(&mut cursor, site)?);
    }
    Ok((received, events))
}

#[inline(always)]
fn decode_event<'a>(cursor: &mut Cursor<'a>, last_site: &'a str) -> Result<Event<'a>, Damage> {
    let tag = cursor.u8()?;
    let time = in_range(cursor.u64()? as Millis)?;
    let receipt = (tag & HAS_RECEIPT != 0).then(|| cursor.u64()).transpose()?;
    let text_if =
        |cursor: &mut Cursor<'a>, bit| (tag & bit != 0).then(|| cursor.text()).transpose();
    let site = text_if(cursor, HAS_SITE)?.unwrap_or(last_site);
    let user = cursor.text()?;
    let alias = text_if(cursor, HAS_ALIAS)?;
    let what = match tag & KIND {
        VIEW => What::View { page: cursor.text()?.into(), topic: text_if(cursor, HAS_DETAIL)? },
        ACTION => What::Action { name: cursor.text()?.into() },
        CONVERSION => {
            What::Conversion { goal: cursor.text()?, order: text_if(cursor, HAS_DETAIL)? }
        }
        LINK => What::Link,
        ERASURE => What::Erasure,
        _ => return Err(Damage::new("an event is of no known kind")),
    };
    if site.is_empty() && what != What::Erasure {
        return Err(Damage::new("an event has no site"));
    }
    Ok(Event { site, user, time, receipt, alias, what })
}

fn in_range(time: Millis) -> Result<Millis, Damage> {
    (0..=LATEST)
        .contains(&time)
        .then_some(time)
        .ok_or_else(|| Damage::new("a time is out of range"))
}
