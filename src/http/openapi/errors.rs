//! The errors of each operation. Most follow from what it takes; a handler lists only the others.

use utoipa::openapi::header::HeaderBuilder;
use utoipa::openapi::path::Operation;
use utoipa::openapi::{Content, Ref, ResponseBuilder};
use utoipa::{PartialSchema, ToSchema};

use crate::http::error::ErrorBody;

pub fn describe(operation: &mut Operation) {
    let has_body = operation.request_body.is_some();
    let has_input = has_body || operation.parameters.is_some();
    let has_role = operation.security.is_some();
    let errors = [
        ("400", has_input, "bad_request: a parameter or the body cannot be used."),
        ("401", has_role, "unauthorized: the key is missing or not configured."),
        ("403", true, "forbidden: the key lacks the role or site, or Host or Origin is foreign."),
        ("404", false, "not_found: there is no such segment or user."),
        ("408", has_body, "timeout: the body took too long to arrive."),
        ("413", has_body, "too_large: over 16 MiB once expanded, or over 10,000 items."),
        ("429", has_body, "overloaded: too many such requests are in progress."),
        ("500", true, "internal: a fault in kehai."),
        (
            "503",
            false,
            "Nothing can be stored for now, or a shard does not answer; the code says why.",
        ),
    ];
    let responses = &mut operation.responses.responses;
    for (status, is_implied, meaning) in errors {
        if is_implied || responses.contains_key(status) {
            responses.insert(status.to_owned(), error(status, meaning).build().into());
        }
    }
}

fn error(status: &str, meaning: &str) -> ResponseBuilder {
    let body = Content::new(Some(Ref::from_schema_name(ErrorBody::name())));
    let response = ResponseBuilder::new().description(meaning).content("application/json", body);
    if !matches!(status, "429" | "503") {
        return response;
    }
    let wait = HeaderBuilder::new().schema(Some(u32::schema())).description(Some("In seconds."));
    response.header("Retry-After", wait.build())
}
