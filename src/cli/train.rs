//! `kehai train`: a model for each site and goal that has enough data.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, ensure};

use super::progress;
use super::training::{Prepared, Training};
use crate::config::Config;
use crate::input::files::Counted;
use crate::learn::{Outcome, Wanted};
use crate::model::{Goal, Kind, Model};
use crate::storage::models::ModelDir;

#[derive(clap::Args)]
pub struct Args {
    /// Where to publish the models [default: models]
    #[arg(long, value_name = "DIR")]
    models: Option<PathBuf>,
    /// The kind of model; best keeps logistic unless another is clearly better on later data
    #[arg(long, value_name = "KIND", default_value = Kind::default().name(), value_enum)]
    model: Wanted,
    #[command(flatten)]
    training: Training,
}

pub fn run(args: Args, config: Config) -> anyhow::Result<()> {
    let dir = ModelDir::new(args.models.as_ref().unwrap_or(&config.models.dir));
    let Prepared { datasets, options, .. } = args.training.prepare(&config)?;
    let (mut published, mut refusals) = (Vec::new(), Vec::new());
    for dataset in datasets {
        let outcomes =
            progress::training(&dataset, |done| args.model.train(&dataset, &options, done));
        for (Outcome { goal, result }, reason) in outcomes {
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
        let days = Counted(training.missing_days as u64, "missing day");
        lines.push(format!("allowed for {days} in the data"));
    }
    for name in training.thank_you_pages.iter().chain(&training.thank_you_actions) {
        lines.push(format!(
            "gave no weight to {name:?}, which almost always accompanies a conversion"
        ));
    }
    lines.join("\n  ")
}
