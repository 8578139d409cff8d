//! What supervisors and Prometheus call. None needs a key.

use axum::extract::State;
use axum::response::Response;
use serde::Serialize;
use utoipa::ToSchema;

use super::AppState;
use super::body::{json, typed};
use super::error::ApiError;

#[derive(Serialize, ToSchema)]
pub struct Probe {
    status: &'static str,
}

/// Check liveness
#[utoipa::path(
    get, path = "/healthz", operation_id = "check_health",
    responses((status = 200, description = "The process answers.", body = Probe)),
)]
pub async fn health() -> Response {
    json(&Probe { status: "ok" })
}

/// Check readiness
///
/// The service listens only once its state is restored. In a cluster, a node must also have caught
/// up with the topic.
#[utoipa::path(
    get, path = "/readyz", operation_id = "check_readiness",
    responses((status = 200, description = "It can score.", body = Probe), (status = 503)),
)]
pub async fn ready(State(app): AppState) -> Result<Response, ApiError> {
    let readiness = app.service.cluster().map_or(Ok(()), |cluster| cluster.readiness());
    readiness.map_err(ApiError::Unavailable)?;
    Ok(json(&Probe { status: "ready" }))
}

/// Scrape the metrics
#[utoipa::path(
    get, path = "/metrics", operation_id = "get_metrics",
    responses((status = 200, description = "Prometheus text.", body = String)),
)]
pub async fn metrics(State(app): AppState) -> Result<Response, ApiError> {
    let service = app.service.clone();
    let text = app.batch_workers.run(move || service.metrics_text()).await?;
    let text = text.map_err(|cause| ApiError::Internal(cause.to_string()))?;
    Ok(typed(prometheus::TEXT_FORMAT, text))
}
