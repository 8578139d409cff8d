//! The command line: a file per command, and the only wiring.

mod address;
mod check;
mod cluster;
mod demo;
mod evaluate;
mod export;
mod health;
mod models;
mod progress;
mod push;
mod score;
mod serve;
mod source;
mod train;
mod training;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use clap::{Parser, Subcommand};
use tracing_subscriber::EnvFilter;

use crate::config::{Config, ConfigError, LogConfig, LogFormat};
use crate::learn::sequence::history_warning;

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    /// The TOML configuration. None is needed
    #[arg(long, global = true, env = "KEHAI_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Simulate a shop, train on its log, and serve it with live traffic
    Demo(demo::Args),
    /// Take events and answer queries over HTTP
    Serve(serve::Args),
    /// Train a model for each site and goal, and publish it
    Train(train::Args),
    /// Score users offline, with the code that serves
    Score(score::Args),
    /// Backtest on later data, beside hand-written rules
    Evaluate(evaluate::Args),
    /// Send logs to a running service
    Push(push::Args),
    /// Print a service's events as a log
    Export(export::Args),
    /// List the versions of each model, or go back one
    Models(models::Args),
    /// Check the configuration and models, and say what the files hold
    Check(check::Args),
    /// Move data into a cluster, or between its shards
    Cluster(cluster::Args),
    /// Exit with 0 if the service on this machine is ready
    Health(health::Args),
}

pub fn main() -> ExitCode {
    match run(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(cli: Cli) -> anyhow::Result<()> {
    let config = load_config(cli.config.as_deref())?;
    start_logging(&config.log)?;
    for variable in &config.unknown_variables {
        tracing::warn!("{variable} is not one of kehai's variables, and is ignored");
    }
    for site in config.sites.iter() {
        if let Some(warning) = history_warning(&site.settings) {
            tracing::warn!(site = site.name, "{warning}");
        }
    }
    match cli.command {
        Command::Demo(args) => demo::run(args, config),
        Command::Serve(args) => serve::run(args, config),
        Command::Score(args) => score::run(args, config),
        Command::Train(args) => train::run(args, config),
        Command::Evaluate(args) => evaluate::run(args, config),
        Command::Push(args) => push::run(args, config),
        Command::Export(args) => export::run(args, config),
        Command::Models(args) => models::run(args, config),
        Command::Cluster(args) => cluster::run(args, config),
        Command::Check(args) => check::run(args, config),
        Command::Health(args) => health::run(args, config),
    }
}

fn load_config(path: Option<&Path>) -> Result<Config, ConfigError> {
    let text = |(name, value): (OsString, OsString)| {
        Some((name.into_string().ok()?, value.into_string().ok()?))
    };
    Config::load(path, std::env::vars_os().filter_map(text))
}

fn start_logging(config: &LogConfig) -> anyhow::Result<()> {
    let filter = EnvFilter::try_new(&config.level).context("bad setting log.level")?;
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(io::stderr);
    match config.format {
        LogFormat::Text => logs.with_target(false).with_ansi(io::stderr().is_terminal()).init(),
        LogFormat::Json => logs.json().flatten_event(true).init(),
    }
    Ok(())
}

/// `kehai export | head` has done its job.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
