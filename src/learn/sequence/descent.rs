//! Fits a network: Adam on the log loss, with early stopping on other people.

use std::sync::Arc;

use candle_core::{Device, Result, Tensor, Var};
use candle_nn::{AdamW, Optimizer, ParamsAdamW};
use rand::Rng;
use rand::seq::SliceRandom;

use super::example::{Example, targets};
use crate::learn::solver::{Target, class_weights};
use crate::model::sequence::{Input, Layers, Network, Weights};

const BATCH_EXAMPLES: usize = 64;
const LEARNING_RATE: f64 = 3e-3;
const WEIGHT_DECAY: f64 = 0.1;
/// A round is one pass over the examples, within these limits. Each ends with a check.
const ROUND_STEPS: (usize, usize) = (25, 100);
const MAX_ROUNDS: usize = 40;
/// Training stops after so many rounds without a better check.
const PATIENCE_ROUNDS: usize = 4;
/// The kept weights are an average over about so many steps, which removes the batches' noise.
const AVERAGED_STEPS: usize = 50;

/// A network in training.
pub struct Descent {
    network: Network,
    adam: AdamW,
}

impl Descent {
    pub fn new(start: &Network) -> Result<Self> {
        let (mut weights, mut variables) = (Weights::new(), Vec::new());
        for (name, weight) in start.weights() {
            let variable = Var::from_tensor(weight)?;
            weights.insert(name.clone(), variable.as_tensor().clone());
            variables.push(variable);
        }
        let settings =
            ParamsAdamW { lr: LEARNING_RATE, weight_decay: WEIGHT_DECAY, ..ParamsAdamW::default() };
        Ok(Self {
            network: Network::new(start.layers(), weights),
            adam: AdamW::new(variables, settings)?,
        })
    }

    /// The network as it stands. Its weights track gradients, and change with each step.
    pub fn network(&self) -> &Network {
        &self.network
    }

    pub fn step(&mut self, batch: &[&Example], rng: &mut impl Rng) -> Result<()> {
        let logits = self.network.noisy_logits(&inputs(batch), rng)?;
        self.adam.backward_step(&log_loss(&logits, batch)?)
    }
}

/// The network that did best on `checks` while it learned from `examples`.
pub fn fit(
    layers: Layers,
    examples: &[Example],
    checks: &[Example],
    rng: &mut impl Rng,
    progress: &dyn Fn(f64),
) -> Result<Network> {
    let mut average = Network::random(layers, &base_log_odds(examples, layers.goals), rng)?;
    let mut descent = Descent::new(&average)?;
    let (mut best, mut best_loss, mut best_round) = (average.clone(), f64::INFINITY, 0);
    let round_steps = (examples.len() / BATCH_EXAMPLES).clamp(ROUND_STEPS.0, ROUND_STEPS.1);
    let mut unseen: Vec<&Example> = Vec::new();
    for round in 0..MAX_ROUNDS {
        for step in round * round_steps..(round + 1) * round_steps {
            if unseen.len() < BATCH_EXAMPLES {
                unseen = examples.iter().collect();
                unseen.shuffle(rng);
            }
            descent.step(&unseen.split_off(unseen.len().saturating_sub(BATCH_EXAMPLES)), rng)?;
            average =
                blend(&average, descent.network(), 1.0 / AVERAGED_STEPS.min(step + 1) as f64)?;
        }
        progress((round + 1) as f64 / MAX_ROUNDS as f64);
        let loss = total_loss(&average, checks)?;
        if loss < best_loss {
            (best, best_loss, best_round) = (average.clone(), loss, round);
        } else if round - best_round >= PATIENCE_ROUNDS {
            break;
        }
    }
    Ok(best)
}

/// The weighted mean log loss, in a form that is finite at any logit, as candle's own is not.
pub fn log_loss(logits: &Tensor, batch: &[&Example]) -> Result<Tensor> {
    let table = |part: fn(&Target) -> f32| {
        let values = batch.iter().flat_map(|example| &example.targets).map(part);
        Tensor::from_vec(values.collect(), logits.shape(), &Device::Cpu)
    };
    let (converts, weights) = (table(|it| it.converts.into())?, table(|it| it.weight)?);
    let logits = (logits + table(|it| it.offset)?)?;
    let softplus = (logits.relu()? + (logits.abs()?.neg()?.exp()? + 1.0)?.log()?)?;
    ((softplus - (logits * converts)?)? * weights)?.mean_all()
}

fn inputs(batch: &[&Example]) -> Vec<Arc<Input>> {
    batch.iter().map(|example| example.input.clone()).collect()
}

fn total_loss(network: &Network, examples: &[Example]) -> Result<f64> {
    let mut total = 0.0;
    for batch in examples.chunks(BATCH_EXAMPLES) {
        let batch: Vec<&Example> = batch.iter().collect();
        let mean: f32 = log_loss(&network.logits(&inputs(&batch))?, &batch)?.to_scalar()?;
        total += f64::from(mean) * batch.len() as f64;
    }
    Ok(total)
}

/// Moves `average` towards `latest` by `share`.
fn blend(average: &Network, latest: &Network, share: f64) -> Result<Network> {
    let pairs = average.weights().iter().zip(latest.weights().values());
    let weights = pairs
        .map(|((name, old), new)| Ok((name.clone(), (old + ((new.detach() - old)? * share)?)?)));
    Ok(Network::new(average.layers(), weights.collect::<Result<_>>()?))
}

fn base_log_odds(examples: &[Example], goals: usize) -> Vec<f32> {
    let log_odds = |goal| {
        let [others, converters] = class_weights(targets(examples, goal));
        ((converters + 0.5) / (others + 0.5)).ln() as f32
    };
    (0..goals).map(log_odds).collect()
}
