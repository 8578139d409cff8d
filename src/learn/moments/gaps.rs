//! Keeps days that are missing from a log from passing for days without conversions.
//!
//! Dropping every moment whose horizon has a gap would leave nothing of a log that loses a day a
//! week. Instead, a moment whose horizon would show only half of its conversions is fitted to half
//! the odds. Most conversions come soon after a moment, so a gap counts for more the nearer it is.

use super::Moment;
use crate::domain::time::Millis;
use crate::learn::study::Study;

/// A moment that would show less of its conversions than this is dropped.
const MIN_SEEN: f64 = 0.4;
/// So many conversions' worth of waits are taken to be even over the horizon, for small samples.
const EVEN_WAITS: f64 = 30.0;

/// `waits` holds, for each phase, the time from each converting moment to its conversion.
pub(super) fn allow_for_gaps(
    moments: &mut Vec<Moment<'_>>,
    mut waits: [Vec<Millis>; 2],
    study: &Study<'_>,
) {
    waits.iter_mut().for_each(|waits| waits.sort_unstable());
    moments.retain_mut(|moment| {
        let waits = &waits[moment.phase as usize];
        let share_before = |time: Millis| {
            let wait = time - moment.at;
            let even = EVEN_WAITS * wait as f64 / study.horizon as f64;
            (waits.partition_point(|&other| other <= wait) as f64 + even)
                / (waits.len() as f64 + EVEN_WAITS)
        };
        let mut seen = 1.0;
        for gap in study.coverage.gaps_in(moment.at..moment.at + study.horizon) {
            if gap.start == moment.at {
                return false;
            }
            seen -= share_before(gap.end) - share_before(gap.start);
        }
        moment.target.offset = seen.ln() as f32;
        seen >= MIN_SEEN
    });
}
