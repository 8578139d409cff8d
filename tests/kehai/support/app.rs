//! The real service and router, in process, on a clock that the test moves.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use axum::body::Body;
use axum::http::{HeaderMap, Request};
use http_body_util::BodyExt;
use hyper::service::Service as _;
use kehai::config::Config;
use kehai::domain::event::RawEvent;
use kehai::domain::time::Millis;
use kehai::http::Front;
use kehai::model::Model;
use kehai::service::Service;
use kehai::service::clock::Clock;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use super::{NOW, config, metric_in};

pub struct TestApp {
    pub service: Arc<Service>,
    pub front: Front,
    pub runtime: Runtime,
    time: Arc<AtomicI64>,
    /// Holds `data` and `models`. Last, so that it outlives the service.
    pub dir: TempDir,
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Reply {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("not JSON: {}", self.text))
    }

    /// The body of a 200.
    #[track_caller]
    pub fn ok(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.text);
        self.json()
    }

    /// Asserts an error with this status, whose message holds `words`.
    #[track_caller]
    pub fn fails(&self, status: u16, words: &str) {
        assert_eq!(self.status, status, "{}", self.text);
        let body = self.json();
        assert!(
            body["code"].is_string() && body["message"].as_str().unwrap().contains(words),
            "{body}"
        );
    }
}

impl TestApp {
    /// Starts empty, at [`NOW`].
    pub fn new(toml: &str) -> Self {
        Self::open(config(toml), TempDir::new().unwrap(), NOW)
    }

    fn open(mut config: Config, dir: TempDir, now: Millis) -> Self {
        config.store.data_dir = dir.path().join("data");
        config.models.dir = dir.path().join("models");
        let time = Arc::new(AtomicI64::new(now));
        let service = Arc::new(Service::open(config, Clock::Manual(time.clone())).unwrap());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        Self { front: Front::new(service.clone()).unwrap(), service, runtime, time, dir }
    }

    /// Stops as on SIGTERM, and starts again from the snapshot.
    pub fn restart(self) -> Self {
        self.service.journal.close().unwrap();
        Self::open(Config::clone(&self.service.catalog().config), self.dir, self.time.load(Relaxed))
    }

    pub fn path(&self) -> &Path {
        self.dir.path()
    }

    pub fn advance(&self, time: Millis) {
        self.time.fetch_add(time, Relaxed);
    }

    pub fn request(
        &self,
        method: &str,
        uri: &str,
        headers: &[(&str, &str)],
        body: impl Into<Body>,
    ) -> Reply {
        let request = Request::builder().method(method).uri(uri);
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        self.runtime.block_on(async {
            let response = self.front.call(request.body(body.into()).unwrap()).await.unwrap();
            let (head, body) = response.into_parts();
            let text = String::from_utf8(body.collect().await.unwrap().to_bytes().into()).unwrap();
            Reply { status: head.status.as_u16(), headers: head.headers, text }
        })
    }

    pub fn with_key(&self, key: &str, method: &str, uri: &str, body: impl Into<Body>) -> Reply {
        self.request(method, uri, &[("authorization", &format!("Bearer {key}"))], body)
    }

    pub fn get(&self, uri: &str) -> Reply {
        self.request("GET", uri, &[], ())
    }

    pub fn post(&self, uri: &str, body: impl Into<Body>) -> Reply {
        self.request("POST", uri, &[], body)
    }

    /// Sends events that must all be valid, and returns the receipt.
    #[track_caller]
    pub fn push(&self, events: impl Into<Value>) -> Value {
        let receipt = self.post("/events", events.into().to_string()).ok();
        assert_eq!(receipt["rejected"], Value::Array(Vec::new()));
        receipt
    }

    /// Pushes a simulated log, in requests that stay under the limit.
    pub fn push_log(&self, events: &[RawEvent<'_>]) {
        let json = |RawEvent { user_id, time, url, event, .. }: &RawEvent<'_>| json!({"user_id": user_id, "timestamp": time, "url": url, "event": event});
        for batch in events.chunks(5000) {
            self.push(batch.iter().map(json).collect::<Value>());
        }
    }

    #[track_caller]
    pub fn erase(&self, user: &str) {
        assert_eq!(self.request("DELETE", &format!("/users/{user}"), &[], ()).status, 204);
    }

    /// Publishes a model of the default goal, and loads it.
    pub fn publish(&self, model: &Model) {
        self.service.models.publish(model, "conversion").unwrap();
        assert!(self.service.reload_models().is_empty());
    }

    /// The features in a user's first profile.
    #[track_caller]
    pub fn features(&self, user: &str) -> Value {
        self.get(&format!("/users/{user}")).ok()["profiles"][0]["features"].take()
    }

    /// The value of the series that is written as `series`, with its labels.
    pub fn metric(&self, series: &str) -> Option<f64> {
        metric_in(&self.get("/metrics").text, series)
    }
}
