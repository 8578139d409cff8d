//! The first paper's features as its recipe has them: numbers in buckets, and a column for each page.

use super::extractor::{Extractor, Sink, VIEWS_READ};
use super::vocabulary::{Met, Vocabulary};
use crate::domain::features::Window;
use crate::model::Subject;
use crate::model::curves::soft_log;

const NUMBERS: [&str; 5] =
    ["page_views", "depth", "dwell_minutes", "conversions", "days_since_conversion"];
const BUCKETS: u32 = 10;
pub(super) const BUCKET_COLUMNS: usize = NUMBERS.len() * BUCKETS as usize;

pub(super) fn extract(extractor: &Extractor, window: &Window<'_>, sink: &mut impl Sink) {
    let doubling = |value: f64| soft_log(value as f32) as u32;
    let buckets = [
        Some(doubling(window.views.len() as f64)),
        Some(window.depth(&extractor.names)),
        Some(doubling(window.dwell_minutes(extractor.session_gap))),
        Some(doubling(window.conversions as f64)),
        window.days_since_conversion().map(doubling),
    ];
    for (number, bucket) in (0..).zip(buckets) {
        if let Some(bucket) = bucket {
            sink.cell(number * BUCKETS + bucket.min(BUCKETS - 1), 1.0);
        }
    }
    let mut met = Met::new();
    for view in window.views.iter().rev().take(VIEWS_READ) {
        if let Some(page) = extractor.lexicon.page(view.symbol()).page
            && met.insert(page)
        {
            sink.cell(BUCKET_COLUMNS as u32 + page, 1.0);
        }
    }
}

pub(super) fn describe(vocabulary: &Vocabulary, column: usize) -> (Subject, &str) {
    match column.checked_sub(BUCKET_COLUMNS) {
        Some(page) => (Subject::Page, &vocabulary.pages[page]),
        None => (Subject::Feature, NUMBERS[column / BUCKETS as usize]),
    }
}
