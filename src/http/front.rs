//! What every request meets first. `GET /score` is answered here, ahead of the router, whose
//! matching, extractors and layers would cost more than the score itself.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Instant;
use std::{fmt, io};

use axum::Router;
use axum::body::Body;
use axum::extract::{MatchedPath, Request, State};
use axum::http::Method;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::future::BoxFuture;
use prometheus::Histogram;
use tower::ServiceExt;

use super::error::ErrorCode;
use super::linger::{Lingering, RequestBody};
use super::{App, AppState, auth, router, score};
use crate::service::Service;

const NO_ROUTE: &str = "other";

#[derive(Clone)]
pub struct Front(Arc<Inner>);

struct Inner {
    app: Arc<App>,
    router: Router,
    score_latency: Histogram,
}

impl Front {
    pub fn new(service: Arc<Service>) -> io::Result<Self> {
        let score_latency = service.metrics.latency.with_label_values(&["GET /score"]);
        let app = Arc::new(App::new(service)?);
        Ok(Self(Arc::new(Inner { router: router(&app), app, score_latency })))
    }

    pub(super) fn service(&self) -> &Service {
        &self.0.app.service
    }
}

/// Lists the routes, which the router gives away in no other form.
impl fmt::Debug for Front {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.router.fmt(out)
    }
}

impl<B: RequestBody> hyper::service::Service<Request<B>> for Front {
    type Response = Response;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Response, Infallible>>;

    fn call(&self, request: Request<B>) -> Self::Future {
        let (front, started) = (self.clone(), Instant::now());
        let (parts, body) = request.into_parts();
        Box::pin(async move {
            let (service, Inner { router, score_latency, .. }) = (front.service(), &*front.0);
            if let Err(refusal) = auth::check_origin(&service.catalog(), &parts.headers) {
                let response = refusal.into_response();
                count(service, NO_ROUTE, started, &response);
                return Ok(response);
            }
            // Errors and slow models are rare enough to take the router's way to the same code.
            if parts.method == Method::GET
                && parts.uri.path() == "/score"
                && let Ok(Some(response)) = score::quick(service, &parts.headers, &parts.uri).await
            {
                score_latency.observe(started.elapsed().as_secs_f64());
                return Ok(response);
            }
            let request = Request::from_parts(parts, Body::new(Lingering::new(body)));
            // Boxed, so that a score's future stays small.
            Box::pin(router.clone().oneshot(request)).await
        })
    }
}

pub(super) async fn measure(State(app): AppState, request: Request, next: Next) -> Response {
    let started = Instant::now();
    // Clients choose methods and paths freely, so neither may become a label unchecked.
    let is_routed = matches!(*request.method(), Method::GET | Method::POST | Method::DELETE);
    let path = request.extensions().get::<MatchedPath>().filter(|_| is_routed);
    let route = path.map(|path| [request.method().as_str(), path.as_str()].join(" "));
    let response = next.run(request).await;
    count(&app.service, route.as_deref().unwrap_or(NO_ROUTE), started, &response);
    response
}

fn count(service: &Service, route: &str, started: Instant, response: &Response) {
    service.metrics.latency.with_label_values(&[route]).observe(started.elapsed().as_secs_f64());
    if let Some(ErrorCode(code)) = response.extensions().get() {
        service.metrics.errors.with_label_values(&[route, code]).inc();
    }
}
