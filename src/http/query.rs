//! A query's parameters, from a URL or from JSON, and what they mean for a caller.

use std::borrow::Cow;
use std::sync::Arc;

use axum::extract::{FromRequestParts, Path};
use axum::http::Uri;
use axum::http::request::Parts;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::App;
use super::error::ApiError;
use crate::domain::event::excerpt;
use crate::domain::limits::ID_BYTES;
use crate::domain::time::{Millis, parse_time};
use crate::service::access::Caller;
use crate::service::catalog::{Catalog, ServedSite};
use crate::service::scoring::Query;

/// Other parameters, such as a cache buster, are ignored.
#[derive(Default, Deserialize)]
#[serde(default, remote = "Self")]
pub struct Params<'a> {
    #[serde(borrow, deserialize_with = "scalar")]
    pub user_id: Option<Cow<'a, str>>,
    #[serde(borrow, deserialize_with = "scalar")]
    pub site: Option<Cow<'a, str>>,
    #[serde(borrow, deserialize_with = "scalar")]
    pub goal: Option<Cow<'a, str>>,
    #[serde(borrow, deserialize_with = "scalar")]
    pub at: Option<Cow<'a, str>>,
}

/// From an object only. The derived code would also take an array of the values.
impl<'de> Deserialize<'de> for Params<'de> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        struct Object;

        impl<'de> Visitor<'de> for Object {
            type Value = Params<'de>;

            fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.write_str(r#"a query such as {"user_id":"u1"}"#)
            }

            fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Params<'de>, A::Error> {
                Params::deserialize(MapAccessDeserializer::new(fields))
            }
        }

        input.deserialize_map(Object)
    }
}

/// A string, or a number as it was written, so that a long integer id keeps its digits.
fn scalar<'de: 'a, 'a, D: Deserializer<'de>>(input: D) -> Result<Option<Cow<'a, str>>, D::Error> {
    let raw = <&RawValue>::deserialize(input)?.get();
    match raw.as_bytes().first() {
        Some(b'n') => Ok(None),
        Some(b'"') if !raw.contains('\\') => Ok(Some(raw[1..raw.len() - 1].into())),
        Some(b'"') => serde_json::from_str(raw).map_err(D::Error::custom),
        Some(b'-' | b'0'..=b'9') => Ok(Some(raw.into())),
        _ => Err(D::Error::custom("expected a string or an integer")),
    }
}

impl<'a> Params<'a> {
    pub fn from_uri(uri: &'a Uri) -> Result<Self, ApiError> {
        let mut params = Self::default();
        for (name, value) in uri.query().unwrap_or_default().split('&').filter_map(decoded_pair) {
            let param = match &*name {
                "user_id" => &mut params.user_id,
                "site" => &mut params.site,
                "goal" => &mut params.goal,
                "at" => &mut params.at,
                _ => continue,
            };
            if param.replace(value).is_some() {
                return Err(ApiError::BadRequest(format!("{name} is given twice; give it once")));
            }
        }
        Ok(params)
    }

    pub fn query<'q>(
        &'q self,
        catalog: &'q Catalog,
        caller: &Caller,
        now: Millis,
    ) -> Result<Query<'q>, ApiError> {
        let user_id = given(&self.user_id).ok_or_else(|| {
            ApiError::BadRequest("user_id is missing; name the user to score".into())
        })?;
        Ok(Query {
            user_id: checked_id("user_id", user_id)?,
            site: self.site(catalog, caller)?,
            goal: given(&self.goal),
            at: self.at(caller, now)?,
        })
    }

    /// The one site to read, if the query or the key names one.
    pub fn site<'c>(
        &self,
        catalog: &'c Catalog,
        caller: &Caller,
    ) -> Result<Option<&'c ServedSite>, ApiError> {
        let Some(name) = given(&self.site).or(caller.site.as_deref()) else { return Ok(None) };
        if !caller.reaches(name) {
            return Err(ApiError::Forbidden(format!(
                "this key cannot read site {}",
                excerpt(name)
            )));
        }
        let unknown =
            || format!("site {} is not configured; /segments shows those that are", excerpt(name));
        catalog.site(name).map(Some).ok_or_else(|| ApiError::BadRequest(unknown()))
    }

    pub fn at(&self, caller: &Caller, now: Millis) -> Result<Millis, ApiError> {
        let Some(text) = given(&self.at) else { return Ok(now) };
        if !caller.is_admin {
            return Err(ApiError::Forbidden(
                "at needs an admin key; leave it out to score now".into(),
            ));
        }
        // An offset's plus sign arrives as a space when the client did not encode it.
        parse_time(text).or_else(|| parse_time(&text.replace(' ', "+"))).ok_or_else(|| {
            let text = excerpt(text);
            ApiError::BadRequest(format!(
                "at is {text}; give RFC 3339 with an offset, or Unix time"
            ))
        })
    }
}

/// Most pairs have nothing to decode, and the decoder takes a byte at a time to find that out.
fn decoded_pair(pair: &str) -> Option<(Cow<'_, str>, Cow<'_, str>)> {
    match memchr::memchr2(b'%', b'+', pair.as_bytes()) {
        None => pair.split_once('=').map(|(name, value)| (name.into(), value.into())),
        Some(_) => form_urlencoded::parse(pair.as_bytes()).next(),
    }
}

fn given<'a>(param: &'a Option<Cow<'_, str>>) -> Option<&'a str> {
    param.as_deref().filter(|text| !text.is_empty())
}

fn checked_id<'a>(name: &str, id: &'a str) -> Result<&'a str, ApiError> {
    if id.len() <= ID_BYTES {
        return Ok(id);
    }
    Err(ApiError::BadRequest(format!("{name} has {} bytes; the limit is {ID_BYTES}", id.len())))
}

/// The `{id}` in a route's path.
pub struct PathId(pub String);

impl FromRequestParts<Arc<App>> for PathId {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, ApiError> {
        let Path(id) = Path::<String>::from_request_parts(parts, app).await.map_err(|_| {
            ApiError::BadRequest(
                "the id in the path is not percent-encoded UTF-8; encode it so".into(),
            )
        })?;
        checked_id("the id in the path", &id)?;
        Ok(Self(id))
    }
}
