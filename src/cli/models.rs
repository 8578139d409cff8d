//! `kehai models`: the versions of each model, and going back one.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::ensure;

use crate::config::Config;
use crate::domain::time::format_time;
use crate::storage::models::{ModelDir, Version};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// The models folder [default: models]
    #[arg(long, global = true, value_name = "DIR")]
    models: Option<PathBuf>,
    /// Only this site's models
    #[arg(long, global = true)]
    site: Option<String>,
    /// Only this goal's models
    #[arg(long, global = true)]
    goal: Option<String>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show the last five versions of each model, newest first
    List,
    /// Take each model back one version, and pin it until the next `kehai train`
    Rollback,
}

pub fn run(args: Args, config: Config) -> anyhow::Result<()> {
    let dir = ModelDir::new(args.models.unwrap_or(config.models.dir));
    let is_chosen = |name: &String, choice: &Option<String>| {
        choice.as_ref().is_none_or(|choice| choice == name)
    };
    let mut goals = dir.goals()?;
    goals.retain(|(site, goal)| is_chosen(site, &args.site) && is_chosen(goal, &args.goal));
    let none = format!("{} holds no such model; `kehai train` writes them", dir.path().display());
    match args.action {
        Action::List if goals.is_empty() => eprintln!("{none}"),
        Action::List => goals.iter().try_for_each(|(site, goal)| list(&dir, site, goal))?,
        Action::Rollback => {
            ensure!(!goals.is_empty(), none);
            let failures =
                goals.iter().filter_map(|(site, goal)| roll_back(&dir, site, goal).err());
            let failures: Vec<_> = failures.map(|failure| failure.to_string()).collect();
            ensure!(failures.is_empty(), failures.join("\n"));
        }
    }
    Ok(())
}

fn list(dir: &ModelDir, site: &str, goal: &str) -> anyhow::Result<()> {
    let mut out = io::stdout().lock();
    writeln!(out, "site {site:?}, goal {goal:?}")?;
    for Version { model, is_current } in dir.versions(site, goal)? {
        let state = match (is_current, dir.is_pinned(site, goal)) {
            (true, true) => "  current, pinned",
            (true, false) => "  current",
            (false, _) => "",
        };
        let (until, horizon) = (format_time(model.data_until), model.settings.horizon);
        let quality = model.goal(goal).and_then(|goal| goal.quality);
        let auc = quality.map_or("-".to_owned(), |quality| format!("{:.3}", quality.auc));
        writeln!(
            out,
            "  {}  {:16}  data until {until}  horizon {horizon}  AUC {auc}{state}",
            model.version, model.kind
        )?;
    }
    Ok(())
}

fn roll_back(dir: &ModelDir, site: &str, goal: &str) -> anyhow::Result<()> {
    let version = dir.rollback(site, goal)?.version;
    Ok(writeln!(
        io::stdout(),
        "site {site:?}, goal {goal:?}: back to {version}, pinned until the next `kehai train`"
    )?)
}
