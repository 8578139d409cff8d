//! `kehai cluster`: moving data into a cluster, and between shards.

use std::path::PathBuf;

use anyhow::Context;

use crate::config::Config;
use crate::service::cluster::moving;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Write a stopped node's events and erasures to the topic; running it again is safe
    Import {
        /// The single node's data folder
        #[arg(value_name = "DIR")]
        source: PathBuf,
    },
    /// Build the configured shard's snapshot from the snapshots of the old shards
    Reshard {
        /// A data folder from each old shard, or a copy of one; its node may be running
        #[arg(value_name = "DIR", required = true)]
        sources: Vec<PathBuf>,
        /// The new shard's data folder [default: data]
        #[arg(long, value_name = "DIR")]
        data_dir: Option<PathBuf>,
    },
}

pub fn run(args: Args, config: Config) -> anyhow::Result<()> {
    let kafka = config.kafka.context("no cluster is configured; add [kafka], as its nodes have")?;
    let (held, place) = match args.action {
        Action::Import { source } => {
            let runtime = tokio::runtime::Builder::new_current_thread().build()?;
            let held = runtime.block_on(moving::import(&kafka, &source))?;
            (held, format!("the topic {}", kafka.topic))
        }
        Action::Reshard { sources, data_dir } => {
            let dir = data_dir.unwrap_or(config.store.data_dir);
            (moving::reshard(&kafka, &sources, &dir)?, dir.display().to_string())
        }
    };
    let (users, events, tombstones) = (held.users, held.events, held.tombstones);
    println!("wrote {users} ids, {events} events and {tombstones} tombstones to {place}");
    Ok(())
}
