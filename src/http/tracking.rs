//! `POST /v1/…`: the Segment tracking API, which RudderStack's libraries speak too.

use std::sync::Arc;

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use axum::routing::post;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http_body_util::Limited;
use serde::Serialize;
use utoipa::ToSchema;

use super::body::json;
use super::error::ApiError;
use super::events::ingest;
use super::openapi::messages::Messages;
use super::{App, AppState, auth};
use crate::input::segment::{self, MESSAGE_TYPES};
use crate::service::Service;
use crate::service::access::{Denied, Role};
use crate::service::ingest::Receipt;

/// How much is read from a stranger, in case the body holds a key. Segment's own limit is 500 KB.
const UNKEYED_BYTES: usize = 1 << 20;

/// Always sent with 200, since some clients retry any other success.
#[derive(Serialize, ToSchema)]
pub struct Tracked {
    /// Always true, as in Segment's own answer.
    success: bool,
    #[serde(flatten)]
    receipt: Receipt,
}

pub fn routes() -> Router<Arc<App>> {
    let route = |router: Router<_>, kind: Option<&'static str>| {
        let handler = move |app, headers, body| track(app, kind, headers, body);
        router.route(&format!("/v1/{}", kind.unwrap_or("batch")), post(handler))
    };
    MESSAGE_TYPES.map(Some).into_iter().chain([None]).fold(Router::new(), route)
}

/// Send Segment messages
///
/// Segment's and RudderStack's libraries and webhooks post here. A bad message never fails its batch.
#[utoipa::path(
    post, path = "/v1/batch", operation_id = "send_batch",
    security(("key" = ["ingest"]), ("write_key" = ["ingest"])),
    request_body = Messages,
    responses(
        (status = 200, description = "The accepted messages are durable.", body = Tracked),
        (status = 503),
    ),
)]
// `kind` is the type of the messages that name none.
pub async fn track(
    State(app): AppState,
    kind: Option<&'static str>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, ApiError> {
    let admitted =
        app.service.catalog().access.admit(header_key(&headers).as_deref(), Role::Ingest);
    let (caller, body) = match admitted {
        Err(Denied::NoKey) if body.size_hint().lower() <= UNKEYED_BYTES as u64 => {
            (None, Body::new(Limited::new(body, UNKEYED_BYTES)))
        }
        admitted => (Some(admitted.map_err(refusal)?), body),
    };
    let read = move |service: &Service, bytes: &[u8]| {
        let body = segment::Body::new(bytes);
        let batch = body.batch()?;
        let by_write_key =
            || service.catalog().access.admit(batch.write_key().as_deref(), Role::Ingest);
        let caller = caller.map_or_else(by_write_key, Ok).map_err(refusal)?;
        let mut intake = service.intake(&caller, bytes.len());
        batch.events(kind, Some(intake.received())).for_each(|event| intake.offer(event.as_ref()));
        Ok(intake)
    };
    Ok(json(&Tracked { success: true, receipt: ingest(&app, body, read).await? }))
}

/// The user name of Basic authentication, as the libraries send it, or a bearer key.
fn header_key(headers: &HeaderMap) -> Option<String> {
    let Some(encoded) = auth::credentials(headers, "Basic") else {
        return auth::credentials(headers, "Bearer").map(str::to_owned);
    };
    // What cannot be decoded reads as an empty key, which is never configured.
    let decoded = BASE64_STANDARD.decode(encoded).unwrap_or_default();
    let pair = String::from_utf8_lossy(&decoded);
    Some(pair.rsplit_once(':').map_or(&*pair, |(user, _)| user).to_owned())
}

fn refusal(denied: Denied) -> ApiError {
    match denied {
        Denied::NoKey => ApiError::Unauthorized(
            "an ingest key is needed; send it as the Basic user name, or as writeKey in a body of \
             at most 1 MiB",
        ),
        other => other.into(),
    }
}
