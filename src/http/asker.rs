//! What the queries in one request's body are answered from.

use std::sync::Arc;

use super::App;
use super::body::Received;
use super::error::ApiError;
use crate::domain::time::Millis;
use crate::service::Service;
use crate::service::access::Caller;
use crate::service::store::Store;

/// Whom a body asks about, and as of when.
pub type Ids = Vec<(String, Millis)>;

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
}
