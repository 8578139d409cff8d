//! `/openapi.json`, gathered from the handlers' annotations.

pub mod bid;
mod errors;
pub mod inputs;
mod leniency;
pub mod messages;

use std::sync::{Arc, LazyLock};

use axum::extract::State;
use axum::response::Response;
use serde_json::{Value, json};
use utoipa::OpenApi;
use utoipa::openapi::security::{HttpAuthScheme, HttpBuilder, SecurityScheme};
use utoipa::openapi::{self, HttpMethod};

use super::body::json;
use super::error::{ApiError, ErrorBody};
use super::{AppState, console, events, models, openrtb, probes, score, segments, tracking, users};
use crate::input::segment::MESSAGE_TYPES;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "kehai",
        description = "Page views in, calibrated scores and segments out. Any request body may be \
                       gzipped, and its Content-Type is ignored. A service with no keys is open."
    ),
    paths(
        events::post,
        tracking::track,
        score::get,
        score::post,
        openrtb::post,
        segments::list,
        segments::sizes,
        segments::membership,
        segments::members,
        users::get,
        users::erase,
        models::list,
        models::reload,
        probes::health,
        probes::ready,
        probes::metrics,
        get,
        console::get,
    ),
    components(schemas(ErrorBody, inputs::Site, inputs::TimeText))
)]
struct Annotated;

/// Read this document
#[utoipa::path(
    get, path = "/openapi.json", operation_id = "get_openapi",
    responses((status = 200, description = "OpenAPI 3.1.", body = Object)),
)]
pub async fn get(State(app): AppState) -> Result<Response, ApiError> {
    static DOCUMENT: LazyLock<Value> = LazyLock::new(|| {
        let mut document = json!(document());
        leniency::describe(&mut document["components"]["schemas"]);
        document
    });
    let catalog = Arc::clone(&app.service.catalog());
    let describe = move || {
        let (mut document, sites) =
            (DOCUMENT.clone(), catalog.sites.iter().map(|site| site.name()));
        document["components"]["schemas"]["Site"]["enum"] = sites.chain([""]).collect();
        json(&document)
    };
    Ok(app.batch_workers.run(describe).await?)
}

fn document() -> openapi::OpenApi {
    let mut document = Annotated::openapi();
    document.info.license = None;
    add_keys(document.components.get_or_insert_default());
    add_message_routes(&mut document.paths);
    for (path, item) in &mut document.paths.paths {
        for operation in [&mut item.get, &mut item.post, &mut item.delete].into_iter().flatten() {
            operation.tags = Some(vec![tag(path).to_owned()]);
            errors::describe(operation);
        }
    }
    document
}

fn add_keys(components: &mut openapi::Components) {
    let mut add = |name, scheme, description| {
        let scheme = HttpBuilder::new().scheme(scheme).description(Some(description));
        components.add_security_scheme(name, SecurityScheme::Http(scheme.build()));
    };
    let by_role = "A key from [auth] with the role that the operation names, or an admin key.";
    add("key", HttpAuthScheme::Bearer, by_role);
    add("write_key", HttpAuthScheme::Basic, "An ingest key as the user name, with no password.");
}

/// Each type of message has a route, and they share the batch's handler.
fn add_message_routes(paths: &mut openapi::Paths) {
    let Some(batch) = paths.get_path_operation("/v1/batch", HttpMethod::Post).cloned() else {
        return;
    };
    for kind in MESSAGE_TYPES {
        let mut operation = batch.clone();
        operation.operation_id = Some(format!("send_{kind}"));
        operation.summary = Some(format!("Send Segment messages whose type is {kind} by default"));
        paths.add_path_operation(format!("/v1/{kind}"), vec![HttpMethod::Post], operation);
    }
}

/// Generated clients make a class of each tag.
fn tag(path: &str) -> &str {
    match path.split('/').nth(1).unwrap_or_default() {
        "v1" => "tracking",
        "openrtb" => "score",
        resource @ ("events" | "score" | "segments" | "users" | "models") => resource,
        _ => "service",
    }
}
