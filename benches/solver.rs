//! kehai's side of `benches/solver.py`, which writes the problem and runs this.
//!
//! It takes the problem's file, its number of columns, the ridge and the objective to reach, and
//! prints the seconds taken and the objective reached.

use std::time::Instant;

use anyhow::{Context, bail};
use kehai::learn::solver::{Design, Row, Target, objective, solve};

fn main() -> anyhow::Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let [path, columns, ridge, goal] = arguments.as_slice() else {
        eprintln!("benches/solver.py runs this benchmark");
        return Ok(());
    };
    let design = read(path, columns.parse()?)?;
    let mut ridge = vec![ridge.parse()?; design.width()];
    // scikit-learn leaves the intercept out of its penalty.
    ridge[0] = 0.0;
    // The loosest tolerance that does as well as the other solver; only that run is timed.
    for tolerance in [10.0, 1.0, 0.1, 0.01, 0.001, 0.0001] {
        let started = Instant::now();
        let found = solve(&design, &ridge, &vec![0.0; design.width()], tolerance);
        let (seconds, reached) =
            (started.elapsed().as_secs_f64(), objective(&design, &ridge, &found).0);
        if reached <= goal.parse()? {
            println!("{seconds} {reached}");
            return Ok(());
        }
    }
    bail!("the objective {goal} was not reached")
}

/// Each line holds a label, then the columns that are 1.
fn read(path: &str, columns: usize) -> anyhow::Result<Design> {
    let mut design = Design::new(1, columns);
    for line in std::fs::read_to_string(path)?.lines() {
        let mut words = line.split(' ');
        let target =
            Target { converts: words.next().context("no label")? == "1", weight: 1.0, offset: 0.0 };
        let cells =
            words.map(|word| Ok((word.parse()?, 1.0))).collect::<anyhow::Result<Vec<_>>>()?;
        design.push(Row { dense: &[1.0], cells: &cells, target });
    }
    Ok(design)
}
