//! The solver finds the minimum.

use kehai::learn::solver::{Design, Row, Target, objective, solve};
use kehai::model::curves::{halved, sigmoid, soft_log};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

#[test]
fn weights_and_offsets_give_the_known_answer() {
    let mut design = Design::new(1, 1);
    // Odds of 1:4 without the sparse column and 3:1 with it, seen through an offset of 1.
    for (has_cell, converts, weight) in
        [(0, true, 1.0), (0, false, 4.0), (1, true, 6.0), (1, false, 2.0)]
    {
        design.push(Row {
            dense: &[1.0],
            cells: &[(0, 1.0)][..has_cell],
            target: Target { converts, weight, offset: 1.0 },
        });
    }
    let found = solve(&design, &[0.0; 2], &[0.0; 2], 1e-12);
    assert!(
        (found[0] - (0.25_f64.ln() - 1.0)).abs() < 1e-4 && (found[1] - 12_f64.ln()).abs() < 1e-4,
        "{found:?}"
    );
}

#[test]
fn no_nearby_point_is_better_even_with_repeated_and_empty_columns() {
    let (mut random, mut design) = (ChaCha8Rng::seed_from_u64(1), Design::new(4, 30));
    for _ in 0..20_000 {
        let (x, column) = (random.random_range(0.0..10.0), random.random_range(0..25));
        let converts =
            random.random_bool(sigmoid(f64::from(x) * 0.4 + f64::from(column % 3) - 6.0));
        design.push(Row {
            dense: &[1.0, x, x, 0.0],
            cells: &[(column, 1.0)],
            target: Target { converts, weight: 1.0, offset: 0.0 },
        });
    }
    let ridge = [0.5; 34];
    let found = solve(&design, &ridge, &[0.0; 34], 1e-8);
    let least = objective(&design, &ridge, &found).0;
    for (column, step) in (0..34).flat_map(|column| [(column, 0.01), (column, -0.01)]) {
        let mut moved = found.clone();
        moved[column] += step;
        assert!(objective(&design, &ridge, &moved).0 > least, "column {column}");
    }
}

#[test]
fn no_examples_leave_the_coefficients_at_zero() {
    assert_eq!(solve(&Design::new(1, 1), &[1.0; 2], &[0.0; 2], 1e-6), [0.0; 2]);
}

#[test]
fn the_curves_are_exact_at_whole_doublings_and_straight_between() {
    assert_eq!([0.0, 1.0, 2.0, 3.0, 1023.0].map(soft_log), [0.0, 1.0, 1.5, 2.0, 10.0]);
    assert_eq!([0.0, 0.5, 1.0, 3.0].map(halved), [1.0, 0.75, 0.5, 0.125]);
    assert!(halved(1e12) > 0.0);
}
