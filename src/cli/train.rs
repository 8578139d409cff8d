//! `kehai train`: a model for each site and goal that has enough data.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use indicatif::{ProgressBar, ProgressStyle};

use super::source::Source;
use crate::config::Config;
use crate::domain::dataset::Dataset;
use crate::domain::pattern::Patterns;
use crate::domain::time::{DAY, Span};
use crate::learn::best::{self, Reason};
use crate::learn::{Options, Outcome, train};
use crate::model::{Goal, Kind, Model};
use crate::storage::models::ModelDir;

const PROGRESS_STEPS: f64 = 1000.0;

#[derive(clap::Args)]
pub struct Args {
    /// Where to publish the models [default: models]
    #[arg(long, value_name = "DIR")]
    models: Option<PathBuf>,
    /// The kind of model; best keeps logistic unless another is clearly better on later data
    #[arg(long, value_name = "KIND", default_value = Kind::default().name(), value_parser = kinds())]
    model: Wanted,
    /// Train only this site
    #[arg(long)]
    site: Option<String>,
    /// Train only this goal; may be repeated
    #[arg(long)]
    goal: Vec<String>,
    /// How far before the last page view the features reach [default: chosen on later data]
    #[arg(long, value_name = "SPAN", value_parser = lookback)]
    lookback: Option<Span>,
    /// Predict a conversion within this time [default: the site's, 7d]
    #[arg(long, value_name = "SPAN")]
    horizon: Option<Span>,
    /// A view of such a page is a conversion, also when serving; may be repeated
    #[arg(long, value_name = "PATTERN", value_parser = pattern)]
    conversion_url: Vec<String>,
    /// The same input and seed give the same model
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    source: Source,
}

#[derive(Clone, Copy)]
enum Wanted {
    Kind(Kind),
    Best,
}

fn kinds() -> impl TypedValueParser<Value = Wanted> {
    let named = |name: String| {
        Kind::ALL.into_iter().find(|kind| kind.name() == name).map_or(Wanted::Best, Wanted::Kind)
    };
    PossibleValuesParser::new(Kind::ALL.map(Kind::name).into_iter().chain(["best"])).map(named)
}

fn lookback(text: &str) -> anyhow::Result<Span> {
    let lookback: Span = text.parse()?;
    ensure!(lookback.0 >= DAY, "a look-back is 1d or more");
    Ok(lookback)
}

fn pattern(text: &str) -> anyhow::Result<String> {
    Patterns::new(vec![text.to_owned()])?;
    Ok(text.to_owned())
}

pub fn run(args: Args, config: Config) -> anyhow::Result<()> {
    if let Some(site) = &args.site {
        let known: Vec<_> = config.sites.iter().map(|site| site.name.as_str()).collect();
        ensure!(
            known.contains(&site.as_str()),
            "--site {site:?} is not configured; the sites are {}",
            known.join(", ")
        );
    }
    let dir = ModelDir::new(args.models.as_ref().unwrap_or(&config.models.dir));
    let options = Options {
        goals: args.goal,
        lookback: args.lookback,
        horizon: args.horizon,
        seed: args.seed,
        conversion_urls: Patterns::new(args.conversion_url)?,
        ..Options::default()
    };
    let mut datasets = args.source.datasets(&config)?;
    datasets.retain(|dataset| args.site.as_ref().is_none_or(|site| *site == dataset.site().name));

    let (mut published, mut refusals) = (Vec::new(), Vec::new());
    for mut dataset in datasets {
        dataset.add_conversion_urls(&options.conversion_urls)?;
        for (Outcome { goal, result }, reason) in train_with_bar(&dataset, args.model, &options) {
            let subject = format!("site {:?}, goal {goal:?}", dataset.site().name);
            match result {
                Ok(model) => {
                    dir.publish(&model, &goal).context("cannot publish the model")?;
                    published.extend(model.goal(&goal).map(|goal| summary(&subject, &model, goal)));
                    published.extend(reason.map(|reason| format!("  {reason}")));
                }
                Err(refusal) => refusals.push(format!("{subject}: {refusal}")),
            }
        }
    }
    ensure!(!published.is_empty(), "no model was trained\n{}", refusals.join("\n"));
    refusals.iter().for_each(|refusal| eprintln!("no model for {refusal}"));
    // Printed last, so that a closed pipe cannot stop training halfway.
    Ok(writeln!(io::stdout(), "{}\npublished in {}", published.join("\n"), dir.path().display())?)
}

/// Each outcome, with the reason for its kind when that was chosen.
fn train_with_bar(
    dataset: &Dataset,
    wanted: Wanted,
    options: &Options<'_>,
) -> Vec<(Outcome, Option<Reason>)> {
    let style = ProgressStyle::with_template("training {msg} {wide_bar} {percent}%")
        .expect("a valid constant");
    let bar = ProgressBar::new(PROGRESS_STEPS as u64)
        .with_style(style)
        .with_message(dataset.site().name.clone());
    let progress = |share| bar.set_position((share * PROGRESS_STEPS) as u64);
    let outcomes = match wanted {
        Wanted::Kind(kind) => {
            let outcomes = train(dataset, &Options { kind, ..options.clone() }, &progress);
            outcomes.into_iter().map(|outcome| (outcome, None)).collect()
        }
        Wanted::Best => {
            let choices = best::train(dataset, options, &progress);
            choices.into_iter().map(|choice| (choice.outcome, Some(choice.reason))).collect()
        }
    };
    bar.finish_and_clear();
    outcomes
}

fn summary(subject: &str, model: &Model, goal: &Goal) -> String {
    let Goal { training, quality, .. } = goal;
    let mut lines = vec![
        format!("{subject}: {} model {}", model.kind, model.version),
        format!(
            "{} users convert; horizon {}, look-back {}",
            training.converters,
            model.settings.horizon,
            model.lookback()
        ),
    ];
    if let Some(quality) = quality {
        lines.push(format!(
            "on later data: AUC {:.3}, log loss {:.4} (a constant rate: {:.4}), predicted/observed {:.2}",
            quality.auc, quality.log_loss, quality.constant_log_loss, quality.predicted_over_observed
        ));
    }
    lines.extend(goal.shortfall().map(|shortfall| format!("warning: {shortfall}")));
    if training.missing_days > 0 {
        lines.push(format!(
            "allowed for {} days that are missing from the data",
            training.missing_days
        ));
    }
    for name in training.thank_you_pages.iter().chain(&training.thank_you_actions) {
        lines.push(format!(
            "gave no weight to {name:?}, which almost always accompanies a conversion"
        ));
    }
    lines.join("\n  ")
}
