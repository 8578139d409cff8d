//! The embedding of sparse days and the LSTM over them, fused into one candle operation.
//!
//! Arguments: the signals' embeddings, and one or two directions' weights. Result: a row for each
//! day of each person in turn, holding that day's state in each direction.

use std::sync::{Arc, OnceLock};

use candle_core::{CpuStorage, CustomOp2, Layout, Result, Shape, Tensor, bail};
use multiversion::multiversion;

use super::cell::{Backward, CELL_ROWS, Cell, Step};
use super::input::Input;
use super::row::{Row, WIDTH, ZERO, add};
use super::tensor::{gradient_of, output, rows, with_rows};

pub struct Recurrence {
    people: Vec<Arc<Input>>,
    /// The forward pass's steps, by direction and then person.
    tape: OnceLock<Vec<Vec<Vec<Step>>>>,
}

impl Recurrence {
    pub fn new(people: &[Arc<Input>]) -> Self {
        Self { people: people.to_vec(), tape: OnceLock::new() }
    }
}

impl CustomOp2 for Recurrence {
    fn name(&self) -> &'static str {
        "recurrence"
    }

    fn cpu_fwd(
        &self,
        embeddings: &CpuStorage,
        embeddings_layout: &Layout,
        cells: &CpuStorage,
        cells_layout: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let embeddings = rows(embeddings, embeddings_layout)?;
        let cells = rows(cells, cells_layout)?.chunks(CELL_ROWS);
        let directions = cells.len();
        let days: usize = self.people.iter().map(|person| person.day_count()).sum();
        let mut states = vec![ZERO; days * directions];
        let tape = cells.enumerate().map(|(direction, weights)| {
            let cell = Cell::new(weights);
            let mut slots = states.iter_mut().skip(direction).step_by(directions);
            let run = |person: &Arc<Input>| {
                let mut inputs = embed(embeddings, person);
                orient(&mut inputs, direction);
                let steps = cell.run(&inputs);
                let mut by_day: Vec<&Row> = steps.iter().map(|step| &step.state).collect();
                orient(&mut by_day, direction);
                for (state, slot) in by_day.into_iter().zip(&mut slots) {
                    *slot = *state;
                }
                steps
            };
            self.people.iter().map(run).collect()
        });
        if self.tape.set(tape.collect()).is_err() {
            bail!("a recurrence is applied only once")
        }
        Ok(output(states, (days, directions * WIDTH)))
    }

    fn bwd(
        &self,
        embeddings: &Tensor,
        cells: &Tensor,
        _states: &Tensor,
        d_states: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>)> {
        let Some(tape) = self.tape.get() else {
            bail!("a recurrence has no gradient before it is applied")
        };
        let mut d_embeddings = vec![ZERO; embeddings.dim(0)?];
        let mut d_cells = Vec::new();
        for (direction, steps) in tape.iter().enumerate() {
            let cell = with_rows(&cells.get(direction)?, |weights| Ok(Cell::new(weights)))?;
            let mut backward = Backward::new(&cell);
            with_rows(d_states, |d_states| {
                let mut d_states = d_states.iter().skip(direction).step_by(tape.len());
                for (person, steps) in self.people.iter().zip(steps) {
                    let mut gradients: Vec<Row> =
                        (&mut d_states).take(steps.len()).copied().collect();
                    orient(&mut gradients, direction);
                    backward.run(steps, &mut gradients);
                    orient(&mut gradients, direction);
                    spread(&mut d_embeddings, person, &gradients);
                }
                Ok(())
            })?;
            d_cells.extend(backward.finish());
        }
        Ok((gradient_of(embeddings, d_embeddings)?, gradient_of(cells, d_cells)?))
    }
}

/// Turns the order of days into the order of a direction's steps, and back.
fn orient<T>(days: &mut [T], direction: usize) {
    if direction == 1 {
        days.reverse();
    }
}

/// Each day's input: the sum of its signals' embeddings.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn embed(embeddings: &[Row], person: &Input) -> Vec<Row> {
    let mut inputs = Vec::with_capacity(person.day_count());
    for signals in person.days() {
        let mut input = ZERO;
        for &signal in signals {
            add(&mut input, &embeddings[signal as usize]);
        }
        inputs.push(input);
    }
    inputs
}

/// The gradient of `embed`.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn spread(d_embeddings: &mut [Row], person: &Input, d_inputs: &[Row]) {
    for (signals, d_input) in person.days().zip(d_inputs) {
        for &signal in signals {
            add(&mut d_embeddings[signal as usize], d_input);
        }
    }
}
