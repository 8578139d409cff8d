//! Times the real binary through every interface, on simulated data. `docs/benchmarks.md` has the
//! method and the current figures.
//!
//!     cargo bench --bench suite -- [SECTION...] [--users N]

mod commands;
mod data;
mod growth;
mod interfaces;
mod latency;
mod memory;
mod peers;
mod process;
mod server;
mod tail;
mod wire;

use anyhow::Result;
use clap::{Parser, ValueEnum};

use self::data::Bench;

#[derive(Parser)]
struct Args {
    /// By default, all of them
    sections: Vec<Section>,
    /// The users that the service holds. Every other size follows from it
    #[arg(long, default_value_t = 1_000_000, value_parser = clap::value_parser!(u64).range(20_000..))]
    users: u64,
    /// Have oha, which must be installed, send the scores of `tail`
    #[arg(long)]
    oha: bool,
    /// Be the empty server that the tail is compared with
    #[arg(long, hide = true)]
    empty_server: bool,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Section {
    /// Beside Redis and nginx, which must be installed
    Peers,
    /// Each route
    Interfaces,
    /// Each command and file format
    Commands,
    /// More events, sites, segments and cores
    Growth,
    /// Latency at a fixed rate, while everything else goes on
    Tail,
    /// Floods, reloads and soaks
    Memory,
}

fn main() -> Result<()> {
    let args = Args::parse();
    if args.empty_server {
        return tail::serve_nothing();
    }
    process::pin_self(process::CLIENT_CORE)?;
    let bench = Bench::new(args.users)?;
    let sections =
        if args.sections.is_empty() { Section::value_variants() } else { &args.sections };
    sections.iter().try_for_each(|section| match section {
        Section::Peers => peers::run(&bench),
        Section::Interfaces => interfaces::run(&bench),
        Section::Commands => commands::run(&bench),
        Section::Growth => growth::run(&bench),
        Section::Tail => tail::run(&bench, if args.oha { latency::oha } else { latency::spinning }),
        Section::Memory => memory::run(&bench),
    })
}

/// Starts a Markdown table.
fn table(title: &str, columns: &[&str]) {
    println!("\n## {title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}
