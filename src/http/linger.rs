//! Letting a refused client finish sending.
//!
//! Most clients read no answer until they have written their whole body. Closing on them would
//! turn a 401, 413 or 429 into a broken pipe, which names no cause and is retried blindly.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::body::{Bytes, HttpBody};
use http_body_util::{BodyExt, Limited};
use hyper::body::{Frame, SizeHint};
use tokio::runtime::Handle;
use tokio::time::timeout;

use crate::domain::limits::BODY_BYTES;

const LINGER_TIME: Duration = Duration::from_secs(5);
const LINGER_BYTES: usize = 8 * BODY_BYTES;

pub trait RequestBody:
    HttpBody<Data = Bytes, Error: Into<axum::BoxError> + Send> + Send + Unpin + 'static
{
}

impl<B: HttpBody<Data = Bytes, Error: Into<axum::BoxError> + Send> + Send + Unpin + 'static>
    RequestBody for B
{
}

/// A body whose unread rest is discarded in the background. `None` once it has ended.
pub struct Lingering<B: RequestBody>(Option<B>);

impl<B: RequestBody> Lingering<B> {
    pub fn new(body: B) -> Self {
        Self((!body.is_end_stream()).then_some(body))
    }
}

impl<B: RequestBody> HttpBody for Lingering<B> {
    type Data = Bytes;
    type Error = B::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, B::Error>>> {
        let Some(body) = &mut self.0 else { return Poll::Ready(None) };
        let frame = ready!(Pin::new(body).poll_frame(context));
        if !matches!(frame, Some(Ok(_))) {
            self.0 = None;
        }
        Poll::Ready(frame)
    }

    fn size_hint(&self) -> SizeHint {
        self.0.as_ref().map_or(SizeHint::with_exact(0), HttpBody::size_hint)
    }
}

impl<B: RequestBody> Drop for Lingering<B> {
    fn drop(&mut self) {
        if let Some(body) = self.0.take()
            && let Ok(runtime) = Handle::try_current()
        {
            let mut rest = Limited::new(body, LINGER_BYTES);
            let discard = async move { while let Some(Ok(_)) = rest.frame().await {} };
            runtime.spawn(timeout(LINGER_TIME, discard));
        }
    }
}
