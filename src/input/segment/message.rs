//! One Segment message, and the event that it stands for.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::domain::admit::is_placeholder;
use crate::domain::event::{RawEvent, Reason, Rejection, excerpt};
use crate::domain::time::{MINUTE, Millis};
use crate::input::crawler;
use crate::input::field::Field;
use crate::input::json::cursor::{Cursor, Syntax, Value};
use crate::input::json::not_an_object;
use crate::input::json::values::{set, time};

/// A request that arrives within this of its `sentAt` shows the network's delay, not a wrong clock.
const TRANSIT_MILLIS: Millis = MINUTE;

/// What would end the path if a screen's name held it.
const PATH_ENDS: &AsciiSet = &CONTROLS.add(b'?').add(b'#');

#[derive(Default)]
pub struct Message<'a> {
    pub is_object: bool,
    pub write_key: Value<'a>,
    pub kind: Value<'a>,
    pub user_id: Value<'a>,
    pub anonymous_id: Value<'a>,
    pub previous_id: Value<'a>,
    pub message_id: Value<'a>,
    pub event: Value<'a>,
    pub name: Value<'a>,
    pub timestamp: Value<'a>,
    pub original_timestamp: Value<'a>,
    pub sent_at: Value<'a>,
    pub received_at: Value<'a>,
    pub url: Value<'a>,
    pub path: Value<'a>,
    pub order_id: Value<'a>,
    pub context: Context<'a>,
}

#[derive(Default)]
pub struct Context<'a> {
    page_url: Value<'a>,
    user_agent: Value<'a>,
    site: Value<'a>,
    goal: Value<'a>,
    topic: Value<'a>,
}

impl<'a> Message<'a> {
    pub fn read_member(&mut self, key: &str, cursor: &mut Cursor<'a>) -> Result<(), Syntax> {
        let slot = match key {
            "type" => &mut self.kind,
            "userId" => &mut self.user_id,
            "anonymousId" => &mut self.anonymous_id,
            "previousId" => &mut self.previous_id,
            "messageId" => &mut self.message_id,
            "event" => &mut self.event,
            "name" => &mut self.name,
            "timestamp" => &mut self.timestamp,
            "originalTimestamp" => &mut self.original_timestamp,
            "sentAt" => &mut self.sent_at,
            "receivedAt" => &mut self.received_at,
            "writeKey" => &mut self.write_key,
            "properties" => return self.read_properties(cursor),
            "context" => return self.context.read(cursor),
            _ => return cursor.skip(),
        };
        cursor.value().map(|value| *slot = value)
    }

    fn read_properties(&mut self, cursor: &mut Cursor<'a>) -> Result<(), Syntax> {
        let read = cursor.object(|key, cursor| {
            let value = cursor.value()?;
            match key {
                "url" => self.url = value,
                "path" => self.path = value,
                "order_id" => self.order_id = value.or(self.order_id),
                "orderId" => self.order_id = self.order_id.or(value),
                "name" => self.name = self.name.or(value),
                _ => {}
            }
            Ok(())
        });
        read.map(drop)
    }

    /// The event, given the batch that held the message and the type that its route implies.
    pub fn event(
        &self,
        batch: &Self,
        implied: Option<&str>,
        received: Option<Millis>,
    ) -> Result<RawEvent<'a>, Rejection> {
        if !self.is_object {
            return Err(not_an_object());
        }
        let (own, shared) = (&self.context, &batch.context);
        if let Some(user_agent) = own.user_agent.or(shared.user_agent).string() {
            crawler::screen(&user_agent)?;
        }
        let mut event = RawEvent { time: self.time(batch, received)?, ..RawEvent::default() };
        set(&mut event, Field::UserId, "userId", self.user_id)?;
        set(&mut event, Field::AnonymousId, "anonymousId", self.anonymous_id)?;
        set(&mut event, Field::Id, "messageId", self.message_id)?;
        set(&mut event, Field::Site, "context.kehai.site", own.site.or(shared.site))?;
        set(&mut event, Field::Goal, "context.kehai.goal", own.goal.or(shared.goal))?;
        set(&mut event, Field::Topic, "context.kehai.topic", own.topic.or(shared.topic))?;
        let url = self.url.or(own.page_url).or(shared.page_url).or(self.path);
        match self.kind.string().as_deref().or(implied) {
            Some("page") => set(&mut event, Field::Url, "properties.url", url)?,
            Some("screen") => event.url = Some(self.screen_path()?.into()),
            Some("track") => self.track(&mut event, url)?,
            Some("identify" | "group") => link_if_both(&mut event)?,
            Some("alias") => {
                set(&mut event, Field::AnonymousId, "previousId", self.previous_id)?;
                event.event = Some("link".into());
            }
            other => return Err(unknown_type(other)),
        }
        Ok(event)
    }

    fn track(&self, event: &mut RawEvent<'a>, url: Value<'a>) -> Result<(), Rejection> {
        set(event, Field::Event, "event", self.event)?;
        if event.event.as_deref().is_none_or(|name| name.trim().is_empty()) {
            return Err(Rejection::new(
                Reason::Malformed,
                "event is missing; a track needs a name",
            ));
        }
        // Properties are the sender's own, so one of an odd type must not cost them the event.
        event.url = url.string();
        event.order_id = self.order_id.scalar();
        Ok(())
    }

    fn screen_path(&self) -> Result<String, Rejection> {
        let name =
            self.name.scalar().filter(|name| !name.is_empty()).ok_or_else(|| {
                Rejection::new(Reason::BadUrl, "name is missing; a screen needs one")
            })?;
        Ok(format!("/screen/{}", utf8_percent_encode(&name, PATH_ENDS)))
    }

    fn time(&self, batch: &Self, received: Option<Millis>) -> Result<Option<Millis>, Rejection> {
        let given = match self.timestamp {
            Value::Null => time("originalTimestamp", self.original_timestamp)?,
            timestamp => time("timestamp", timestamp)?,
        };
        let (Some(given), Some(received)) = (given, received) else {
            return given.map_or_else(|| time("receivedAt", self.received_at), |at| Ok(Some(at)));
        };
        // A timestamp beside either of these was corrected upstream, or chosen for a backfill.
        let settled =
            !self.timestamp.is_blank() && !self.original_timestamp.or(self.received_at).is_blank();
        if settled {
            return Ok(Some(given));
        }
        // An unreadable one costs the correction, and not the event.
        let sent = time("sentAt", batch.sent_at.or(self.sent_at)).unwrap_or_default();
        let skew = sent.map(|sent| received - sent).filter(|skew| skew.abs() > TRANSIT_MILLIS);
        Ok(Some(given + skew.unwrap_or(0)))
    }
}

impl<'a> Context<'a> {
    fn read(&mut self, cursor: &mut Cursor<'a>) -> Result<(), Syntax> {
        let read = cursor.object(|key, cursor| match key {
            "page" => cursor.member("url").map(|url| self.page_url = url),
            "userAgent" => cursor.value().map(|agent| self.user_agent = agent),
            "kehai" => cursor.object(|key, cursor| self.read_own(key, cursor)).map(drop),
            _ => cursor.skip(),
        });
        read.map(drop)
    }

    /// The fields that Segment has no place for.
    fn read_own(&mut self, key: &str, cursor: &mut Cursor<'a>) -> Result<(), Syntax> {
        let slot = match key {
            "site" => &mut self.site,
            "goal" => &mut self.goal,
            "topic" => &mut self.topic,
            _ => return cursor.skip(),
        };
        cursor.value().map(|value| *slot = value)
    }
}

/// Traits are not kept, so all that such a message can say is that its two ids are one person.
fn link_if_both(event: &mut RawEvent<'_>) -> Result<(), Rejection> {
    let real = |id: &Option<Cow<'_, str>>| id.as_deref().is_some_and(|id| !is_placeholder(id));
    if !real(&event.user_id) || !real(&event.anonymous_id) || event.user_id == event.anonymous_id {
        return Err(Rejection::new(Reason::NotAnEvent, "an identify or group that links no ids"));
    }
    event.event = Some("link".into());
    Ok(())
}

fn unknown_type(kind: Option<&str>) -> Rejection {
    let found = kind.map_or("missing".to_owned(), excerpt);
    let message = format!("type is {found}; send page, screen, track, identify, alias or group");
    Rejection::new(Reason::Malformed, message)
}
