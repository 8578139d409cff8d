//! Where a command's events come from: files, or a service's data folder.

use std::path::PathBuf;

use anyhow::ensure;

use super::progress;
use crate::config::Config;
use crate::domain::names::Symbol;
use crate::input::files::{self, FileOptions, Summary};
use crate::service::import::Import;
use crate::service::store::Store;
use crate::storage;

#[derive(clap::Args)]
pub struct Source {
    /// Event logs; `-` is standard input
    #[arg(value_name = "FILE", required_unless_present = "data_dir")]
    pub files: Vec<PathBuf>,
    /// Read a service's own state in place of files, also while it runs
    #[arg(long, value_name = "DIR", conflicts_with = "files")]
    pub data_dir: Option<PathBuf>,
    #[command(flatten)]
    pub options: FileOptions,
}

pub struct Loaded {
    pub store: Store,
    /// What was read; absent for a data folder.
    pub summary: Option<Summary>,
    pub duplicates: u64,
}

impl Source {
    /// Says on standard error which rows were left out.
    pub fn load(&self, config: &Config) -> anyhow::Result<Loaded> {
        let store = Store::default();
        if let Some(dir) = &self.data_dir {
            storage::read(dir, &store)?;
            return Ok(Loaded { store, summary: None, duplicates: 0 });
        }
        let bar = progress::reading(&self.files);
        let mut import = Import::new(&store, &config.sites);
        let read =
            files::read(&self.files, &self.options, |bytes| bar.inc(bytes), |e| import.add(e));
        bar.finish_and_clear();
        let (summary, imported) = (read?, import.finish());
        summary.remarks().iter().for_each(|remark| eprintln!("{remark}"));
        ensure!(
            imported.without_room == 0,
            "a site has more than {} distinct pages or names; take ids and tokens out of its URLs",
            Symbol::COUNT
        );
        Ok(Loaded { store, summary: Some(summary), duplicates: imported.duplicates })
    }
}
