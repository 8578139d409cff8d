//! What every request meets first. `GET /score` is answered here, ahead of the router, whose
//! matching, extractors and boxed futures would cost more than the score itself.

use std::convert::Infallible;
use std::future::{Ready, ready};
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::extract::{MatchedPath, Request, State};
use axum::http::Method;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::future::{BoxFuture, Either};
use prometheus::Histogram;
use rayon::ThreadPoolBuildError;
use tower::ServiceExt;

use super::error::ErrorCode;
use super::linger::{Lingering, RequestBody};
use super::{App, AppState, auth, router, score};
use crate::service::Service;

const NO_ROUTE: &str = "other";

#[derive(Clone)]
pub struct Front {
    app: Arc<App>,
    router: Router,
    score_latency: Histogram,
}

impl Front {
    pub fn new(service: Arc<Service>) -> Result<Self, ThreadPoolBuildError> {
        let score_latency = service.metrics.latency.with_label_values(&["GET /score"]);
        let app = Arc::new(App::new(service)?);
        Ok(Self { router: router(&app), app, score_latency })
    }

    pub(super) fn service(&self) -> &Service {
        &self.app.service
    }
}

/// Lists the routes, which the router gives away in no other form.
impl std::fmt::Debug for Front {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.router.fmt(out)
    }
}

type Outcome = Result<Response, Infallible>;

impl<B: RequestBody> hyper::service::Service<Request<B>> for Front {
    type Response = Response;
    type Error = Infallible;
    type Future = Either<Ready<Outcome>, BoxFuture<'static, Outcome>>;

    fn call(&self, request: Request<B>) -> Self::Future {
        let (service, started) = (self.service(), Instant::now());
        let catalog = service.catalog();
        if let Err(refusal) = auth::check_origin(&catalog, request.headers()) {
            let response = refusal.into_response();
            count(service, NO_ROUTE, started, &response);
            return Either::Left(ready(Ok(response)));
        }
        // Errors and slow models are rare enough to take the router's way to the same code.
        if request.method() == Method::GET
            && request.uri().path() == "/score"
            && let Ok(Some(response)) =
                score::quick(service, &catalog, request.headers(), request.uri())
        {
            self.score_latency.observe(started.elapsed().as_secs_f64());
            return Either::Left(ready(Ok(response)));
        }
        let request = request.map(|body| Body::new(Lingering::new(body)));
        Either::Right(Box::pin(self.router.clone().oneshot(request)))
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
