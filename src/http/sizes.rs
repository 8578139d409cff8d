//! `GET /segments/sizes`.

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;

use super::body::json;
use super::error::ApiError;
use super::{AppState, auth};
use crate::service::access::Role;
use crate::service::census::{Census, IDS_READ};

/// Count each segment's members
///
/// Exact for up to 100,000 ids, or fewer with a slow model, and from a sample beyond that.
#[utoipa::path(
    get, path = "/segments/sizes", operation_id = "count_members", security(("key" = ["admin"])),
    responses((status = 200, description = "For the sites that the key reaches.", body = Census), (status = 503)),
)]
pub async fn get(State(app): AppState, headers: HeaderMap) -> Result<Response, ApiError> {
    let service = app.service.clone();
    let caller = auth::caller(&service.catalog(), &headers, Role::Admin)?;
    Ok(json(&app.census_workers.run(move || service.census(&caller, IDS_READ)).await??))
}
