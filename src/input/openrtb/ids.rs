//! The user's ids in a bid request.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::Read;
use crate::domain::admit::is_placeholder;
use crate::domain::bidding::{Bidding, IdSource};
use crate::domain::limits::ID_BYTES;
use crate::input::json::cursor::{Cursor, Value};

/// Bounds the look-ups that one request can cause.
const IDS_PER_SOURCE: usize = 4;

pub struct UserId<'a> {
    pub source: &'a IdSource,
    pub id: Cow<'a, str>,
}

pub type UserIds<'a> = SmallVec<[UserId<'a>; 4]>;

/// Gathers the ids of the configured sources. Whatever cannot be an id is passed over.
pub(super) struct Ids<'a> {
    sources: &'a [IdSource],
    found: UserIds<'a>,
}

impl<'a> Ids<'a> {
    pub fn new(bidding: &'a Bidding) -> Self {
        Self { sources: &bidding.id_sources, found: UserIds::new() }
    }

    pub fn read_field(&mut self, field: &IdSource, cursor: &mut Cursor<'a>) -> Read {
        let value = cursor.value()?;
        if let Some(source) = self.sources.iter().find(|&source| source == field) {
            self.offer(source, value);
        }
        Ok(())
    }

    pub fn read_eids(&mut self, cursor: &mut Cursor<'a>) -> Read {
        if !self.sources.iter().any(|source| matches!(source, IdSource::Eids(_))) {
            return cursor.skip();
        }
        cursor.array(|cursor| self.read_eid(cursor)).map(drop)
    }

    /// By source, and within one as the request has them. Each id comes once.
    pub fn in_order(mut self) -> UserIds<'a> {
        self.found.sort_by_key(|found| self.sources.iter().position(|it| it == found.source));
        let mut distinct = UserIds::new();
        for found in self.found {
            if distinct.iter().all(|earlier| earlier.id != found.id) {
                distinct.push(found);
            }
        }
        distinct
    }

    fn read_eid(&mut self, cursor: &mut Cursor<'a>) -> Read {
        // The source may follow the ids, so those are read afterwards.
        let (mut domain, mut uids) = (Value::Null, None);
        cursor.object(|key, cursor| {
            match key {
                "source" => return cursor.value().map(|value| domain = value),
                "uids" => uids = Some(cursor.clone()),
                _ => {}
            }
            cursor.skip()
        })?;
        let domain = domain.string().unwrap_or_default();
        let source = self.sources.iter().find(|source| source.is_eids_of(&domain));
        let Some((source, mut uids)) = source.zip(uids) else { return Ok(()) };
        uids.array(|uid| uid.member("id").map(|id| self.offer(source, id))).map(drop)
    }

    fn offer(&mut self, source: &'a IdSource, value: Value<'a>) {
        let usable = |id: &Cow<'_, str>| id.len() <= ID_BYTES && !is_placeholder(id);
        let Some(id) = value.scalar().filter(usable) else { return };
        let known = || self.found.iter().filter(|found| found.source == source);
        if known().count() < IDS_PER_SOURCE && known().all(|found| found.id != id) {
            self.found.push(UserId { source, id });
        }
    }
}
