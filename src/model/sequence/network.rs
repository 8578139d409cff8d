//! The `lstm` and `attention` networks: their weights, and the one forward pass that both training
//! and serving run.

use std::collections::BTreeMap;
use std::sync::Arc;

use candle_core::{Device, Result, Tensor, bail};
use fearless_simd::{Level, dispatch};
use rand::Rng;
use rand_distr::StandardNormal;

use super::attention::{pairs, shares};
use super::cell::{CELL_ROWS, FORGET_BIAS_ROW};
use super::input::{GOAL_FEATURES, Input};
use super::pooling::{Attend, LastState, Spans};
use super::recurrence::Recurrence;
use super::row::WIDTH;
use super::tensor::with_rows;

/// The spread of Gaussian dropout's noise; it equals a dropout rate of 0.2.
const DROPOUT_SPREAD: f32 = 0.5;

/// What decides the shapes of a network's weights.
#[derive(Clone, Copy, Debug)]
pub struct Layers {
    pub signals: usize,
    pub goals: usize,
    /// Reads in both directions and attends. Without it, there is one goal.
    pub attends: bool,
}

impl Layers {
    /// Each weight's name, its shape, and the spread of its first values.
    pub fn weights(self) -> Vec<(&'static str, Vec<usize>, f32)> {
        let (directions, summary) = if self.attends { (2, 4 * WIDTH) } else { (1, WIDTH) };
        let mut weights = vec![
            ("signals", vec![self.signals, WIDTH], 0.05),
            ("cells", vec![directions, CELL_ROWS, WIDTH], 0.1),
            ("goals", vec![self.goals, WIDTH], 0.1),
            ("summary", vec![summary, WIDTH], 0.1),
            ("features", vec![GOAL_FEATURES, WIDTH], 0.1),
            ("output", vec![WIDTH, 1], 0.1),
            ("priors", vec![self.goals], 0.0),
        ];
        if self.attends {
            weights.push(("query", vec![WIDTH, 2 * WIDTH], 0.1));
        }
        weights
    }
}

/// Weights by name, shaped as `Layers::weights` says.
pub type Weights = BTreeMap<String, Tensor>;

#[derive(Clone, Debug)]
pub struct Network {
    layers: Layers,
    weights: Weights,
}

impl Network {
    pub fn new(layers: Layers, weights: Weights) -> Self {
        Self { layers, weights }
    }

    /// An untrained network whose logits start near `priors`, one for each goal.
    ///
    /// Candle's own generator takes no seed, so the weights are drawn here.
    pub fn random(layers: Layers, priors: &[f32], rng: &mut impl Rng) -> Result<Self> {
        let mut weights = Weights::new();
        for (name, shape, spread) in layers.weights() {
            let mut values = normal(shape.iter().product(), 0.0, spread, rng);
            if name == "priors" {
                values = priors.to_vec();
            } else if name == "cells" {
                // The forget gate starts open, so that early days reach the last state.
                for cell in values.chunks_mut(CELL_ROWS * WIDTH) {
                    cell[FORGET_BIAS_ROW * WIDTH..][..WIDTH].fill(1.0);
                }
            }
            weights.insert(name.to_owned(), Tensor::from_vec(values, shape, &Device::Cpu)?);
        }
        Ok(Self { layers, weights })
    }

    /// The same network with `shift` added to every logit.
    pub fn shifted(mut self, shift: f64) -> Result<Self> {
        self.weights.insert("priors".to_owned(), (self.weight("priors")? + shift)?);
        Ok(self)
    }

    pub fn layers(&self) -> Layers {
        self.layers
    }

    pub fn weights(&self) -> &Weights {
        &self.weights
    }

    /// A logit for each person and goal.
    pub fn logits(&self, people: &[Arc<Input>]) -> Result<Tensor> {
        self.output(&self.hidden(people)?)
    }

    /// The same logits under Gaussian dropout, for training.
    pub fn noisy_logits(&self, people: &[Arc<Input>], rng: &mut impl Rng) -> Result<Tensor> {
        let hidden = self.hidden(people)?;
        let noise = normal(hidden.elem_count(), 1.0, DROPOUT_SPREAD, rng);
        let noise = Tensor::from_vec(noise, hidden.shape(), &Device::Cpu)?;
        self.output(&(hidden * noise)?)
    }

    /// The share of a goal's attention that each of a person's days gets.
    pub fn attention(&self, person: &Arc<Input>, goal: usize) -> Result<Vec<f32>> {
        let query = with_rows(&self.queries()?.get(goal)?, |query| Ok(pairs(query)[0]))?;
        let states = self.states(std::slice::from_ref(person))?;
        with_rows(&states, |states| {
            Ok(dispatch!(Level::new(), simd => shares(simd, pairs(states), &query)))
        })
    }

    fn weight(&self, name: &str) -> Result<&Tensor> {
        match self.weights.get(name) {
            Some(weight) => Ok(weight),
            None => bail!("the network has no weights named {name}"),
        }
    }

    fn states(&self, people: &[Arc<Input>]) -> Result<Tensor> {
        self.weight("signals")?.apply_op2(self.weight("cells")?, Recurrence::new(people))
    }

    fn queries(&self) -> Result<Tensor> {
        self.weight("goals")?.matmul(self.weight("query")?)
    }

    /// The tanh layer, with a row for each person and goal.
    fn hidden(&self, people: &[Arc<Input>]) -> Result<Tensor> {
        let (states, spans) = (self.states(people)?, Spans::new(people));
        let summaries = match self.layers.attends {
            true => states.apply_op2(&self.queries()?, Attend(spans))?,
            false => states.apply_op1(LastState(spans))?,
        };
        let goals = self.layers.goals;
        let rows = people.len() * goals;
        let features = people.iter().flat_map(|person| person.goal_features.as_flattened());
        let features = Tensor::from_iter(features.copied(), &Device::Cpu)?;
        let row_goals = Tensor::from_iter((0..rows).map(|row| (row % goals) as u32), &Device::Cpu)?;

        let from_days = summaries.matmul(self.weight("summary")?)?;
        let from_features =
            features.reshape((rows, GOAL_FEATURES))?.matmul(self.weight("features")?)?;
        let from_goals = self.weight("goals")?.index_select(&row_goals, 0)?;
        ((from_days + from_features)? + from_goals)?.tanh()
    }

    fn output(&self, hidden: &Tensor) -> Result<Tensor> {
        let logits = hidden.matmul(self.weight("output")?)?.reshape(((), self.layers.goals))?;
        logits.broadcast_add(self.weight("priors")?)
    }
}

fn normal(count: usize, mean: f32, spread: f32, rng: &mut impl Rng) -> Vec<f32> {
    (0..count).map(|_| mean + spread * rng.sample::<f32, _>(StandardNormal)).collect()
}
