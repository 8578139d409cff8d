//! `/users/{id}`: looking at a user, and erasing one.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::Response;

use super::body::json;
use super::error::ApiError;
use super::openapi::inputs::{At, OneSite, UserPath};
use super::query::{Params, PathId};
use super::{AppState, auth};
use crate::service::access::{Caller, Role};
use crate::service::catalog::Catalog;
use crate::service::cluster::Unavailable;
use crate::service::profile::User;

/// Look at a user
#[utoipa::path(
    get, path = "/users/{id}", operation_id = "get_user", security(("key" = ["admin"])),
    params(UserPath, OneSite, At),
    responses(
        (status = 200, description = "Features, scores, reasons and sessions.", body = User),
        (status = 404),
        (status = 503),
    ),
)]
pub async fn get(
    State(app): AppState,
    PathId(id): PathId,
    headers: HeaderMap,
    uri: Uri,
) -> Result<Response, ApiError> {
    let service = app.service.clone();
    let (caller, params) = narrowed(&service.catalog(), &headers, &uri)?;
    let at = params.at(&caller, service.clock.now())?;
    let store = service.store_for(&[(&id, at)]).await;
    if store.is_unavailable(&id) {
        return Err(Unavailable.into());
    }
    let look_up = move || service.catalog().user(&store, &id, at, &caller).map(|user| json(&user));
    let unknown = || ApiError::NotFound("no events are held for this user; check the id".into());
    app.batch_workers.run(look_up).await?.ok_or_else(unknown)
}

/// Erase a user
///
/// Also for an id that is not held, whose events may still be on their way.
#[utoipa::path(
    delete, path = "/users/{id}", operation_id = "erase_user", security(("key" = ["admin"])),
    params(UserPath, OneSite),
    responses((status = 204, description = "The erasure is durable."), (status = 503)),
)]
pub async fn erase(
    State(app): AppState,
    PathId(id): PathId,
    headers: HeaderMap,
    uri: Uri,
) -> Result<StatusCode, ApiError> {
    let service = app.service.clone();
    let (caller, _) = narrowed(&service.catalog(), &headers, &uri)?;
    let store = service.store_to_erase(&id).await?;
    let erasure = app.batch_workers.run(move || service.erasure(&store, &id, &caller)).await?;
    app.service.erase(erasure).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// The admin who is calling, held to the site that their parameters ask about.
fn narrowed<'a>(
    catalog: &Catalog,
    headers: &HeaderMap,
    uri: &'a Uri,
) -> Result<(Caller, Params<'a>), ApiError> {
    let (caller, params) = (auth::caller(catalog, headers, Role::Admin)?, Params::from_uri(uri)?);
    let site = params.site(catalog, &caller)?.map(|site| site.name().into());
    Ok((Caller { site, ..caller }, params))
}
