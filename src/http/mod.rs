//! The HTTP interface: a file per resource, behind one front.

mod asker;
mod auth;
mod body;
mod console;
mod error;
mod events;
mod front;
mod linger;
mod models;
mod openapi;
mod openrtb;
mod peer;
mod probes;
mod query;
mod score;
mod segments;
pub mod server;
mod tracking;
mod users;

use std::io;
use std::sync::Arc;

use axum::routing::{get, post};
use axum::{Router, middleware};
use tokio::sync::Semaphore;

use self::body::Budget;
use self::error::ApiError;
pub use self::front::Front;
use crate::service::Service;
use crate::service::workers::Workers;
use crate::threads::Priority;

const EXPORTS_AT_ONCE: usize = 4;

/// What every handler has. Each kind of work has threads and memory of its own, so that none can
/// crowd out another.
struct App {
    service: Arc<Service>,
    ingest_workers: Workers,
    ingest_budget: Budget,
    /// Batches of queries, and admin requests.
    batch_workers: Workers,
    query_budget: Budget,
    /// Single queries that need a slow model.
    model_workers: Workers,
    bid_budget: Budget,
    census_workers: Workers,
    exports: Arc<Semaphore>,
}

type AppState = axum::extract::State<Arc<App>>;

impl App {
    fn new(service: Arc<Service>) -> io::Result<Self> {
        let timeout = service.catalog().config.server.body_timeout;
        Ok(Self {
            ingest_workers: Workers::new("ingest", Priority::Bulk)?,
            ingest_budget: Budget::new(service.max_memory, timeout),
            batch_workers: Workers::new("batch", Priority::Scoring)?,
            query_budget: Budget::new(service.max_memory, timeout),
            model_workers: Workers::new("model", Priority::Scoring)?,
            bid_budget: Budget::new(service.max_memory, timeout),
            census_workers: Workers::new("census", Priority::Bulk)?,
            exports: Arc::new(Semaphore::new(EXPORTS_AT_ONCE)),
            service,
        })
    }
}

fn router(app: &Arc<App>) -> Router {
    Router::new()
        .route("/events", post(events::post))
        .merge(tracking::routes())
        .merge(peer::routes(app))
        .route("/score", get(score::get).post(score::post))
        .route("/openrtb", post(openrtb::post))
        .route("/segments", get(segments::list))
        .route("/segments/sizes", get(segments::sizes))
        .route("/segments/{id}", get(segments::membership))
        .route("/segments/{id}/users", get(segments::members))
        .route("/users/{id}", get(users::get).delete(users::erase))
        .route("/models", get(models::list))
        .route("/models/reload", post(models::reload))
        .route("/healthz", get(probes::health))
        .route("/readyz", get(probes::ready))
        .route("/metrics", get(probes::metrics))
        .route("/openapi.json", get(openapi::get))
        .route("/", get(console::get))
        .method_not_allowed_fallback(async || ApiError::MethodNotAllowed)
        .fallback(async || {
            ApiError::NotFound("there is no such route; /openapi.json lists them".into())
        })
        // Inside the router, because only the router knows a request's route.
        .layer(middleware::from_fn_with_state(app.clone(), front::measure))
        .with_state(app.clone())
}
