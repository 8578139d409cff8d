//! The networks' arithmetic, apart from any log.

use std::sync::Arc;

use candle_core::{Device, IndexOp, Tensor};
use kehai::learn::sequence::descent::{Descent, log_loss};
use kehai::learn::sequence::example::Example;
use kehai::learn::solver::Target;
use kehai::model::sequence::{Input, Layers, Network};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const SIGNALS: usize = 12;
const LSTM: Layers = Layers { signals: SIGNALS, goals: 1, attends: false };
const ATTENTION: Layers = Layers { signals: SIGNALS, goals: 3, attends: true };

fn example(days: usize, goals: usize, rng: &mut ChaCha8Rng) -> Example {
    let mut input = Input::default();
    for _ in 0..days {
        let signals: Vec<u32> = (0..SIGNALS as u32).filter(|_| rng.random_bool(0.3)).collect();
        input.push_day(&signals);
    }
    input.goal_features = (0..goals).map(|_| rng.random()).collect();
    let target =
        |_| Target { converts: rng.random(), weight: rng.random_range(0.5..2.0), offset: -0.2 };
    Example { input: Arc::new(input), targets: (0..goals).map(target).collect() }
}

/// People with no day, one day, and more days than one block of the backward pass.
fn setting(layers: Layers) -> (Network, Vec<Example>) {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let start = Network::random(layers, &vec![0.0; layers.goals], &mut rng).unwrap();
    // Larger weights take the gates off their straight middle and make attention uneven.
    let mut weights = start.weights().clone();
    for (name, scale) in [("signals", 8.0), ("cells", 2.0), ("goals", 4.0), ("query", 4.0)] {
        weights.entry(name.into()).and_modify(|weight| *weight = (&*weight * scale).unwrap());
    }
    let examples = [3, 0, 1, 40, 7].map(|days| example(days, layers.goals, &mut rng));
    (Network::new(layers, weights), examples.into())
}

fn inputs(examples: &[Example]) -> Vec<Arc<Input>> {
    examples.iter().map(|example| example.input.clone()).collect()
}

fn loss(network: &Network, examples: &[Example]) -> Tensor {
    let logits = network.logits(&inputs(examples)).unwrap();
    log_loss(&logits, &examples.iter().collect::<Vec<_>>()).unwrap()
}

fn values(tensor: &Tensor) -> Vec<f32> {
    tensor.flatten_all().unwrap().to_vec1().unwrap()
}

/// The loss's slope along `direction` in one weight, by central differences.
fn measured_slope(network: &Network, examples: &[Example], name: &str, direction: &[f32]) -> f32 {
    let step = 0.02;
    let loss_at = |distance: f64| {
        let mut weights = network.weights().clone();
        let direction = Tensor::from_slice(direction, weights[name].shape(), &Device::Cpu).unwrap();
        weights.insert(name.into(), (&weights[name] + (direction * distance).unwrap()).unwrap());
        values(&loss(&Network::new(network.layers(), weights), examples))[0]
    };
    (loss_at(step) - loss_at(-step)) / (2.0 * step as f32)
}

#[test]
fn gradients_agree_with_finite_differences() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    for layers in [LSTM, ATTENTION] {
        let (network, examples) = setting(layers);
        let descent = Descent::new(&network).unwrap();
        let gradients = loss(descent.network(), &examples).backward().unwrap();
        for (name, weight) in descent.network().weights() {
            let gradient = values(gradients.get(weight).unwrap());
            assert!(gradient.iter().any(|slope| slope.abs() > 1e-4), "{name} has no gradient");
            // Single weights, then random directions, in which every weight has a part.
            for trial in 0..40 {
                let (count, chosen) = (gradient.len(), rng.random_range(0..gradient.len()));
                let part = |index| match trial {
                    0..25 => f32::from(index == chosen),
                    _ => rng.random_range(-2.0..2.0) / (count as f32).sqrt(),
                };
                let direction: Vec<f32> = (0..count).map(part).collect();
                let derived: f32 = gradient.iter().zip(&direction).map(|(g, d)| g * d).sum();
                let measured = measured_slope(&network, &examples, name, &direction);
                let close = (derived - measured).abs() < 1e-5 + 0.005 * measured.abs();
                assert!(close, "{name}: derived {derived}, measured {measured}");
            }
        }
    }
}

/// The paper's equations 1 to 6 in candle's own operations: the state after each day.
fn plain_states(network: &Network, direction: usize, days: &[&[u32]]) -> Vec<Tensor> {
    let cell = network.weights()["cells"].i(direction).unwrap().reshape((65, 128)).unwrap();
    let zeros = Tensor::zeros((1, 32), cell.dtype(), &Device::Cpu).unwrap();
    let (mut memory, mut state) = (zeros.clone(), zeros.clone());
    let step = |signals: &&[u32]| -> candle_core::Result<Tensor> {
        let mut input = zeros.clone();
        for &signal in *signals {
            input = (input + network.weights()["signals"].narrow(0, signal as usize, 1)?)?;
        }
        let one = Tensor::new(&[[1.0_f32]], &Device::Cpu)?;
        let gates = Tensor::cat(&[&input, &state, &one], 1)?.matmul(&cell)?.chunk(4, 1)?;
        let gate = |index: usize| candle_nn::ops::sigmoid(&gates[index].contiguous()?);
        memory = ((gate(1)? * &memory)? + (gate(0)? * gates[2].tanh()?)?)?;
        state = (gate(3)? * memory.tanh()?)?;
        Ok(state.clone())
    };
    days.iter().map(step).collect::<Result<_, _>>().unwrap()
}

#[test]
fn the_fused_operations_compute_the_papers_equations() -> candle_core::Result<()> {
    let (network, examples) = setting(ATTENTION);
    let (weights, input) = (network.weights(), &examples[3].input);
    let mut days: Vec<_> = input.days().collect();
    let forwards = plain_states(&network, 0, &days);
    days.reverse();
    let mut backwards = plain_states(&network, 1, &days);
    backwards.reverse();
    let states = Tensor::cat(&[Tensor::cat(&forwards, 0)?, Tensor::cat(&backwards, 0)?], 1)?;

    let scores = weights["goals"].matmul(&weights["query"])?.matmul(&states.t()?)?;
    let shares = candle_nn::ops::softmax(&scores, 1)?;
    let last = Tensor::cat(&[&forwards[39], &backwards[0]], 1)?.repeat((3, 1))?;
    let summary = Tensor::cat(&[last, shares.matmul(&states)?], 1)?;
    let features =
        Tensor::new(input.goal_features.as_flattened(), &Device::Cpu)?.reshape((3, ()))?;
    let sums = (summary.matmul(&weights["summary"])? + features.matmul(&weights["features"])?)?;
    let logits = (sums + &weights["goals"])?.tanh()?.matmul(&weights["output"])?;

    let fused =
        [values(&network.logits(std::slice::from_ref(input))?), network.attention(input, 2)?];
    for (fused, plain) in
        fused.concat().iter().zip([values(&logits), values(&shares.i(2)?)].concat())
    {
        assert!((fused - plain).abs() < 1e-4, "fused {fused}, plain {plain}");
    }
    Ok(())
}

#[test]
fn a_person_scores_the_same_alone_and_in_a_batch() {
    for layers in [LSTM, ATTENTION] {
        let (network, examples) = setting(layers);
        let people = inputs(&examples);
        let together = values(&network.logits(&people).unwrap());
        let alone = people.chunks(1).flat_map(|person| values(&network.logits(person).unwrap()));
        for (alone, together) in alone.zip(together) {
            assert!((alone - together).abs() < 1e-5, "alone {alone}, together {together}");
        }
    }
}

#[test]
fn the_loss_is_finite_at_extreme_logits() {
    let target = |converts| Target { converts, weight: 1.0, offset: 0.0 };
    let example =
        Example { input: Arc::default(), targets: [true, false, true, false].map(target).into() };
    let logits = Tensor::new(&[[100.0_f32, 100.0, -100.0, -100.0]], &Device::Cpu).unwrap();
    assert_eq!(values(&log_loss(&logits, &[&example]).unwrap()), [50.0]);
}
