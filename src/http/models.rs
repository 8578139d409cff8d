//! `/models`: what is loaded, and looking for new models now.

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use serde::Serialize;
use utoipa::ToSchema;

use super::body::json;
use super::error::ApiError;
use super::{AppState, auth};
use crate::domain::time::{days, format_time};
use crate::model::{Goal, Model, Quality, Training};
use crate::service::Service;
use crate::service::access::{Caller, Role};
use crate::service::census::SiteSize;
use crate::service::retrain::Attempt;

#[derive(Serialize, ToSchema)]
pub struct Models {
    models: Vec<Loaded>,
    /// What came of the service's last attempt to train each goal, such as what it is waiting for.
    retraining: Vec<Attempt>,
    /// Each segment's real size, and predicted beside observed conversions, from a recent count.
    sites: Vec<SiteSize>,
    /// What is wrong with the files that this reload refused.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    failures: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct Loaded {
    site: String,
    goal: String,
    kind: String,
    version: String,
    /// The time of the last event that it learned from.
    data_until: String,
    horizon_days: f64,
    lookback_days: f64,
    pinned: bool,
    quality: Option<Quality>,
    training: Training,
}

/// List the models
#[utoipa::path(
    get, path = "/models", operation_id = "list_models", security(("key" = ["admin"])),
    responses((status = 200, description = "What is loaded.", body = Models)),
)]
pub async fn list(State(app): AppState, headers: HeaderMap) -> Result<Response, ApiError> {
    let service = app.service.clone();
    let caller = auth::caller(&service.catalog(), &headers, Role::Admin)?;
    let list = move || {
        service.audit_if_due();
        json(&describe(&service, &caller))
    };
    Ok(app.census_workers.run(list).await?)
}

/// Look for new models now
#[utoipa::path(
    post, path = "/models/reload", operation_id = "reload_models", security(("key" = ["admin"])),
    responses((status = 200, description = "What is loaded afterwards.", body = Models)),
)]
pub async fn reload(State(app): AppState, headers: HeaderMap) -> Result<Response, ApiError> {
    let service = app.service.clone();
    let caller = auth::caller(&service.catalog(), &headers, Role::Admin)?;
    let reload = move || {
        let mut failures = service.reload_models();
        // They can name other sites.
        failures.retain(|_| caller.site.is_none());
        json(&Models { failures, ..describe(&service, &caller) })
    };
    Ok(app.batch_workers.run(reload).await?)
}

fn describe(service: &Service, caller: &Caller) -> Models {
    let loaded = |(model, goal): (&Model, &Goal)| Loaded {
        site: model.site.clone(),
        goal: goal.name.clone(),
        kind: model.kind.to_string(),
        version: model.version.clone(),
        data_until: format_time(model.data_until),
        horizon_days: days(model.settings.horizon.0),
        lookback_days: days(model.lookback().0),
        pinned: service.models.is_pinned(&model.site, &goal.name),
        quality: goal.quality,
        training: goal.training.clone(),
    };
    let catalog = service.catalog();
    let sites = catalog.sites.iter().filter(|site| caller.reaches(site.name()));
    let mut counted = service.audit.latest().map(|it| it.sites.clone()).unwrap_or_default();
    counted.retain(|site| caller.reaches(&site.site));
    Models {
        sites: counted,
        retraining: sites
            .clone()
            .flat_map(|site| service.retraining.attempts(site.name()))
            .collect(),
        models: sites.flat_map(|site| site.goals()).map(loaded).collect(),
        failures: Vec::new(),
    }
}
