//! `POST /openrtb`.

use axum::body::Body;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use serde::Serialize;
use smallvec::SmallVec;
use utoipa::ToSchema;

use super::asker::{Answering, Asker, Ids};
use super::body::json;
use super::error::ApiError;
use super::openapi::bid::BidRequest;
use super::query::Params;
use super::{AppState, auth};
use crate::input::openrtb::{self, Refusal, UserId};
use crate::service::Service;
use crate::service::access::Role;
use crate::service::scoring::{Answer, Membership, Query, Score, Status};

#[derive(Serialize, ToSchema)]
pub struct BidAnswer<'a> {
    /// The bid request's.
    id: &'a str,
    /// `no_consent`, or a status as `/score` gives it.
    status: &'static str,
    /// Comes with `no_consent`.
    #[serde(skip_serializing_if = "Option::is_none")]
    refusal: Option<Refused>,
    /// Where the request had the id that is known, if one is.
    #[serde(skip_serializing_if = "Option::is_none")]
    id_source: Option<&'a str>,
    #[schema(inline)]
    user: BidUser<'a>,
    scores: &'a [Score<'a>],
}

#[derive(Serialize, ToSchema)]
struct Refused {
    /// `coppa`, `lmt`, `gpc`, `us_privacy`, `gpp` or `gdpr`.
    rule: &'static str,
    /// `denied`, `unreadable`, `missing` or `no_vendor_id`.
    cause: &'static str,
}

#[derive(Default, Serialize, ToSchema)]
struct BidUser<'a> {
    /// One for each site on which the user is in a segment.
    data: Vec<Data<'a>>,
}

#[derive(Serialize, ToSchema)]
struct Data<'a> {
    /// Always `kehai`.
    id: &'static str,
    /// The site.
    name: &'a str,
    segment: Vec<DataSegment<'a>>,
}

#[derive(Serialize, ToSchema)]
struct DataSegment<'a> {
    id: &'a str,
    /// The probability for the segment's goal, if that has a model.
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<String>,
}

/// Score the user of a bid request
///
/// Takes an OpenRTB 2.5 or 2.6 request unchanged, and looks nobody up without consent.
#[utoipa::path(
    post, path = "/openrtb", operation_id = "score_bid_request", security(("key" = ["score"])),
    request_body = BidRequest,
    responses((status = 200, description = "Also for a miss or a refusal.", body = BidAnswer)),
)]
pub async fn post(
    State(app): AppState,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, ApiError> {
    let caller = auth::caller(&app.service.catalog(), &headers, Role::Score)?;
    let body = app.bid_budget.read(body).await?;
    let (asker, body) = Asker::new(&app, caller, body, ids_in).await?;
    asker.respond(&app, body, &app.model_workers, respond).await
}

/// None without consent.
fn ids_in(asker: &Asker, body: &[u8]) -> Result<Ids, ApiError> {
    let (catalog, body) = (asker.service.catalog(), openrtb::Body::new(body));
    let request = body.request(&catalog.config.openrtb)?;
    Ok(request.user_ids.iter().flatten().map(|it| (it.id.to_string(), asker.now)).collect())
}

/// `None` if `answer` declines.
fn respond(asker: &Asker, body: &[u8], answer: Answering) -> Result<Option<Response>, ApiError> {
    let Asker { service, store, caller, now } = asker;
    let (catalog, body) = (service.catalog(), openrtb::Body::new(body));
    let request = body.request(&catalog.config.openrtb)?;
    let ids = match &request.user_ids {
        Ok(ids) => ids,
        Err(refusal) => return Ok(Some(refuse(service, &request.id, *refusal))),
    };
    let (site, at) = (Params::default().site(&catalog, caller)?, *now);
    let answers =
        look_up(ids, |user_id| answer(&catalog, store, Query { user_id, site, goal: None, at }));
    Ok(answers.map(|answers| conclude(service, &request.id, ids, &answers)))
}

/// An answer for each id, up to the first whose user is active.
fn look_up<'a>(
    ids: &'a [UserId<'_>],
    answer: impl Fn(&'a str) -> Option<Answer<'a>>,
) -> Option<SmallVec<[Answer<'a>; 2]>> {
    let mut answers = SmallVec::<[Answer<'a>; 2]>::new();
    for UserId { id, .. } in ids {
        answers.push(answer(id)?);
        if answers.last().is_some_and(|it| it.status.is_active()) {
            break;
        }
    }
    Some(answers)
}

/// Counts the look-ups, and answers with the best of them.
fn conclude(service: &Service, id: &str, ids: &[UserId<'_>], answers: &[Answer<'_>]) -> Response {
    let (metrics, nobody) = (&service.metrics, Answer::new(""));
    let label = |answer: &Answer<'_>| Status::LABELS[answer.status as usize];
    let (mut id_source, mut best) = (None, &nobody);
    for (UserId { source, .. }, answer) in ids.iter().zip(answers) {
        metrics.bid_lookups.with_label_values(&[source.name(), label(answer)]).inc();
        if answer.status > best.status {
            let is_known = answer.status != Status::Unavailable;
            (id_source, best) = (is_known.then(|| source.name()), answer);
        }
    }
    if ids.is_empty() {
        metrics.bid_lookups.with_label_values(&["none", label(best)]).inc();
    }
    metrics.count_answer(best);
    let user =
        BidUser { data: best.segments.chunk_by(|a, b| a.site == b.site).map(data).collect() };
    json(&BidAnswer {
        id,
        status: label(best),
        refusal: None,
        id_source,
        user,
        scores: &best.scores,
    })
}

fn data<'a>(one_site: &[Membership<'a>]) -> Data<'a> {
    let segment = |member: &Membership<'a>| DataSegment {
        id: member.id,
        value: member.probability.map(|probability| probability.to_string()),
    };
    Data { id: "kehai", name: one_site[0].site, segment: one_site.iter().map(segment).collect() }
}

fn refuse(service: &Service, id: &str, refusal: Refusal) -> Response {
    let (rule, cause) = (refusal.rule.name(), refusal.cause.name());
    service.metrics.bid_refusals.with_label_values(&[rule, cause]).inc();
    json(&BidAnswer {
        id,
        status: "no_consent",
        refusal: Some(Refused { rule, cause }),
        id_source: None,
        user: BidUser::default(),
        scores: &[],
    })
}
