//! Parts moments into earlier ones to fit on and later ones to judge by.

use super::moments::{Moment, converters};
use crate::domain::dataset::Person;
use crate::domain::time::{DAY, Millis};

const EARLIER_SHARE: f64 = 0.7;
/// The most recent moments span this long, or longer if that is needed for this many converters.
const RECENT_SPAN: Millis = 14 * DAY;
const RECENT_CONVERTERS: usize = 30;

/// No conversion labels both an earlier moment and a later one.
#[derive(Clone, Copy)]
pub(super) struct Split {
    time: Millis,
    recent: Millis,
    horizon: Millis,
    /// In a short log, leaving a horizon between the two parts would leave little to fit on.
    /// Then half the people are judged, and the other half are fitted right up to the split.
    judges_half: bool,
}

impl Split {
    pub(super) fn of(moments: &[Moment<'_>], horizon: Millis) -> Self {
        let converting = moments.iter().filter(|moment| moment.target.converts);
        let mut times: Vec<_> = converting.map(|moment| moment.at).collect();
        times.sort_unstable();
        let earlier = (times.len() as f64 * EARLIER_SHARE) as usize;
        let time = times.get(earlier).copied().unwrap_or(0);
        let clear = times.partition_point(|&at| at + horizon <= time);
        let latest = moments.iter().map(|moment| moment.at).max().unwrap_or(0);
        let enough = times.len() * RECENT_CONVERTERS / converters(moments).max(1);
        let recent = times.iter().nth_back(enough).map_or(time, |&at| at.min(latest - RECENT_SPAN));
        Self { time, recent: recent.max(time), horizon, judges_half: 2 * clear < earlier }
    }

    /// The split for judging a model's quality. A change of rate then counts against new models
    /// only until they could have followed it, and not for as long as it is in the later part.
    pub(super) fn most_recent(self) -> Self {
        Self { time: self.recent, ..self }
    }

    pub(super) fn time(self) -> Millis {
        self.time
    }

    pub(super) fn is_earlier(self, moment: &Moment<'_>) -> bool {
        moment.at + if self.judges(moment.person) { self.horizon } else { 0 } < self.time
    }

    pub(super) fn is_later(self, moment: &Moment<'_>) -> bool {
        moment.at >= self.time && self.judges(moment.person)
    }

    fn judges(self, person: &Person) -> bool {
        // A bit from the middle of the key, since other samples of people use its ends.
        !self.judges_half || person.key >> 24 & 1 == 0
    }
}
