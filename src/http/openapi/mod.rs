//! `/openapi.json`, gathered from the handlers' annotations.

mod errors;
pub mod inputs;

use std::sync::LazyLock;

use axum::response::Response;
use utoipa::{
    OpenApi,
    openapi::{
        self,
        security::{HttpAuthScheme, HttpBuilder, SecurityScheme},
    },
};

use super::{
    body::{typed, write_json},
    error::ErrorBody,
    events, models, probes, score, segments, users,
};

#[derive(OpenApi)]
#[openapi(
    info(
        title = "kehai",
        description = "Page views in, calibrated scores and segments out. Any request body may be \
                       gzipped, and its Content-Type is ignored. A service with no keys is open."
    ),
    paths(
        events::post,
        score::get,
        score::post,
        segments::list,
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
    ),
    components(schemas(ErrorBody))
)]
struct Annotated;

/// Read this document
#[utoipa::path(
    get, path = "/openapi.json", operation_id = "get_openapi",
    responses((status = 200, description = "OpenAPI 3.1.", body = Object)),
)]
pub async fn get() -> Response {
    static DOCUMENT: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let mut bytes = Vec::new();
        write_json(&mut bytes, &document());
        bytes
    });
    typed("application/json", DOCUMENT.as_slice())
}

fn document() -> openapi::OpenApi {
    let mut document = Annotated::openapi();
    document.info.license = None;
    let key = HttpBuilder::new().scheme(HttpAuthScheme::Bearer).description(Some(
        "A key from [auth] with the role that the operation names. An admin key has every role.",
    ));
    let components = document.components.get_or_insert_default();
    components.add_security_scheme("key", SecurityScheme::Http(key.build()));
    for (path, item) in &mut document.paths.paths {
        for operation in [&mut item.get, &mut item.post, &mut item.delete].into_iter().flatten() {
            operation.tags = Some(vec![tag(path).to_owned()]);
            errors::describe(operation);
        }
    }
    document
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
