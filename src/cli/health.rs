//! `kehai health`: the image's health check, so that the image needs no HTTP client.

use std::time::Duration;

use anyhow::{Context, ensure};
use ureq::Agent;

use super::address::local_url;
use crate::config::Config;

/// Under the image's own limit, so that a hung service is reported with a reason.
const TIMEOUT: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, config: Config) -> anyhow::Result<()> {
    let url = local_url(config.server.listen)?.join("readyz")?;
    let settings = Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .proxy(None)
        .timeout_global(Some(TIMEOUT));
    let mut response =
        settings.build().new_agent().get(url.as_str()).call().with_context(|| {
            format!(
                "cannot reach {url}; kehai is stopped, still restoring, or not on server.listen"
            )
        })?;
    let (status, answer) = (response.status(), response.body_mut().read_to_string()?);
    ensure!(status.is_success(), "{url} answered {status}: {answer}");
    println!("ready");
    Ok(())
}
