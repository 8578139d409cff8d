//! Each prediction beside its outcome, so that anyone can work the metrics out again.

use std::io::{self, Write};

use crate::domain::time::format_time;
use crate::input::sheet::write_row;
use crate::learn::backtest::{Backtest, PredictionRow};

const COLUMNS: [&str; 8] =
    ["site", "goal", "model", "user", "at", "converts", "weight", "probability"];

/// As CSV. Numbers keep their full precision.
pub fn write_predictions(out: &mut impl Write, backtests: &[Backtest<'_>]) -> io::Result<()> {
    write_row(out, COLUMNS)?;
    for backtest in backtests {
        for PredictionRow { goal, model, user, at, prediction } in backtest.predictions() {
            let cells = [
                backtest.result.site.as_str(),
                goal,
                model,
                // The letter keeps a spreadsheet from taking the hash for a number.
                &format!("u{user:016x}"),
                &format_time(at),
                if prediction.converts { "1" } else { "0" },
                &prediction.weight.to_string(),
                &prediction.probability.to_string(),
            ];
            write_row(out, cells)?;
        }
    }
    Ok(())
}
