//! Progress bars. They are drawn only on a terminal, and cleared when dropped.

use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressStyle};

use crate::domain::dataset::Dataset;
use crate::input::files::total_bytes;

const STEPS: u64 = 1000;

/// Counts the files' bytes.
pub fn reading(files: &[PathBuf]) -> ProgressBar {
    match total_bytes(files) {
        Some(total) => styled(ProgressBar::new(total), "reading {wide_bar} {bytes}/{total_bytes}"),
        None => styled(ProgressBar::no_length(), "reading {bytes}"),
    }
}

/// Gives `work` a function to tell the share done, from 0 to 1.
pub fn training<T>(dataset: &Dataset, work: impl FnOnce(&dyn Fn(f64)) -> T) -> T {
    let bar = styled(ProgressBar::new(STEPS), "training {msg} {wide_bar} {percent}%")
        .with_message(dataset.site().name.clone());
    work(&|share| bar.set_position((share * STEPS as f64) as u64))
}

fn styled(bar: ProgressBar, template: &'static str) -> ProgressBar {
    bar.with_style(ProgressStyle::with_template(template).expect("a valid constant"))
}
