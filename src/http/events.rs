//! `POST /events`.

use axum::body::Body;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;

use super::body::json;
use super::error::ApiError;
use super::openapi::inputs::Events;
use super::{App, AppState, auth};
use crate::input::json::read_events;
use crate::service::Service;
use crate::service::access::Role;
use crate::service::ingest::{Intake, Receipt};

/// Send events
///
/// One event, an array of them, or JSON lines. A bad event never fails its batch.
#[utoipa::path(
    post, path = "/events", operation_id = "send_events", security(("key" = ["ingest"])),
    request_body = Events,
    responses(
        (status = 200, description = "The accepted events are durable.", body = Receipt),
        (status = 503),
    ),
)]
pub async fn post(
    State(app): AppState,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, ApiError> {
    let caller = auth::caller(&app.service.catalog(), &headers, Role::Ingest)?;
    let read = move |service: &Service, body: &[u8]| {
        let mut intake = service.intake(&caller, body.len());
        read_events(body, |event| intake.offer(event))?;
        Ok(intake)
    };
    Ok(json(&ingest(&app, body, read).await?))
}

/// Takes a body through `read` to the log, within the ingest budget.
pub async fn ingest(
    app: &App,
    body: Body,
    read: impl FnOnce(&Service, &[u8]) -> Result<Intake, ApiError> + Send + 'static,
) -> Result<Receipt, ApiError> {
    let (service, body) = (app.service.clone(), app.ingest_budget.read(body).await?);
    service.check_memory()?;
    let (intake, mut share) =
        body.handle(&app.ingest_workers, move |body| read(&service, body)).await?;
    share.cover(intake.bytes())?;
    Ok(app.service.commit(intake).await?)
}
