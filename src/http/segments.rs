//! `/segments`: their definitions and sizes, one user's membership, and all of a segment's members.

use std::io;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, Uri};
use axum::response::Response;
use serde::Serialize;
use tokio::sync::mpsc;
use utoipa::ToSchema;

use super::body::{json, typed};
use super::error::ApiError;
use super::openapi::inputs::{At, SegmentPath, UserId};
use super::query::{Params, PathId};
use super::{AppState, auth};
use crate::domain::event::excerpt;
use crate::domain::segment::Segment;
use crate::domain::time::Millis;
use crate::input::sheet::write_row;
use crate::service::Service;
use crate::service::access::{Caller, Role};
use crate::service::catalog::{Catalog, ServedSite};
use crate::service::census::Census;
use crate::service::cluster::Unavailable;
use crate::service::scoring::{Query, Status};
use crate::threads::{self, Priority};

const CHUNK_BYTES: usize = 64 << 10;

#[derive(Serialize, ToSchema)]
pub struct Segments<'a> {
    segments: Vec<Listed<'a>>,
}

#[derive(Serialize, ToSchema)]
struct Listed<'a> {
    id: &'a str,
    site: &'a str,
    #[serde(flatten)]
    definition: &'a Segment,
}

#[derive(Serialize, ToSchema)]
pub struct Member<'a> {
    segment: &'a str,
    user_id: &'a str,
    member: bool,
}

/// List the segments
#[utoipa::path(
    get, path = "/segments", operation_id = "list_segments", security(("key" = ["score"])),
    responses((status = 200, description = "Those that the key reaches.", body = Segments)),
)]
pub async fn list(State(app): AppState, headers: HeaderMap) -> Result<Response, ApiError> {
    let catalog = app.service.catalog();
    let caller = auth::caller(&catalog, &headers, Role::Score)?;
    let mut segments = Vec::new();
    for site in catalog.sites.iter().filter(|site| caller.reaches(site.name())) {
        let listed = site.segments.iter().map(|it| Listed {
            id: &it.id,
            site: site.name(),
            definition: &it.segment,
        });
        segments.extend(listed);
    }
    Ok(json(&Segments { segments }))
}

/// Count each segment's members
///
/// Exact for up to 100,000 ids, or fewer with a slow model, and from a sample beyond that.
#[utoipa::path(
    get, path = "/segments/sizes", operation_id = "count_members", security(("key" = ["admin"])),
    responses((status = 200, description = "For the sites that the key reaches.", body = Census), (status = 503)),
)]
pub async fn sizes(State(app): AppState, headers: HeaderMap) -> Result<Response, ApiError> {
    let service = app.service.clone();
    let caller = auth::caller(&service.catalog(), &headers, Role::Admin)?;
    Ok(json(&*app.census_workers.run(move || service.audit_now(&caller)).await??))
}

/// Ask whether a user is in a segment
#[utoipa::path(
    get, path = "/segments/{id}", operation_id = "get_membership", security(("key" = ["score"])),
    params(SegmentPath, UserId, At),
    responses((status = 200, description = "Also for a miss.", body = Member), (status = 404), (status = 503)),
)]
pub async fn membership(
    State(app): AppState,
    PathId(id): PathId,
    headers: HeaderMap,
    uri: Uri,
) -> Result<Response, ApiError> {
    let (service, catalog) = (app.service.clone(), Arc::clone(&app.service.catalog()));
    let caller = auth::caller(&catalog, &headers, Role::Score)?;
    let (is_slow, now) = (site_of(&catalog, &caller, &id)?.is_slow, service.clock.now());
    let params = Params::from_uri(&uri)?;
    let Query { user_id, at, .. } = params.query(&catalog, &caller, now)?;
    let (store, user_id) = (service.store_for(&[(user_id, at)]).await, user_id.to_owned());
    let look_up = move || {
        let (site, user_id) = (Some(site_of(&catalog, &caller, &id)?), user_id.as_str());
        let answer = catalog.answer(&store, Query { user_id, site, goal: None, at });
        service.metrics.count_answer(&answer);
        if answer.status == Status::Unavailable {
            return Err(Unavailable.into());
        }
        Ok(json(&Member { segment: &id, user_id, member: answer.membership(&id).is_some() }))
    };
    if is_slow { app.model_workers.run(look_up).await? } else { look_up() }
}

/// Export a segment's members
#[utoipa::path(
    get, path = "/segments/{id}/users", operation_id = "export_members", security(("key" = ["admin"])),
    params(SegmentPath, At),
    responses(
        (status = 200, description = "user_id,probability", content((String = "text/csv"))),
        (status = 404),
        (status = 429),
        (status = 503),
    ),
)]
// Streams from a thread of its own, which waits whenever the client does.
pub async fn members(
    State(app): AppState,
    PathId(id): PathId,
    headers: HeaderMap,
    uri: Uri,
) -> Result<Response, ApiError> {
    let (service, catalog) = (app.service.clone(), Arc::clone(&app.service.catalog()));
    let caller = auth::caller(&catalog, &headers, Role::Admin)?;
    site_of(&catalog, &caller, &id)?;
    let at = Params::from_uri(&uri)?.at(&caller, service.clock.now())?;
    let permit = app.exports.clone().try_acquire_owned().map_err(|_| ApiError::Overloaded)?;
    service.check_shards().await?;
    let (chunks, mut received) = mpsc::channel(2);
    let export = move || {
        let _permit = permit;
        let send = |chunk| chunks.blocking_send(io::Result::Ok(chunk)).map_err(io::Error::other);
        // When a shard is lost midway, the error breaks the body off, so that it cannot pass for whole.
        write_members(&service, &catalog, &id, at, send)
            .or_else(|e| chunks.blocking_send(Err(e)))
            .ok()
    };
    threads::spawn("export", Priority::Bulk, export)
        .map_err(|cause| ApiError::Internal(cause.to_string()))?;
    let stream = futures_util::stream::poll_fn(move |context| received.poll_recv(context));
    Ok(typed("text/csv; charset=utf-8", Body::from_stream(stream)))
}

/// Lists each of a person's ids, since a bidder may hold any of them.
fn write_members(
    service: &Service,
    catalog: &Catalog,
    segment: &str,
    at: Millis,
    send: impl Fn(Vec<u8>) -> io::Result<()>,
) -> io::Result<()> {
    let Some((site, _)) = catalog.segment(segment) else { return Ok(()) };
    let mut chunk = Vec::new();
    write_row(&mut chunk, ["user_id", "probability"])?;
    service.scan(site, at, |store, ids| {
        for user_id in ids {
            threads::give_way();
            let answer = catalog.answer(store, Query { user_id, site: Some(site), goal: None, at });
            if let Some(member) = answer.membership(segment) {
                let probability = member.probability.map(|p| p.to_string()).unwrap_or_default();
                write_row(&mut chunk, [user_id, &probability])?;
            }
            if chunk.len() >= CHUNK_BYTES {
                send(std::mem::take(&mut chunk))?;
            }
        }
        Ok(())
    })?;
    send(chunk)
}

fn site_of<'a>(
    catalog: &'a Catalog,
    caller: &Caller,
    segment: &str,
) -> Result<&'a ServedSite, ApiError> {
    if segment.split_once(':').is_some_and(|(site, _)| !caller.reaches(site)) {
        return Err(ApiError::Forbidden("this key cannot read another site's segments".into()));
    }
    let missing = || format!("there is no segment {}; /segments lists them", excerpt(segment));
    catalog.segment(segment).map(|(site, _)| site).ok_or_else(|| ApiError::NotFound(missing()))
}
