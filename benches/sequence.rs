//! Times the `attention` network on one thread, at the second paper's shape: 123 days, 640 topics
//! of which 1% are set, and 9 goals. The input is random.
//!
//!     RAYON_NUM_THREADS=1 cargo bench --bench sequence

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use candle_core::Result;
use kehai::learn::sequence::descent::Descent;
use kehai::learn::sequence::example::Example;
use kehai::learn::solver::Target;
use kehai::model::sequence::{Input, Layers, Network};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const DAYS: usize = 123;
const TOPICS: u32 = 640;
const GOALS: usize = 9;
const BATCH: usize = 128;
/// Each real day also has three timing signals.
const TIMING: [u32; 3] = [TOPICS, TOPICS + 1, TOPICS + 2];

fn main() -> Result<()> {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let layers = Layers { signals: TOPICS as usize + TIMING.len(), goals: GOALS, attends: true };
    let network = Network::random(layers, &[0.0; GOALS], &mut rng)?;
    let examples: Vec<_> = (0..BATCH).map(|_| example(&mut rng)).collect();
    let batch: Vec<_> = examples.iter().collect();

    let mut descent = Descent::new(&network)?;
    let step = median(35, || descent.step(&batch, &mut rng))?;
    println!("training: {:.0} samples/s", BATCH as f64 / step.as_secs_f64());

    let person = [examples[0].input.clone()];
    let score = median(1100, || network.logits(black_box(&person)))?;
    println!("one score: {:.0} us", score.as_secs_f64() * 1e6);
    Ok(())
}

fn example(rng: &mut impl Rng) -> Example {
    let mut input = Input::default();
    for _ in 0..DAYS {
        let topics = (0..TOPICS).filter(|_| rng.random_bool(0.01));
        input.push_day(&topics.chain(TIMING).collect::<Vec<_>>());
    }
    input.goal_features = (0..GOALS).map(|_| rng.random()).collect();
    let targets = (0..GOALS).map(|_| Target { converts: rng.random(), weight: 1.0, offset: 0.0 });
    Example { input: Arc::new(input), targets: targets.collect() }
}

fn median<T>(runs: usize, mut run: impl FnMut() -> Result<T>) -> Result<Duration> {
    let mut times = Vec::new();
    for _ in 0..runs {
        let start = Instant::now();
        black_box(run()?);
        times.push(start.elapsed());
    }
    times.sort();
    Ok(times[runs / 2])
}
