//! The flags that say what to learn, which `train` and `evaluate` share.

use anyhow::ensure;

use super::source::Source;
use crate::config::Config;
use crate::domain::dataset::Dataset;
use crate::domain::pattern::Patterns;
use crate::domain::time::{DAY, Span};
use crate::learn::Options;
use crate::report::InputCheck;
use crate::service::import::datasets;

#[derive(clap::Args)]
pub struct Training {
    /// Only this site
    #[arg(long)]
    site: Option<String>,
    /// Only this goal; may be repeated
    #[arg(long)]
    goal: Vec<String>,
    /// How far before the last page view the features reach [default: chosen on later data]
    #[arg(long, value_name = "SPAN", value_parser = lookback)]
    lookback: Option<Span>,
    /// Predict a conversion within this time [default: the site's, 7d]
    #[arg(long, value_name = "SPAN")]
    horizon: Option<Span>,
    /// A view of such a page is a conversion, also when the model serves; may be repeated
    #[arg(long, value_name = "PATTERN", value_parser = pattern)]
    conversion_url: Vec<String>,
    /// The same input and seed give the same result
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    pub source: Source,
}

pub struct Prepared {
    /// One for each chosen site.
    pub datasets: Vec<Dataset>,
    pub options: Options<'static>,
    /// Absent for a data folder.
    pub input: Option<InputCheck>,
}

impl Training {
    pub fn prepare(&self, config: &Config) -> anyhow::Result<Prepared> {
        if let Some(site) = &self.site {
            let known: Vec<_> = config.sites.iter().map(|site| site.name.as_str()).collect();
            ensure!(
                known.contains(&site.as_str()),
                "--site {site:?} is not configured; the sites are {}",
                known.join(", ")
            );
        }
        let options = Options {
            goals: self.goal.clone(),
            lookback: self.lookback,
            horizon: self.horizon,
            seed: self.seed,
            conversion_urls: Patterns::new(self.conversion_url.clone())?,
            ..Options::default()
        };
        let loaded = self.source.load(config)?;
        let mut datasets = datasets(&loaded.store, &config.sites);
        datasets.retain(|data| self.site.as_ref().is_none_or(|site| *site == data.site().name));
        for dataset in &mut datasets {
            dataset.add_conversion_urls(&options.conversion_urls)?;
        }
        let input = loaded.summary.map(|summary| InputCheck::new(&summary, loaded.duplicates));
        Ok(Prepared { datasets, options, input })
    }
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
