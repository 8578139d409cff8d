//! The parts of a Segment message that are read.
#![expect(dead_code, reason = "only their schemas are used")]

use utoipa::ToSchema;

use super::inputs::{Id, Time};

/// A message, a webhook's array of them, or a batch of up to 10,000.
#[derive(ToSchema)]
#[serde(untagged)]
pub enum Messages {
    One(Box<Message>),
    Many(Vec<Message>),
    Batch(Box<Batch>),
}

#[derive(ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Batch {
    batch: Vec<Message>,
    /// Applies to each message.
    context: Option<Context>,
    sent_at: Option<Time>,
    /// An ingest key, for a client that sends no Authorization header.
    write_key: Option<String>,
}

#[derive(ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    /// `page`, `screen`, `track`, `identify`, `alias` or `group`. By default, the route's.
    r#type: Option<String>,
    user_id: Option<Id>,
    anonymous_id: Option<Id>,
    /// The id that an `alias` links to `userId`.
    previous_id: Option<Id>,
    /// Makes a retry safe.
    message_id: Option<Id>,
    /// What a `track` is: `Order Completed`, or the name of an action.
    event: Option<String>,
    /// A `screen`'s name.
    name: Option<String>,
    timestamp: Option<Time>,
    original_timestamp: Option<Time>,
    sent_at: Option<Time>,
    received_at: Option<Time>,
    properties: Option<Properties>,
    context: Option<Context>,
    /// An ingest key, for a client that sends no Authorization header.
    write_key: Option<String>,
}

#[derive(ToSchema)]
struct Properties {
    url: Option<String>,
    path: Option<String>,
    order_id: Option<Id>,
}

#[derive(ToSchema)]
#[serde(rename_all = "camelCase")]
struct Context {
    page: Option<PageContext>,
    /// The visitor's browser. A declared crawler's messages are dropped.
    user_agent: Option<String>,
    kehai: Option<KehaiContext>,
}

#[derive(ToSchema)]
struct PageContext {
    url: Option<String>,
}

/// The event fields that Segment has no place for.
#[derive(ToSchema)]
struct KehaiContext {
    site: Option<String>,
    goal: Option<String>,
    topic: Option<String>,
}
