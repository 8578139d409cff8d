//! OpenRTB 2.5 and 2.6 bid requests: who the user is, and whether they may be looked up.

mod bits;
mod consent;
mod gpp;
mod ids;
mod tcf;

use std::borrow::Cow;

use self::consent::Signals;
pub use self::consent::{Cause, Refusal};
use self::ids::Ids;
pub use self::ids::UserId;
use super::json::cursor::{Cursor, Syntax, Value};
use super::json::{BodyError, decode};
use crate::domain::bidding::{Bidding, IdSource};

/// A request body as text, for a [`BidRequest`] to borrow from.
pub struct Body<'a>(Cow<'a, str>);

/// What kehai needs of a bid request.
pub struct BidRequest<'a> {
    pub id: Cow<'a, str>,
    /// The ids to try, in order. A request without consent gives none away.
    pub user_ids: Result<ids::UserIds<'a>, Refusal>,
}

impl<'a> Body<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(decode(bytes))
    }

    pub fn request<'b>(&'b self, bidding: &'b Bidding) -> Result<BidRequest<'b>, BodyError> {
        let mut cursor = Cursor::new(&self.0);
        if cursor.peek() != Some(b'{') {
            return Err(BodyError::Shape("the body must be one OpenRTB bid request, as JSON"));
        }
        let mut fields =
            Fields { id: Value::Null, ids: Ids::new(bidding), signals: Signals::default() };
        if fields.read(&mut cursor).is_err() || cursor.peek().is_some() {
            return Err(BodyError::not_json(&self.0, cursor.offset()));
        }
        // Without it this is some other JSON, whose consent signals would go unseen.
        let id = fields.id.scalar().ok_or(BodyError::Shape(
            "the bid request has no id; send an OpenRTB 2.5 or 2.6 request unchanged",
        ))?;
        let user_ids = fields.signals.check(bidding).map(|()| fields.ids.in_order());
        Ok(BidRequest { id, user_ids })
    }
}

struct Fields<'a> {
    id: Value<'a>,
    ids: Ids<'a>,
    signals: Signals<'a>,
}

/// Version 2.5 keeps in `ext` what 2.6 keeps beside it, and exchanges mix the two.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Object,
    Ext,
}

type Read = Result<(), Syntax>;

impl<'a> Fields<'a> {
    fn read(&mut self, cursor: &mut Cursor<'a>) -> Read {
        let read = cursor.object(|key, cursor| match key {
            "id" => cursor.value().map(|id| self.id = id),
            "user" => self.read_user(cursor, Place::Object),
            "device" => self.read_device(cursor),
            "regs" => self.read_regs(cursor, Place::Object),
            _ => cursor.skip(),
        });
        read.map(drop)
    }

    fn read_user(&mut self, cursor: &mut Cursor<'a>, place: Place) -> Read {
        let read = cursor.object(|key, cursor| match (key, place) {
            ("buyeruid", Place::Object) => self.ids.read_field(&IdSource::BuyerUid, cursor),
            ("id", Place::Object) => self.ids.read_field(&IdSource::ExchangeId, cursor),
            ("geo", Place::Object) => cursor.member("country").map(|it| self.signals.home = it),
            ("ext", Place::Object) => self.read_user(cursor, Place::Ext),
            ("eids", _) => self.ids.read_eids(cursor),
            ("consent", _) => self.signals.tcf.read(cursor),
            _ => cursor.skip(),
        });
        read.map(drop)
    }

    fn read_device(&mut self, cursor: &mut Cursor<'a>) -> Read {
        if cursor.peek() != Some(b'{') {
            return self.signals.lmt.read_misshapen(cursor);
        }
        let read = cursor.object(|key, cursor| match key {
            "ifa" => self.ids.read_field(&IdSource::Ifa, cursor),
            "lmt" => self.signals.lmt.read(cursor),
            "geo" => cursor.member("country").map(|it| self.signals.country = it),
            _ => cursor.skip(),
        });
        read.map(drop)
    }

    fn read_regs(&mut self, cursor: &mut Cursor<'a>, place: Place) -> Read {
        if cursor.peek() != Some(b'{') {
            return self.signals.regs.read_misshapen(cursor);
        }
        let read = cursor.object(|key, cursor| match key {
            "coppa" => self.signals.coppa.read(cursor),
            "gpc" => self.signals.gpc.read(cursor),
            "gdpr" => self.signals.gdpr.read(cursor),
            "us_privacy" => self.signals.us_privacy.read(cursor),
            "gpp" => self.signals.gpp.read(cursor),
            "gpp_sid" => self.signals.gpp_sid.read(cursor),
            "ext" if place == Place::Object => self.read_regs(cursor, Place::Ext),
            _ => cursor.skip(),
        });
        read.map(drop)
    }
}
