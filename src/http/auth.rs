//! Who is calling.

use std::net::IpAddr;

use axum::http::{HeaderMap, HeaderName, header};

use super::error::ApiError;
use crate::service::access::{Caller, Role};
use crate::service::catalog::Catalog;

pub fn caller(catalog: &Catalog, headers: &HeaderMap, role: Role) -> Result<Caller, ApiError> {
    Ok(catalog.access.admit(credentials(headers, "Bearer"), role)?)
}

/// What follows the scheme in the `Authorization` header.
pub fn credentials<'a>(headers: &'a HeaderMap, scheme: &str) -> Option<&'a str> {
    let (given, credentials) = text(headers, header::AUTHORIZATION)?.split_once(' ')?;
    given.eq_ignore_ascii_case(scheme).then(|| credentials.trim())
}

/// With no keys, only the loopback address keeps others out. A web page can reach that too, from
/// its own origin or by pointing its own name at it, and the browser then says so in these headers.
pub fn check_origin(catalog: &Catalog, headers: &HeaderMap) -> Result<(), ApiError> {
    if !catalog.access.is_open() {
        return Ok(());
    }
    let host = text(headers, header::HOST);
    let own_origin = |origin: &str| origin.strip_prefix("http://").is_some_and(|o| Some(o) == host);
    let foreign = if !host.is_none_or(is_loopback) {
        "Host"
    } else if !text(headers, header::ORIGIN).is_none_or(own_origin) {
        "Origin"
    } else {
        return Ok(());
    };
    let remedy = "call it as localhost or 127.0.0.1, or set keys under [auth]";
    Err(ApiError::Forbidden(format!(
        "a service with no keys refuses a foreign {foreign}; {remedy}"
    )))
}

fn is_loopback(host: &str) -> bool {
    let name = match host.rsplit_once(':') {
        Some((name, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => name,
        _ => host,
    };
    name == "127.0.0.1"
        || name.eq_ignore_ascii_case("localhost")
        || name.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// A value that is not text reads as empty, which no check accepts.
fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}
