//! `GET /score` and `POST /score`.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, Uri};
use axum::response::Response;
use serde::de::{Deserializer, Error, SeqAccess, Visitor};

use super::asker::{Answering, Asker, Ids};
use super::body::{json, typed, write_json};
use super::error::ApiError;
use super::openapi::inputs::{Answers, At, OneGoal, OneSite, Queries, UserId};
use super::query::Params;
use super::{AppState, auth};
use crate::domain::limits::QUERIES_PER_REQUEST;
use crate::service::Service;
use crate::service::access::Role;
use crate::service::catalog::Catalog;
use crate::service::scoring::{Answer, Query};

/// `None` when the answer needs a slow model, or another node.
pub async fn quick(
    service: &Service,
    headers: &HeaderMap,
    uri: &Uri,
) -> Result<Option<Response>, ApiError> {
    let params = Params::from_uri(uri)?;
    service.store.prefetch_together(params.user_id.as_deref().unwrap_or_default()).await;
    let catalog = &service.catalog();
    let caller = auth::caller(catalog, headers, Role::Score)?;
    let query = params.query(catalog, &caller, service.clock.now())?;
    if !service.holds(query.user_id) {
        return Ok(None);
    }
    Ok(catalog.quick_answer(&service.store, query).map(|answer| json(counted(service, &answer))))
}

/// Score a user
#[utoipa::path(
    get, path = "/score", operation_id = "score", security(("key" = ["score"])),
    params(UserId, OneSite, OneGoal, At),
    responses(
        (status = 200, description = "Also for a miss, whose status says why.", body = Answer),
    ),
)]
// Reached only by what the front's `quick` could not answer.
pub async fn get(State(app): AppState, headers: HeaderMap, uri: Uri) -> Result<Response, ApiError> {
    let (service, catalog) = (app.service.clone(), Arc::clone(&app.service.catalog()));
    let caller = auth::caller(&catalog, &headers, Role::Score)?;
    let (params, now) = (Params::from_uri(&uri)?, service.clock.now());
    let query = params.query(&catalog, &caller, now)?;
    let store = service.store_for(&[(query.user_id, query.at)]).await;
    if let Some(answer) = catalog.quick_answer(&store, query) {
        return Ok(json(counted(&service, &answer)));
    }
    let answer = move || {
        let params = Params::from_uri(&uri)?;
        let query = params.query(&catalog, &caller, now)?;
        Ok(json(counted(&service, &catalog.answer(&store, query))))
    };
    app.model_workers.run(answer).await?
}

/// Score one user or many
#[utoipa::path(
    post, path = "/score", operation_id = "score_many", security(("key" = ["score"])),
    request_body = Queries,
    responses(
        (status = 200, description = "An answer for each query, in order.", body = Answers),
    ),
)]
pub async fn post(
    State(app): AppState,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, ApiError> {
    let caller = auth::caller(&app.service.catalog(), &headers, Role::Score)?;
    let body = app.query_budget.read(body).await?;
    let (asker, body) = Asker::new(&app, caller, body, ids_in).await?;
    asker.respond(&app, body, &app.batch_workers, answer_body).await
}

fn counted<'a, 'b>(service: &Service, answer: &'a Answer<'b>) -> &'a Answer<'b> {
    service.metrics.count_answer(answer);
    answer
}

/// `None` if `answer` declines any query.
fn answer_body(
    asker: &Asker,
    body: &[u8],
    answer: Answering,
) -> Result<Option<Response>, ApiError> {
    let (catalog, (params, is_array)) = (asker.service.catalog(), read_body(body)?);
    let queries = queries(asker, &catalog, &params, is_array)?;
    let mut answers = Vec::with_capacity(queries.len());
    for &query in asker.store.prefetching(&queries, |query| query.user_id) {
        let Some(answer) = answer(&catalog, &asker.store, query) else { return Ok(None) };
        answers.push(answer);
    }
    answers.iter().for_each(|answer| asker.service.metrics.count_answer(answer));
    let mut bytes = Vec::with_capacity(256 * answers.len());
    match &answers[..] {
        [answer] if !is_array => write_json(&mut bytes, answer),
        answers => write_json(&mut bytes, &answers),
    }
    Ok(Some(typed("application/json", bytes)))
}

fn ids_in(asker: &Asker, body: &[u8]) -> Result<Ids, ApiError> {
    let (catalog, (params, is_array)) = (asker.service.catalog(), read_body(body)?);
    let queries = queries(asker, &catalog, &params, is_array)?;
    Ok(queries.iter().map(|query| (query.user_id.to_owned(), query.at)).collect())
}

fn queries<'a>(
    asker: &Asker,
    catalog: &'a Catalog,
    params: &'a [Params<'_>],
    is_array: bool,
) -> Result<Vec<Query<'a>>, ApiError> {
    let queries = params.iter().enumerate().map(|(index, params)| {
        params.query(catalog, &asker.caller, asker.now).map_err(|error| match error {
            ApiError::BadRequest(cause) if is_array => {
                ApiError::BadRequest(format!("query {index}: {cause}"))
            }
            error => error,
        })
    });
    queries.collect()
}

/// The queries, and whether they came as an array.
fn read_body(body: &[u8]) -> Result<(Vec<Params<'_>>, bool), ApiError> {
    let is_array = body.trim_ascii_start().starts_with(b"[");
    Ok((if is_array { read_array(body)? } else { vec![read_one(body)?] }, is_array))
}

fn read_one(body: &[u8]) -> Result<Params<'_>, ApiError> {
    serde_json::from_slice(body).map_err(|_| explain::<Params<'_>>(body))
}

/// Stops at the limit, so that a body of tiny queries cannot take many times its size.
fn read_array(body: &[u8]) -> Result<Vec<Params<'_>>, ApiError> {
    struct Queries<'v, 'a>(&'v mut Vec<Params<'a>>);

    impl<'a> Visitor<'a> for Queries<'_, 'a> {
        type Value = ();

        fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            out.write_str("an array of queries")
        }

        fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> Result<(), A::Error> {
            while let Some(params) = items.next_element()? {
                self.0.push(params);
                if self.0.len() > QUERIES_PER_REQUEST {
                    return Err(A::Error::custom("too many queries"));
                }
            }
            Ok(())
        }
    }

    let (mut queries, mut input) = (Vec::new(), serde_json::Deserializer::from_slice(body));
    match input.deserialize_seq(Queries(&mut queries)).and_then(|()| input.end()) {
        Ok(()) => Ok(queries),
        Err(_) if queries.len() > QUERIES_PER_REQUEST => Err(ApiError::TooLarge(format!(
            "the body holds more than {QUERIES_PER_REQUEST} queries; send smaller batches"
        ))),
        Err(_) => Err(explain::<Vec<Params<'_>>>(body)),
    }
}

/// Reads a bad body again, slowly, to name the parameter at fault.
fn explain<'a, T: serde::Deserialize<'a>>(body: &'a [u8]) -> ApiError {
    let mut input = serde_json::Deserializer::from_slice(body);
    let cause = match serde_path_to_error::deserialize::<_, T>(&mut input) {
        Err(cause) => cause.to_string(),
        Ok(_) => "more follows the first value".to_owned(),
    };
    let cause = &cause[..cause.floor_char_boundary(300)];
    ApiError::BadRequest(format!("the body is not a query or an array of queries: {cause}"))
}
