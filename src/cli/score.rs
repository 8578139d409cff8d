//! `kehai score`: offline scores, from the code that serves.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::ensure;
use rayon::prelude::*;

use super::source::Source;
use crate::config::Config;
use crate::domain::time::{Millis, format_time, parse_time};
use crate::input::files::queries;
use crate::input::sheet::write_row;
use crate::service::catalog::Catalog;
use crate::service::scoring::Query;
use crate::service::store::Store;
use crate::storage::models::ModelDir;

const COLUMNS: [&str; 7] =
    ["user_id", "at", "site", "goal", "probability", "percentile", "segments"];
/// Queries scored side by side before their rows are written.
const GROUP_QUERIES: usize = 16_384;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    /// The folder of models [default: models]
    #[arg(long, value_name = "DIR")]
    models: Option<PathBuf>,
    /// Score every user who is active at this time [default: the last event's]
    #[arg(long, value_name = "TIME", value_parser = time, conflicts_with = "queries")]
    at: Option<Millis>,
    /// Score the rows of this file, which has the columns user_id and at
    #[arg(long, value_name = "CSV")]
    queries: Option<PathBuf>,
}

fn time(text: &str) -> Result<Millis, &'static str> {
    parse_time(text)
        .ok_or("give RFC 3339 with an offset, such as 2027-01-02T00:00:00Z, or Unix time")
}

pub fn run(args: Args, config: Config) -> anyhow::Result<()> {
    let dir = ModelDir::new(args.models.unwrap_or_else(|| config.models.dir.clone()));
    let models = dir.load()?;
    ensure!(
        models.iter().any(|serving| config.sites.get(&serving.model.site).is_some()),
        "{} holds no model for a configured site; run `kehai train`, with the same --config",
        dir.path().display()
    );
    let asked = args.queries.map(|path| queries::read(&path, &args.source.options)).transpose()?;
    let store = args.source.load(&config)?.store;
    let catalog = Catalog::new(Arc::new(config), &store, &models)?;
    let is_asked = asked.is_some();
    let queries = asked.unwrap_or_else(|| everyone(&store, args.at));

    let mut out = BufWriter::new(io::stdout().lock());
    write_row(&mut out, COLUMNS)?;
    for group in queries.chunks(GROUP_QUERIES) {
        let rows = group.par_chunks(256).map(|queries| {
            let mut rows = Vec::new();
            let write = |query| write_rows(&mut rows, &catalog, &store, query, is_asked);
            store.prefetching(queries, |query| &query.user_id).try_for_each(write).map(|()| rows)
        });
        rows.collect::<io::Result<Vec<_>>>()?.iter().try_for_each(|rows| out.write_all(rows))?;
    }
    Ok(out.flush()?)
}

fn everyone(store: &Store, at: Option<Millis>) -> Vec<queries::Query> {
    let at = at.or_else(|| store.newest_event()).unwrap_or(0);
    let mut ids: Vec<_> = store.ids(None).flatten().collect();
    ids.par_sort_unstable();
    ids.into_iter().map(|user_id| queries::Query { user_id, at }).collect()
}

/// A row for each model. One without a score is written only for a query that was asked.
fn write_rows(
    out: &mut Vec<u8>,
    catalog: &Catalog,
    store: &Store,
    queries::Query { user_id, at }: &queries::Query,
    is_asked: bool,
) -> io::Result<()> {
    let answer = catalog.answer(store, Query { user_id, site: None, goal: None, at: *at });
    let at = format_time(*at);
    let mut write = |site: &str, goal: &str| {
        let score = answer.scores.iter().find(|score| (score.site, score.goal) == (site, goal));
        let numbers =
            score.map(|score| [score.probability, score.percentile].map(|n| n.to_string()));
        let [probability, percentile] = numbers.unwrap_or_default();
        let segments = answer.segments.iter().filter(|member| member.site == site);
        let segments = segments.map(|member| member.id).collect::<Vec<_>>().join(" ");
        write_row(out, [user_id, &at, site, goal, &probability, &percentile, &segments])
    };
    if is_asked {
        let mut goals = catalog.sites.iter().flat_map(|site| site.goals());
        goals.try_for_each(|(model, goal)| write(&model.site, &goal.name))
    } else {
        answer.scores.iter().try_for_each(|score| write(score.site, score.goal))
    }
}
