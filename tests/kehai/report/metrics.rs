use kehai::learn::intervals::{Draws, estimate};
use kehai::learn::metrics::{Prediction, Ranking, log_loss};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Probability, outcome and weight, with two ties that each hold both outcomes.
const ROWS: [(f64, bool, f64); 8] = [
    (0.1, false, 3.0),
    (0.8, true, 1.0),
    (0.4, false, 2.0),
    (0.4, true, 1.0),
    (0.9, false, 1.0),
    (0.1, true, 0.5),
    (0.4, false, 1.0),
    (0.05, false, 4.0),
];

fn ranking(rows: &[(f64, bool, f64)]) -> Ranking {
    let numbered = rows.iter().zip(0..);
    Ranking::new(numbered.map(|(&(probability, converts, weight), person)| Prediction {
        probability,
        converts,
        weight,
        person,
    }))
}

#[track_caller]
fn assert_close(actual: f64, expected: f64) {
    assert!((actual - expected).abs() < 1e-12, "{actual} != {expected}");
}

/// The expected values are scikit-learn's, with `sample_weight`.
#[test]
fn weights_and_ties_count_as_in_scikit_learn() {
    let metrics = ranking(&ROWS).metrics(Draws::ONCE);
    assert_close(metrics.auc, 0.7727272727272727);
    assert_close(metrics.average_precision, 0.38596491228070173);
    assert_close(metrics.log_loss, 0.4923735939630434);
    assert_close(metrics.observed, 2.5 / 13.5);
}

#[test]
fn a_tie_at_the_edge_of_a_segment_is_shared_pro_rata() {
    let ranking = ranking(&ROWS);
    let catch = ranking.top(4.0, Draws::ONCE);
    assert_close(catch.caught, 1.5);
    assert_close(catch.precision(), 1.5 / 4.0);
    assert_close(catch.recall(), 1.5 / 2.5);
    assert_close(catch.f_measure(), 3.0 / 6.5);
    assert_close(ranking.threshold(4.0), 0.4);
    assert_close(ranking.gain(1.0).recall, 1.0);
}

#[test]
fn undefined_measures_are_nan_and_certainty_costs_a_finite_loss() {
    let metrics = ranking(&[(0.3, false, 1.0)]).metrics(Draws::ONCE);
    assert!(metrics.auc.is_nan() && metrics.average_precision.is_nan());
    assert!(ranking(&[]).calibration(10).is_empty());
    assert!(estimate(0, 1, |_| [f64::NAN])[0].low.is_nan());
    assert!(log_loss(0.0, true).is_finite());
}

/// `people` people with `copies` equal examples each, whose probabilities are true.
fn calibrated(people: u32, copies: usize) -> Ranking {
    let mut random = ChaCha8Rng::seed_from_u64(7);
    Ranking::new((0..people).flat_map(|person| {
        let probability = random.random::<f64>().powi(3);
        let prediction = Prediction {
            probability,
            converts: random.random_bool(probability),
            weight: 1.0,
            person,
        };
        std::iter::repeat_n(prediction, copies)
    }))
}

#[test]
fn true_probabilities_lie_on_the_diagonal() {
    let bins = calibrated(20_000, 1).calibration(5);
    assert_eq!(bins.len(), 5);
    assert!(bins.is_sorted_by(|a, b| a.predicted < b.predicted));
    assert_close(bins.iter().map(|bin| bin.examples).sum(), 20_000.0);
    for bin in bins {
        assert!((bin.observed / bin.predicted - 1.0).abs() < 0.1, "{bin:?}");
    }
}

#[test]
fn intervals_have_the_textbook_width_however_often_a_person_repeats() {
    for copies in [1, 5] {
        let ranking = calibrated(400, copies);
        let [rate] = estimate(400, 1, |draws| [ranking.metrics(draws).observed]);
        let textbook = 2.0 * 1.96 * (rate.value * (1.0 - rate.value) / 400.0).sqrt();
        assert!(rate.low < rate.value && rate.value < rate.high);
        assert!(((rate.high - rate.low) / textbook - 1.0).abs() < 0.2);
    }
}
