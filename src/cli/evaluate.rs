//! `kehai evaluate`.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use jiff::civil::Date;

use super::progress;
use super::training::{Prepared, Training};
use crate::config::Config;
use crate::domain::time::Span;
use crate::learn::backtest::results::Protocol;
use crate::learn::backtest::{Backtest, Request};
use crate::learn::{Options, Wanted};
use crate::report::{self, Evaluation};

#[derive(clap::Args)]
pub struct Args {
    /// Write the report, one self-contained page
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Write every figure as JSON; `-` prints it in place of the table
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write each prediction beside its outcome; `-` prints them in place of the table
    #[arg(long, value_name = "FILE.csv")]
    predictions: Option<PathBuf>,
    /// How the log is divided into training and test
    #[arg(long, value_enum, default_value_t)]
    protocol: Protocol,
    /// The first day of the test, such as 2027-01-31 (UTC) [default: from the log]
    #[arg(long, value_name = "DATE")]
    split: Option<Date>,
    /// The kinds to test beside logistic; the verdict is about the first
    #[arg(long = "model", value_name = "KIND", value_delimiter = ',', value_enum)]
    models: Vec<Wanted>,
    /// Test the users with a page view this recent [default: 5d; 123d for --protocol users]
    #[arg(long, value_name = "SPAN")]
    seen_within: Option<Span>,
    /// The converters that training needs [default: the site's; 10 for --protocol users]
    #[arg(long, value_name = "N")]
    min_converters: Option<usize>,
    /// Test at most this many of the users who never convert, weighted [default: 100000]
    #[arg(long, value_name = "N")]
    sample: Option<NonZeroUsize>,
    #[command(flatten)]
    training: Training,
}

pub fn run(args: Args, config: Config) -> anyhow::Result<()> {
    args.outputs().try_for_each(|output| check_output(output, &args.training.source.files))?;
    let outputs: BTreeSet<_> = args.outputs().collect();
    ensure!(
        outputs.len() == args.outputs().count(),
        "two outputs have one name; give each its own"
    );
    let Prepared { datasets, options, input } = args.training.prepare(&config)?;
    let request = Request {
        protocol: args.protocol,
        models: args.models.clone(),
        split: args.split,
        seen_within: args.seen_within,
        sample: args.sample,
        training: Options { min_converters: args.min_converters, ..options },
    };
    let backtest =
        |dataset| progress::training(dataset, |done| Backtest::run(dataset, &request, done));
    let backtests: Vec<Backtest<'_>> = datasets.iter().map(backtest).collect();

    write(args.predictions.as_deref(), |out| report::write_predictions(out, &backtests))?;
    let evaluation = Evaluation::new(input, backtests.into_iter().map(|one| one.result).collect());
    write(args.report.as_deref(), |out| out.write_all(report::page(&evaluation).as_bytes()))?;
    write(args.json.as_deref(), |out| {
        serde_json::to_writer_pretty(&mut *out, &evaluation)?;
        writeln!(out)
    })?;
    if !args.outputs().any(is_stdout) {
        io::stdout().write_all(report::table(&evaluation).as_bytes())?;
    }
    let is_tested = evaluation.sites.iter().any(|site| !site.goals.is_empty());
    ensure!(is_tested, "no goal could be tested; the output says what is missing");
    Ok(())
}

impl Args {
    fn outputs(&self) -> impl Iterator<Item = &Path> {
        [&self.report, &self.json, &self.predictions].into_iter().filter_map(Option::as_deref)
    }
}

/// Before the work, so that a slip of the hand costs neither the wait nor a log.
fn check_output(output: &Path, logs: &[PathBuf]) -> anyhow::Result<()> {
    let name = output.display();
    let folder = output.parent().filter(|folder| !folder.as_os_str().is_empty());
    ensure!(folder.is_none_or(Path::is_dir), "cannot write {name}: its folder does not exist");
    let existing = fs::canonicalize(output).ok();
    let is_a_log = logs.iter().flat_map(fs::canonicalize).any(|log| Some(log) == existing);
    ensure!(!is_a_log, "{name} is one of the logs; write to another file");
    Ok(())
}

fn write(
    path: Option<&Path>,
    contents: impl FnOnce(&mut BufWriter<Box<dyn Write>>) -> io::Result<()>,
) -> anyhow::Result<()> {
    let Some(path) = path else { return Ok(()) };
    let write = || {
        let target: Box<dyn Write> =
            if is_stdout(path) { Box::new(io::stdout()) } else { Box::new(File::create(path)?) };
        let mut out = BufWriter::new(target);
        contents(&mut out)?;
        out.flush()
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

fn is_stdout(path: &Path) -> bool {
    path == Path::new("-")
}
