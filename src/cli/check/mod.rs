//! `kehai check`: the configuration, the models, and what is in some files.

mod contents;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::ensure;

use self::contents::Contents;
use super::progress;
use crate::config::Config;
use crate::domain::time::format_time;
use crate::input::files::{self, Counted, FileOptions};
use crate::storage::models::{ModelDir, Serving, Watcher};

#[derive(clap::Args)]
pub struct Args {
    /// Event logs; - is standard input
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The models folder
    #[arg(long, value_name = "DIR")]
    models: Option<PathBuf>,
    #[command(flatten)]
    options: FileOptions,
}

pub fn run(args: Args, config: Config) -> anyhow::Result<()> {
    let mut out = io::stdout().lock();
    // A bad configuration never gets this far.
    print_config(&mut out, &config)?;
    let broken =
        check_models(&mut out, args.models.as_ref().unwrap_or(&config.models.dir), &config)?;
    if !args.files.is_empty() {
        check_files(&mut out, &args, &config)?;
    }
    ensure!(
        broken == 0,
        "{} cannot be loaded; train again, or roll back",
        Counted(broken, "model")
    );
    Ok(())
}

fn print_config(out: &mut impl Write, config: &Config) -> io::Result<()> {
    match &config.path {
        Some(path) => writeln!(out, "configuration: {} is valid", path.display())?,
        None => writeln!(out, "configuration: no file, so the defaults and KEHAI_* variables")?,
    }
    let keys = config.key_count() as u64;
    writeln!(out, "  listens on {}, with {}", config.server.listen, Counted(keys, "key"))?;
    // Not an error: the container image listens on every address, and checks files with no keys.
    if let Err(cause) = config.check_exposure() {
        writeln!(out, "  serve would refuse: {cause}")?;
    }
    for site in config.sites.iter() {
        let segments: Vec<_> = site.settings.segments.keys().map(String::as_str).collect();
        let (name, horizon) = (&site.name, site.settings.horizon);
        writeln!(out, "  site {name}: horizon {horizon}, segments {}", segments.join(", "))?;
    }
    Ok(())
}

/// Returns how many model files are broken.
fn check_models(out: &mut impl Write, folder: &Path, config: &Config) -> io::Result<u64> {
    let mut watcher = Watcher::new(ModelDir::new(folder));
    let (failures, serving) = (watcher.poll().failures, watcher.serving());
    writeln!(out, "models: {} in {}", serving.len(), folder.display())?;
    for Serving { model, goals } in &serving {
        let goals: Vec<_> = goals.iter().map(|&goal| model.goals[goal].name.as_str()).collect();
        let (site, goals) = (&model.site, goals.join(", "));
        let (kind, version) = (model.kind.name(), &model.version);
        let until = format_time(model.data_until);
        writeln!(out, "  site {site}, goal {goals}: {kind} {version}, from data until {until}")?;
        if config.sites.get(site).is_none() {
            writeln!(out, "    not served: the site {site} is not configured")?;
        }
    }
    for failure in &failures {
        writeln!(out, "  broken: {failure}")?;
    }
    Ok(failures.len() as u64)
}

fn check_files(out: &mut impl Write, args: &Args, config: &Config) -> anyhow::Result<()> {
    let mut contents = Contents::new(&config.sites);
    let bar = progress::reading(&args.files);
    let summary =
        files::scan(&args.files, &args.options, |n| bar.inc(n), |event| contents.add(event))?;
    bar.finish_and_clear();
    for (name, file) in summary.named_files() {
        writeln!(out, "{name}: {}", file.format)?;
        file.details.iter().try_for_each(|detail| writeln!(out, "  {detail}"))?;
    }
    writeln!(out, "events: {} in {}", summary.used, Counted(summary.rows(), "row"))?;
    contents.print(out)?;
    // A failure's message holds the remarks.
    summary.verdict()?;
    summary.remarks().iter().try_for_each(|remark| writeln!(out, "{remark}"))?;
    Ok(())
}
