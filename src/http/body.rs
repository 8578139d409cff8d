//! Bodies in and out. Those coming in are bounded in size, in time, and in total.

use std::borrow::Cow;
use std::sync::Arc;

use axum::body::{Body, HttpBody};
use axum::http::{HeaderValue, header};
use axum::response::Response;
use http_body_util::BodyExt;
use serde::Serialize;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::error::ApiError;
use crate::domain::limits::BODY_BYTES;
use crate::domain::time::Span;
use crate::input::gzip;
use crate::service::workers::Workers;

/// A plain body up to this size takes less time to handle than to hand to another thread.
const INLINE_BYTES: usize = 4 << 10;
/// Single queries and events cost no more than their connection does, and are never shed for space.
const FREE_BYTES: usize = 1 << 10;

/// The memory that one kind of request may hold between them.
pub struct Budget {
    bytes: Arc<Semaphore>,
    timeout: Span,
}

/// A request's body, and its share of the budget.
pub struct Received {
    bytes: Vec<u8>,
    share: Share,
}

pub struct Share {
    budget: Arc<Semaphore>,
    permit: Option<OwnedSemaphorePermit>,
}

impl Budget {
    pub fn new(max_memory: usize, timeout: Span) -> Self {
        let bytes = (max_memory / 16).clamp(BODY_BYTES + BODY_BYTES / 4, 16 * BODY_BYTES);
        Self { bytes: Arc::new(Semaphore::new(bytes)), timeout }
    }

    pub async fn read(&self, mut body: Body) -> Result<Received, ApiError> {
        let too_large = || {
            ApiError::TooLarge(format!(
                "the body is larger than {BODY_BYTES} bytes; send smaller batches"
            ))
        };
        let declared =
            usize::try_from(body.size_hint().lower()).ok().filter(|&size| size <= BODY_BYTES);
        // Untouched capacity takes no memory, so a client pays only for what it has sent.
        let mut bytes = Vec::with_capacity(declared.ok_or_else(too_large)?);
        let mut share = Share { budget: self.bytes.clone(), permit: None };
        let read = async {
            while let Some(frame) = body.frame().await {
                let frame = frame.map_err(|cause| {
                    ApiError::BadRequest(format!("the body broke off: {cause}"))
                })?;
                let data = frame.into_data().unwrap_or_default();
                if bytes.len() + data.len() > BODY_BYTES {
                    return Err(too_large());
                }
                share.cover(bytes.len() + data.len())?;
                bytes.extend_from_slice(&data);
            }
            Ok(())
        };
        tokio::time::timeout(self.timeout.duration(), read).await.map_err(|_| {
            ApiError::Timeout(format!(
                "the body took over {} to arrive; send smaller ones",
                self.timeout
            ))
        })??;
        Ok(Received { bytes, share })
    }
}

impl Share {
    /// Grows the share to `bytes`, or sheds the request.
    pub fn cover(&mut self, bytes: usize) -> Result<(), ApiError> {
        let held = self.permit.as_ref().map_or(0, OwnedSemaphorePermit::num_permits);
        let more = bytes.saturating_sub(FREE_BYTES + held);
        if more > 0 {
            let more = self.budget.clone().try_acquire_many_owned(more as u32);
            let more = more.map_err(|_| ApiError::Overloaded)?;
            match &mut self.permit {
                Some(permit) => permit.merge(more),
                None => self.permit = Some(more),
            }
        }
        Ok(())
    }
}

impl Received {
    /// The body, expanded, if it is small enough to handle on a request thread.
    pub fn small(&self) -> Option<Cow<'_, [u8]>> {
        (self.bytes.len() <= INLINE_BYTES).then(|| gzip::expand(&self.bytes, INLINE_BYTES).ok())?
    }

    /// Expands and handles the body on one of the workers.
    pub async fn handle_on<R: Send + 'static>(
        self,
        workers: &Workers,
        handle: impl FnOnce(&[u8]) -> Result<R, ApiError> + Send + 'static,
    ) -> Result<(R, Share), ApiError> {
        let Self { bytes, share } = self;
        workers.run(move || Ok((handle(&gzip::expand(&bytes, BODY_BYTES)?)?, share))).await?
    }

    /// Handles a small body at once, and any other on one of the workers.
    pub async fn handle<R: Send + 'static>(
        self,
        workers: &Workers,
        handle: impl FnOnce(&[u8]) -> Result<R, ApiError> + Send + 'static,
    ) -> Result<(R, Share), ApiError> {
        if let Some(bytes) = self.small() {
            return Ok((handle(&bytes)?, self.share));
        }
        self.handle_on(workers, handle).await
    }

    /// [`Self::handle`], but gives the body back to be handled again.
    pub async fn peek<R: Send + 'static>(
        self,
        workers: &Workers,
        peek: impl FnOnce(&[u8]) -> Result<R, ApiError> + Send + 'static,
    ) -> Result<(R, Self), ApiError> {
        if let Some(bytes) = self.small() {
            return Ok((peek(&bytes)?, self));
        }
        workers.run(move || Ok((peek(&gzip::expand(&self.bytes, BODY_BYTES)?)?, self))).await?
    }
}

pub fn json(value: &impl Serialize) -> Response {
    let mut bytes = Vec::with_capacity(256);
    write_json(&mut bytes, value);
    typed("application/json", bytes)
}

pub fn write_json(bytes: &mut Vec<u8>, value: &impl Serialize) {
    serde_json::to_writer(bytes, value).expect("plain data, written to memory");
}

pub fn typed(content_type: &'static str, body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}
