//! `kehai push`: sends logs to a running service.

mod client;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Context;
use serde::Serializer;
use url::Url;

use self::client::Client;
use super::address::{local_url, service_url};
use super::progress;
use crate::config::Config;
use crate::domain::event::{RawEvent, Reason, Rejection};
use crate::domain::limits::EVENTS_PER_REQUEST;
use crate::domain::time::format_time;
use crate::input::field::Field;
use crate::input::files::{FileOptions, Log, Place, Summary};

/// Leaves room for one more event under the 1 MiB that proxies allow by default.
const BATCH_BYTES: usize = 900 << 10;

#[derive(clap::Args)]
pub struct Args {
    /// Event logs or cookie-sync tables; - is standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The service [default: the address that kehai serve listens on]
    #[arg(long, env = "KEHAI_URL", hide_env_values = true, value_parser = service_url)]
    url: Option<Url>,
    /// An ingest key. The variable keeps it out of the list of processes
    #[arg(long, env = "KEHAI_KEY", hide_env_values = true)]
    key: Option<String>,
    /// The site of the events that name none
    #[arg(long)]
    site: Option<String>,
    /// How often to send a batch again while the service is busy or restarting
    #[arg(long, value_name = "N", default_value_t = 10)]
    retries: u32,
    #[command(flatten)]
    options: FileOptions,
}

pub fn run(args: Args, config: Config) -> anyhow::Result<()> {
    let url = args.url.clone().map_or_else(|| local_url(config.server.listen), Ok)?;
    let key = args.key.as_deref().map(str::trim).filter(|key| !key.is_empty());
    let mut push = Push {
        client: Client::new(url, key.map(str::to_owned), args.retries),
        site: args.site.as_deref(),
        body: Vec::new(),
        places: Vec::new(),
        summary: Summary::new(&args.files),
        accepted: 0,
        duplicates: 0,
    };
    if let Err(error) = push.files(&args.files, &args.options) {
        return Err(match push.summary.used {
            0 => error,
            sent => {
                error.context(format!("stopped after {sent} events; pushing them again is safe"))
            }
        });
    }
    let Push { summary, accepted, duplicates, .. } = push;
    let (skipped, unused) = (summary.skipped(), summary.rows() - summary.used);
    let rejected = unused - skipped;
    writeln!(
        io::stdout(),
        "{accepted} accepted, {duplicates} duplicates, {rejected} rejected, {skipped} skipped"
    )?;
    summary.verdict()?;
    summary.remarks().iter().for_each(|remark| eprintln!("{remark}"));
    Ok(())
}

struct Push<'a> {
    client: Client,
    site: Option<&'a str>,
    /// The next batch as JSON lines, and where each of its events came from.
    body: Vec<u8>,
    places: Vec<Place>,
    summary: Summary,
    accepted: u64,
    duplicates: u64,
}

impl Push<'_> {
    fn files(&mut self, paths: &[PathBuf], options: &FileOptions) -> anyhow::Result<()> {
        let bar = progress::reading(paths);
        for (file, path) in paths.iter().enumerate() {
            let mut log = Log::open(path, paths.len() == 1, options, |bytes| bar.inc(bytes))?;
            let (mut more, mut sent) = (true, Ok(()));
            while more && sent.is_ok() {
                more = log.advance(|line, row| match row {
                    Ok(event) if sent.is_ok() => sent = self.add(Place { file, line }, event),
                    Ok(_) => {}
                    Err(rejection) => self.summary.count(Place { file, line }, Err(rejection)),
                })?;
            }
            sent?;
            self.summary.files.push(log.summary());
        }
        bar.finish_and_clear();
        self.send()
    }

    fn add(&mut self, place: Place, event: &RawEvent<'_>) -> anyhow::Result<()> {
        write_line(&mut self.body, event, self.site)?;
        self.places.push(place);
        if self.places.len() == EVENTS_PER_REQUEST || self.body.len() >= BATCH_BYTES {
            self.send()?;
        }
        Ok(())
    }

    fn send(&mut self) -> anyhow::Result<()> {
        if self.places.is_empty() {
            return Ok(());
        }
        let receipt = self.client.post(&self.body)?;
        self.accepted += receipt.accepted;
        self.duplicates += receipt.duplicates;
        self.summary.used += receipt.accepted + receipt.duplicates;
        for rejected in receipt.rejected {
            let place = self.places.get(rejected.index);
            let place = place.context("the service rejected an event that was not sent")?;
            let known = Reason::ALL.into_iter().find(|reason| reason.label() == rejected.code);
            let rejection = Rejection::new(known.unwrap_or(Reason::Malformed), rejected.reason);
            self.summary.count(*place, Err(rejection));
        }
        self.body.clear();
        self.places.clear();
        Ok(())
    }
}

fn write_line(body: &mut Vec<u8>, event: &RawEvent<'_>, site: Option<&str>) -> io::Result<()> {
    let time = event.time.map(format_time);
    let members = Field::ALL.into_iter().filter_map(|field| {
        let text = match field {
            Field::Timestamp => time.as_deref(),
            Field::Site => field.text(event).or(site),
            _ => field.text(event),
        };
        Some((field.name(), text?))
    });
    serde_json::Serializer::new(&mut *body).collect_map(members)?;
    body.write_all(b"\n")
}
