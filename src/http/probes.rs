//! What supervisors and Prometheus call. None needs a key.

use axum::{extract::State, response::Response};
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    AppState,
    body::{json, typed},
    error::ApiError,
};

#[derive(Serialize, ToSchema)]
pub struct Probe {
    status: &'static str,
}

pub async fn health() -> Response {
    json(&Probe { status: "ok" })
}

/// The service listens only once its state is restored.
pub async fn ready() -> Response {
    json(&Probe { status: "ready" })
}

pub async fn metrics(State(app): AppState) -> Result<Response, ApiError> {
    let service = app.service.clone();
    let text = app.batch_workers.run(move || service.metrics_text()).await?;
    let text = text.map_err(|cause| ApiError::Internal(cause.to_string()))?;
    Ok(typed(prometheus::TEXT_FORMAT, text))
}
