//! Posts batches to a service. A history is a set, so sending one again is always safe.

use std::thread;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use jiff::fmt::rfc2822;
use serde::Deserialize;
use ureq::Agent;
use ureq::tls::{RootCerts, TlsConfig, TlsProvider};
use url::Url;

use crate::cli::address::is_loopback;
use crate::domain::event::excerpt;
use crate::service::clock::Clock;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(120);
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// A service that asks for a longer wait is reported instead of waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

/// The answer of `POST /events`.
#[derive(Deserialize)]
pub struct Receipt {
    pub accepted: u64,
    pub duplicates: u64,
    pub rejected: Vec<Rejected>,
}

#[derive(Deserialize)]
pub struct Rejected {
    pub index: usize,
    pub code: String,
    pub reason: String,
}

#[derive(Deserialize)]
struct ErrorBody {
    message: String,
}

enum Attempt {
    Done(Receipt),
    Later { cause: anyhow::Error, wait: Option<Duration> },
}

pub struct Client {
    agent: Agent,
    url: Url,
    key: Option<String>,
    retries: u32,
    /// Until the service has answered once, a failed connection means a wrong address.
    reached: bool,
}

impl Client {
    pub fn new(mut url: Url, key: Option<String>, retries: u32) -> Self {
        let base = url.path().trim_end_matches('/');
        url.set_path(&format!("{}/events", base.strip_suffix("/events").unwrap_or(base)));
        let tls = TlsConfig::builder()
            .provider(TlsProvider::NativeTls)
            .root_certs(RootCerts::PlatformVerifier);
        let mut settings = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_global(Some(REQUEST_TIMEOUT))
            .tls_config(tls.build());
        if is_loopback(&url) {
            settings = settings.proxy(None);
        }
        Self { agent: settings.build().new_agent(), url, key, retries, reached: false }
    }

    pub fn post(&mut self, body: &[u8]) -> anyhow::Result<Receipt> {
        let (mut tries, mut backoff) = (0, FIRST_PAUSE);
        loop {
            let (cause, wait) = match self.attempt(body)? {
                Attempt::Done(receipt) => return Ok(receipt),
                Attempt::Later { cause, wait } => (cause, wait.unwrap_or(backoff)),
            };
            if tries == self.retries || wait > LONGEST_WAIT {
                return Err(cause);
            }
            tracing::warn!("{cause:#}; trying again in {wait:?}");
            thread::sleep(wait);
            (tries, backoff) = (tries + 1, LONGEST_BACKOFF.min(backoff * 2));
        }
    }

    fn attempt(&mut self, body: &[u8]) -> anyhow::Result<Attempt> {
        // The origin leaves out any password in the URL.
        let origin = self.url.origin().ascii_serialization();
        let (status, wait, text) = match self.exchange(body) {
            Ok(answer) => answer,
            Err(error) if self.reached => {
                return Ok(Attempt::Later { cause: anyhow!("lost {origin}: {error}"), wait: None });
            }
            Err(error) => {
                bail!("cannot reach {origin} ({error}); start kehai serve, or pass --url")
            }
        };
        self.reached = true;
        if status == 200 {
            let foreign = || format!("{origin} is not kehai: it answered {}", excerpt(&text));
            return serde_json::from_str(&text).ok().map(Attempt::Done).with_context(foreign);
        }
        let said =
            serde_json::from_str(&text).map_or(excerpt(&text), |ErrorBody { message }| message);
        let answered = format!("{origin} answered {status}: {said}");
        match status {
            429 | 502..=504 => Ok(Attempt::Later { cause: anyhow!(answered), wait }),
            401 | 403 => bail!("{answered}. Give an ingest key in KEHAI_KEY or --key"),
            300..=399 => {
                bail!("{origin} redirects elsewhere ({status}); pass that address as --url")
            }
            _ => bail!(answered),
        }
    }

    /// The status, the wait that Retry-After asks for, and the body.
    fn exchange(&self, body: &[u8]) -> Result<(u16, Option<Duration>, String), ureq::Error> {
        let mut request = self.agent.post(self.url.as_str()).content_type("application/x-ndjson");
        if let Some(key) = &self.key {
            request = request.header("Authorization", format!("Bearer {key}"));
        }
        let mut response = request.send(body)?;
        let retry_after = response.headers().get("Retry-After");
        let wait = retry_after.and_then(|value| wait_of(value.to_str().ok()?));
        Ok((response.status().as_u16(), wait, response.body_mut().read_to_string()?))
    }
}

/// Retry-After is a number of seconds or a date.
fn wait_of(retry_after: &str) -> Option<Duration> {
    retry_after.parse().ok().map(Duration::from_secs).or_else(|| {
        let until = rfc2822::DateTimeParser::new().parse_timestamp(retry_after).ok()?;
        let millis = until.as_millisecond() - Clock::System.now();
        Some(Duration::from_millis(millis.try_into().unwrap_or(0)))
    })
}
