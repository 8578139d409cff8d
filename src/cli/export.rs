//! `kehai export`: a service's events, as a log that every command reads.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use crate::config::Config;
use crate::domain::event::{Event, What};
use crate::domain::page::url_of;
use crate::domain::time::format_time;
use crate::input::sheet::write_row;
use crate::service::store::Store;
use crate::storage;

const COLUMNS: [&str; 9] =
    ["user_id", "timestamp", "url", "event", "site", "goal", "order_id", "anonymous_id", "topic"];

#[derive(clap::Args)]
pub struct Args {
    /// The service's data folder; it may be running
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
}

pub fn run(args: Args, config: Config) -> anyhow::Result<()> {
    let store = Store::default();
    storage::read(&args.data_dir.unwrap_or(config.store.data_dir), &store)?;
    let mut out = BufWriter::new(io::stdout().lock());
    let mut written = write_row(&mut out, COLUMNS);
    for id in store.ids(None).flatten() {
        store.events_of(&id, |event| {
            if written.is_ok() {
                written = write_event(&mut out, event);
            }
        });
        if written.is_err() {
            break;
        }
    }
    Ok(written.and_then(|()| out.flush())?)
}

fn write_event(out: &mut impl Write, event: &Event<'_>) -> io::Result<()> {
    let (mut url, mut goal, mut order, mut topic) = (String::new(), "", None, None);
    let name = match &event.what {
        What::View { page, topic: given } => {
            (url, topic) = (url_of(page), *given);
            "pageview"
        }
        What::Conversion { goal: given, order: id } => {
            (goal, order) = (given, *id);
            "conversion"
        }
        What::Action { name } => name,
        What::Link => "link",
        What::Erasure => return Ok(()),
    };
    let [order, alias, topic] = [order, event.alias, topic].map(Option::unwrap_or_default);
    let time = format_time(event.time);
    write_row(out, [event.user, &time, &url, name, event.site, goal, order, alias, topic])
}
