//! Times the default model alone, from a timeline to a probability, on a simulated site with
//! 50,000 pages of skewed popularity.
//!
//!     cargo bench --bench score

use std::hint::black_box;
use std::time::Instant;

use anyhow::Context;
use kehai::config::Config;
use kehai::domain::dataset::Dataset;
use kehai::domain::event::RawEvent;
use kehai::domain::time::{DAY, HOUR, Millis, SECOND};
use kehai::learn::{Options, train};
use kehai::model::Scorer;
use kehai::service::import::{Import, datasets};
use kehai::service::store::Store;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::Zipf;

/// 2027-01-01T00:00:00Z.
const NOW: Millis = 1_798_761_600_000;
const PAGES: f64 = 50_000.0;

fn main() -> anyhow::Result<()> {
    let log = site(100_000, 10, 60 * DAY)?;
    let model = train(&log, &Options::default(), &|_| {}).pop().context("no goal")?.result?;
    for (users, views) in [(100_000, 10), (100, 10_000)] {
        let dataset = site(users, views, 6 * DAY)?;
        let scorer = Scorer::new(model.clone(), dataset.names().clone());
        let timelines: Vec<_> =
            dataset.people.iter().map(|person| dataset.timeline(person, NOW)).collect();
        let round = |_| {
            let started = Instant::now();
            for timeline in &timelines {
                scorer.probabilities(timeline, |_, probability| {
                    black_box(probability);
                });
            }
            started.elapsed().as_secs_f64() * 1e6 / users as f64
        };
        let mut micros: Vec<_> = (0..9).map(round).collect();
        micros.sort_by(f64::total_cmp);
        println!("{views} views a user: {:.2} µs a score (median of 9 rounds)", micros[4]);
    }
    Ok(())
}

/// Each user's views come in sessions of four within five days, somewhere in the last `span`.
fn site(users: usize, views: usize, span: Millis) -> anyhow::Result<Dataset> {
    let (config, store) = (Config::parse("", [])?, Store::default());
    let mut import = Import::new(&store, &config.sites);
    let (mut random, popularity) = (ChaCha8Rng::seed_from_u64(0), Zipf::new(PAGES, 1.0)?);
    for user in 0..users {
        let first = NOW - random.random_range(5 * DAY + HOUR..span);
        let mut event =
            RawEvent { user_id: Some(format!("u{user}").into()), ..RawEvent::default() };
        let (mut time, mut chance) = (first, 0.02);
        for view in 0..views {
            time = if view % 4 == 0 {
                first + random.random_range(0..5 * DAY)
            } else {
                time + 40 * SECOND
            };
            let page = random.sample(popularity) as u32;
            chance = if page == 7 { 0.4 } else { chance };
            event.time = Some(time);
            event.url = Some(format!("/category/{}/item/{page}", page % 40).into());
            import.add(&event)?;
        }
        // Only the long log has conversions, so that every view of those who are timed is read.
        if span > 30 * DAY && random.random_bool(chance) {
            import.add(&RawEvent {
                time: Some(first + 5 * DAY + HOUR),
                event: Some("conversion".into()),
                ..event
            })?;
        }
    }
    import.finish();
    datasets(&store, &config.sites).pop().context("no site")
}
