//! `/peer/`: the calls between a cluster's nodes. They are no part of the public interface.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use axum::routing::post;

use super::body::typed;
use super::error::ApiError;
use super::{App, AppState, auth};
use crate::service::cluster::{Call, CallError, Cluster, SHARD_HEADER};

/// None on a single node.
pub fn routes(app: &App) -> Router<Arc<App>> {
    let Some(cluster) = app.service.cluster() else { return Router::new() };
    Call::ALL.into_iter().fold(Router::new(), |router, call| {
        let cluster = cluster.clone();
        let handler = move |app, headers, body| answer(app, cluster, call, headers, body);
        router.route(call.path(), post(handler))
    })
}

async fn answer(
    State(app): AppState,
    cluster: Arc<Cluster>,
    call: Call,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, ApiError> {
    let shard = headers.get(SHARD_HEADER).map(|value| value.as_bytes());
    cluster.admit(call, auth::credentials(&headers, "Bearer"), shard).await?;
    let (service, body) = (app.service.clone(), app.query_budget.read(body).await?);
    let answer = move |body: &[u8]| Ok(cluster.answer(&service, call, body)?);
    let (reply, _) = match call {
        Call::Records | Call::FreshRecords => body.handle(&app.batch_workers, answer).await?,
        Call::Ids | Call::Models => body.handle_on(&app.batch_workers, answer).await?,
    };
    Ok(typed("application/octet-stream", reply))
}

impl From<CallError> for ApiError {
    fn from(error: CallError) -> Self {
        match error {
            CallError::NoPeer => Self::Forbidden(error.to_string()),
            CallError::NotReady(_) => Self::Unavailable(error.to_string()),
            CallError::OtherShard(_) | CallError::Malformed(_) => {
                Self::BadRequest(error.to_string())
            }
        }
    }
}
