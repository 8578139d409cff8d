//! A row of GA4's BigQuery export.

use super::{Row, skipped};
use crate::domain::event::{RawEvent, Reason, Rejection};
use crate::input::field::Field;
use crate::input::json::cursor::{Cursor, Syntax, Value};
use crate::input::json::not_an_object;
use crate::input::json::values::{set, time};
use crate::input::sheet;

/// What the tag sends by itself, beside a page view or while one lasts.
const HEARTBEATS: [&str; 4] = ["user_engagement", "scroll", "session_start", "first_visit"];

#[derive(Default)]
struct Export<'a> {
    name: Value<'a>,
    timestamp: Value<'a>,
    user_id: Value<'a>,
    pseudo_id: Value<'a>,
    location: Value<'a>,
    transaction: Value<'a>,
}

pub fn read<'a>(cursor: &mut Cursor<'a>) -> Result<Row<'a>, Syntax> {
    let mut row = Export::default();
    let is_object = cursor.object(|key, cursor| {
        match key {
            "event_name" => row.name = cursor.value()?,
            "event_timestamp" => row.timestamp = cursor.value()?,
            "user_id" => row.user_id = cursor.value()?,
            "user_pseudo_id" => row.pseudo_id = cursor.value()?,
            "ecommerce" => row.transaction = cursor.member("transaction_id")?,
            "event_params" => _ = cursor.array(|cursor| row.read_parameter(cursor))?,
            _ => cursor.skip()?,
        }
        Ok(())
    })?;
    Ok(if is_object { row.event() } else { Err(not_an_object().into()) })
}

impl<'a> Export<'a> {
    fn read_parameter(&mut self, cursor: &mut Cursor<'a>) -> Result<(), Syntax> {
        let (mut name, mut text) = (Value::Null, Value::Null);
        cursor.object(|key, cursor| match key {
            "key" => cursor.value().map(|value| name = value),
            "value" => cursor.member("string_value").map(|value| text = value),
            _ => cursor.skip(),
        })?;
        if name == Value::Plain("page_location") {
            self.location = text;
        }
        Ok(())
    }

    fn event(self) -> Row<'a> {
        let mut event = RawEvent::default();
        set(&mut event, Field::Event, "event_name", self.name)?;
        match event.event.as_deref() {
            None => return Err(Rejection::new(Reason::Malformed, "event_name is missing").into()),
            Some(name) if HEARTBEATS.contains(&name) => return skipped("a GA4 heartbeat"),
            Some(_) => {}
        }
        if self.pseudo_id.is_blank() {
            return skipped("a visitor who gave no consent, and so has no user_pseudo_id");
        }
        event.time = time("event_timestamp", self.timestamp)?;
        event.anonymous_id = self.pseudo_id.scalar();
        event.order_id = self.transaction.scalar().filter(|id| !sheet::is_null(id));
        set(&mut event, Field::UserId, "user_id", self.user_id)?;
        set(&mut event, Field::Url, "page_location", self.location)?;
        Ok(event)
    }
}
