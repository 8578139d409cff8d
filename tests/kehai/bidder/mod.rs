//! Bid requests, the OpenAPI document, and what the console reads.

mod census;
mod consent;
mod console;
mod openapi;
mod openrtb;

use serde_json::{Value, json};

use crate::support::TestApp;

/// A bid request with these fields beside its id.
fn bid(app: &TestApp, mut fields: Value) -> Value {
    fields["id"] = "r1".into();
    app.post("/openrtb", fields.to_string()).ok()
}

fn view(user: &str, url: &str) -> Value {
    json!({"user_id": user, "url": url})
}
