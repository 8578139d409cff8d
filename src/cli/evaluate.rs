//! `kehai evaluate`.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    num::NonZeroUsize,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use indicatif::ProgressBar;
use jiff::civil::Date;

use super::source::Source;
use crate::{
    config::Config,
    domain::{pattern::Patterns, time::Span},
    learn::backtest::{Backtest, Request, results::Protocol},
    model::Kind,
    report::{self, Evaluation, InputCheck},
    service::import::datasets,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,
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
    #[arg(long = "model", value_name = "KIND", value_delimiter = ',', value_parser = kind())]
    models: Vec<Kind>,
    /// Only this site
    #[arg(long)]
    site: Option<String>,
    /// Only this goal; may be repeated
    #[arg(long = "goal", value_name = "GOAL")]
    goals: Vec<String>,
    /// Test the users with a page view this recent [default: 5d; 123d for --protocol users]
    #[arg(long, value_name = "SPAN")]
    seen_within: Option<Span>,
    /// How soon a conversion must follow [default: the site's; 30d for --protocol users]
    #[arg(long, value_name = "SPAN")]
    horizon: Option<Span>,
    /// A fixed look-back [default: the site's, or chosen by training]
    #[arg(long, value_name = "SPAN")]
    lookback: Option<Span>,
    /// A view of such a page is a conversion; may be repeated
    #[arg(long = "conversion-url", value_name = "PATTERN")]
    conversion_urls: Vec<String>,
    /// The converters that training needs [default: the site's; 10 for --protocol users]
    #[arg(long, value_name = "N")]
    min_converters: Option<usize>,
    /// Test at most this many of the users who never convert, weighted [default: 100000]
    #[arg(long, value_name = "N")]
    sample: Option<NonZeroUsize>,
    /// For training and for the intervals
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

fn kind() -> impl TypedValueParser<Value = Kind> {
    PossibleValuesParser::new(Kind::ALL.map(Kind::name))
        .map(|name| Kind::ALL.into_iter().find(|kind| kind.name() == name).unwrap_or_default())
}

pub fn run(args: Args, config: Config) -> anyhow::Result<()> {
    args.outputs().try_for_each(|output| check_output(output, &args.source.files))?;
    if let Some(site) = &args.site {
        ensure!(config.sites.get(site).is_some(), "site {site:?} is not configured");
    }
    let conversion_urls = Patterns::new(args.conversion_urls.clone())?;
    let loaded = args.source.load(&config)?;
    let input = loaded.summary.map(|summary| InputCheck::new(&summary, loaded.duplicates));
    let mut datasets = datasets(&loaded.store, &config.sites);
    drop(loaded.store);
    datasets.retain(|data| args.site.as_ref().is_none_or(|site| *site == data.site().name));
    for dataset in &mut datasets {
        dataset.add_conversion_urls(&conversion_urls)?;
    }

    let request = args.request();
    let backtest = |dataset| {
        let bar = ProgressBar::new(1000);
        let backtest =
            Backtest::run(dataset, &request, &|share| bar.set_position((1000.0 * share) as u64));
        bar.finish_and_clear();
        backtest
    };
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

    fn request(&self) -> Request {
        Request {
            protocol: self.protocol,
            kinds: self.models.clone(),
            goals: self.goals.clone(),
            split: self.split,
            seen_within: self.seen_within,
            horizon: self.horizon,
            lookback: self.lookback,
            min_converters: self.min_converters,
            sample: self.sample,
            seed: self.seed,
        }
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
