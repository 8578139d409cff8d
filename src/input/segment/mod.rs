//! The Segment tracking API, which RudderStack shares: messages and batches of them.

mod message;

use std::borrow::Cow;

use self::message::Message;
use super::field::undamaged;
use super::json::cursor::{Cursor, Syntax};
use super::json::{BodyError, SEND_UTF8, decode};
use crate::domain::event::{RawEvent, Rejection};
use crate::domain::limits::EVENTS_PER_REQUEST;
use crate::domain::time::Millis;

pub const MESSAGE_TYPES: [&str; 6] = ["page", "screen", "track", "identify", "alias", "group"];

/// A request body as text, for a [`Batch`] to borrow from.
pub struct Body<'a>(Cow<'a, str>);

impl<'a> Body<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(decode(bytes))
    }

    /// Reads a batch, one message, or a webhook's array of messages.
    pub fn batch(&self) -> Result<Batch<'_>, BodyError> {
        let mut cursor = Cursor::new(&self.0);
        match cursor.peek() {
            None => return Err(BodyError::Shape("the body is empty; send a JSON message")),
            Some(b'{' | b'[') => {}
            Some(_) => return Err(BodyError::Shape("the body must be a JSON object or array")),
        }
        let mut batch = Batch { damaged: matches!(self.0, Cow::Owned(_)), ..Batch::default() };
        let read = batch.read(&mut cursor);
        if batch.messages.len() > EVENTS_PER_REQUEST {
            Err(BodyError::TooManyEvents)
        } else if read.is_err() || cursor.peek().is_some() {
            Err(BodyError::not_json(&self.0, cursor.offset()))
        } else if batch.misshapen {
            Err(BodyError::Shape("batch must be an array of messages"))
        } else {
            Ok(batch)
        }
    }
}

/// The messages of one request, or of one record in a file.
///
/// They are kept until the end of the text, because the batch's `context`, `sentAt` and
/// `writeKey`, which apply to all of them, usually come last.
#[derive(Default)]
pub struct Batch<'a> {
    envelope: Message<'a>,
    messages: Vec<Message<'a>>,
    misshapen: bool,
    damaged: bool,
}

impl<'a> Batch<'a> {
    /// The key that the body carries, for clients that send no Authorization header.
    pub fn write_key(&self) -> Option<Cow<'a, str>> {
        let first = self.messages.first().map(|message| message.write_key).unwrap_or_default();
        self.envelope.write_key.or(first).string()
    }

    /// One result for each message, in order. `kind` is the type of those that name none, and
    /// `received` is when the request came, which a message from a file does not have.
    pub fn events(
        &self,
        kind: Option<&str>,
        received: Option<Millis>,
    ) -> impl ExactSizeIterator<Item = Result<RawEvent<'a>, Rejection>> {
        self.messages.iter().map(move |message| {
            let event = message.event(&self.envelope, kind, received)?;
            if self.damaged { undamaged(event, SEND_UTF8) } else { Ok(event) }
        })
    }

    pub(super) fn read(&mut self, cursor: &mut Cursor<'a>) -> Result<(), Syntax> {
        if cursor.peek() != Some(b'{') {
            if !self.read_messages(cursor)? {
                self.messages.push(Message::default());
            }
            return Ok(());
        }
        let mut outer = Message { is_object: true, ..Message::default() };
        let mut is_batch = false;
        cursor.object(|key, cursor| {
            if key != "batch" {
                return outer.read_member(key, cursor);
            }
            is_batch = true;
            self.misshapen = !self.read_messages(cursor)?;
            Ok(())
        })?;
        if is_batch {
            self.envelope = outer;
        } else {
            self.messages.push(outer);
        }
        Ok(())
    }

    /// Returns false if the next value is not an array. Stops one message past the limit.
    fn read_messages(&mut self, cursor: &mut Cursor<'a>) -> Result<bool, Syntax> {
        cursor.array(|cursor| {
            let mut message = Message::default();
            message.is_object = cursor.object(|key, cursor| message.read_member(key, cursor))?;
            self.messages.push(message);
            if self.messages.len() > EVENTS_PER_REQUEST { Err(Syntax) } else { Ok(()) }
        })
    }
}
