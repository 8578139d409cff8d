//! Every way that a request can fail, and the status of each.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use super::body::json;
use crate::input::json::BodyError;
use crate::service::access::Denied;
use crate::service::cluster::Unavailable;
use crate::service::ingest::IngestError;
use crate::service::workers::Panicked;

/// Each message names the cause and the remedy.
#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error("{0}")]
    BadRequest(String),
    #[error("{0}")]
    Unauthorized(&'static str),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    NotFound(String),
    #[error("this route does not take that method; the Allow header lists those it takes")]
    MethodNotAllowed,
    #[error("{0}")]
    Timeout(String),
    #[error("{0}")]
    TooLarge(String),
    #[error("too many requests of this kind are in progress; retry shortly")]
    Overloaded,
    #[error("{0}")]
    Unavailable(String),
    #[error(transparent)]
    Ingest(#[from] IngestError),
    #[error("the request failed inside kehai ({0}); please report it")]
    Internal(String),
}

#[derive(Serialize, ToSchema)]
pub struct ErrorBody {
    pub code: &'static str,
    pub message: String,
}

/// Left on an error's response, for the metrics.
#[derive(Clone, Copy)]
pub struct ErrorCode(pub &'static str);

impl ApiError {
    fn status_and_code(&self) -> (StatusCode, &'static str) {
        match self {
            Self::BadRequest(_) => (StatusCode::BAD_REQUEST, "bad_request"),
            Self::Unauthorized(_) => (StatusCode::UNAUTHORIZED, "unauthorized"),
            Self::Forbidden(_) => (StatusCode::FORBIDDEN, "forbidden"),
            Self::NotFound(_) => (StatusCode::NOT_FOUND, "not_found"),
            Self::MethodNotAllowed => (StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed"),
            Self::Timeout(_) => (StatusCode::REQUEST_TIMEOUT, "timeout"),
            Self::TooLarge(_) => (StatusCode::PAYLOAD_TOO_LARGE, "too_large"),
            Self::Overloaded => (StatusCode::TOO_MANY_REQUESTS, "overloaded"),
            Self::Unavailable(_) => (StatusCode::SERVICE_UNAVAILABLE, "unavailable"),
            Self::Ingest(IngestError::MemoryFull(_)) => {
                (StatusCode::SERVICE_UNAVAILABLE, "memory_full")
            }
            Self::Ingest(IngestError::Log(_)) => {
                (StatusCode::SERVICE_UNAVAILABLE, "log_unavailable")
            }
            Self::Internal(_) => (StatusCode::INTERNAL_SERVER_ERROR, "internal"),
        }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let (status, code) = self.status_and_code();
        let mut response = json(&ErrorBody { code, message: self.to_string() });
        *response.status_mut() = status;
        response.extensions_mut().insert(ErrorCode(code));
        let advice = match self {
            Self::Unauthorized(_) => Some((header::WWW_AUTHENTICATE, "Bearer")),
            Self::Overloaded | Self::Unavailable(_) => Some((header::RETRY_AFTER, "1")),
            Self::Ingest(_) => Some((header::RETRY_AFTER, "5")),
            _ => None,
        };
        response
            .headers_mut()
            .extend(advice.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}

impl From<Denied> for ApiError {
    fn from(denied: Denied) -> Self {
        match denied {
            Denied::NoKey => {
                Self::Unauthorized("a key is needed; send it as Authorization: Bearer KEY")
            }
            Denied::UnknownKey => {
                Self::Unauthorized("this key is not configured; check it against [auth]")
            }
            Denied::WrongRole(role) => {
                Self::Forbidden(format!("this route needs a key with the {} role", role.name()))
            }
        }
    }
}

impl From<BodyError> for ApiError {
    fn from(error: BodyError) -> Self {
        match error {
            BodyError::TooLarge { .. } | BodyError::TooManyEvents => {
                Self::TooLarge(error.to_string())
            }
            _ => Self::BadRequest(error.to_string()),
        }
    }
}

impl From<Unavailable> for ApiError {
    fn from(cause: Unavailable) -> Self {
        Self::Unavailable(cause.to_string())
    }
}

impl From<Panicked> for ApiError {
    fn from(cause: Panicked) -> Self {
        Self::Internal(cause.to_string())
    }
}
