//! The HTTP interface, through the real router.

mod access;
mod bounds;
mod erasure;
mod events;
mod links;
mod segments;

use kehai::domain::time::Millis;
use serde_json::{Value, json};

fn view(user: &str, time: Millis, url: &str) -> Value {
    json!({"user_id": user, "timestamp": time, "url": url})
}

fn link(user: &str, anonymous: &str, time: Millis) -> Value {
    json!({"user_id": user, "anonymous_id": anonymous, "timestamp": time, "event": "link"})
}

/// The event, with one more field.
fn with(mut event: Value, field: &str, value: impl Into<Value>) -> Value {
    event[field] = value.into();
    event
}
