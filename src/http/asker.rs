//! What the queries in one request's body are answered from.

use std::sync::Arc;

use axum::response::Response;

use super::App;
use super::body::Received;
use super::error::ApiError;
use crate::domain::time::Millis;
use crate::service::Service;
use crate::service::access::Caller;
use crate::service::catalog::Catalog;
use crate::service::scoring::{Answer, Query};
use crate::service::store::Store;
use crate::service::workers::Workers;

/// Whom a body asks about, and as of when.
pub type Ids = Vec<(String, Millis)>;

/// `None` when it declines to run a slow model.
pub type Answering = for<'a> fn(&'a Catalog, &Store, Query<'a>) -> Option<Answer<'a>>;

#[derive(Clone)]
pub struct Asker {
    pub service: Arc<Service>,
    pub store: Arc<Store>,
    pub caller: Caller,
    pub now: Millis,
}

impl Asker {
    /// A node that does not hold everyone first reads the body for its `ids`, and gathers those.
    pub async fn new(
        app: &App,
        caller: Caller,
        body: Received,
        ids: fn(&Self, &[u8]) -> Result<Ids, ApiError>,
    ) -> Result<(Self, Received), ApiError> {
        let service = app.service.clone();
        let asker =
            Self { store: service.store.clone(), now: service.clock.now(), caller, service };
        if app.service.holds_everyone() {
            return Ok((asker, body));
        }
        let reader = asker.clone();
        let (ids, body) = body.peek(&app.batch_workers, move |bytes| ids(&reader, bytes)).await?;
        let ids: Vec<_> = ids.iter().map(|(id, at)| (id.as_str(), *at)).collect();
        Ok((Self { store: app.service.store_for(&ids).await, ..asker }, body))
    }

    /// Answers a small body at once, unless it needs a slow model. A large one goes to `workers`.
    pub async fn respond(
        self,
        app: &App,
        body: Received,
        workers: &Workers,
        respond: impl Fn(&Self, &[u8], Answering) -> Result<Option<Response>, ApiError> + Send + 'static,
    ) -> Result<Response, ApiError> {
        let workers = match body.small().map(|bytes| respond(&self, &bytes, Catalog::quick_answer))
        {
            Some(response) => match response? {
                Some(response) => return Ok(response),
                None => &app.model_workers,
            },
            None => workers,
        };
        let slowly = move |bytes: &[u8]| {
            respond(&self, bytes, |catalog, store, query| Some(catalog.answer(store, query)))
        };
        let (response, _) = body.handle_on(workers, slowly).await?;
        response.ok_or_else(|| ApiError::Internal("a query went unanswered".into()))
    }
}
