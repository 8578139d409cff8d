//! Moments at which a user is active, each labelled by a conversion within the horizon.

mod gaps;
mod sample;

pub use self::sample::{FOR_FITTING, FOR_JUDGING, Sample};
use super::solver::{Target, class_weights};
use super::study::Study;
use crate::domain::dataset::Person;
use crate::domain::time::Millis;
use crate::domain::timeline::Timeline;
use crate::model::Phase;

#[derive(Clone, Copy, Debug)]
pub struct Moment<'a> {
    pub person: &'a Person,
    pub at: Millis,
    /// The time since the last page view.
    pub idle: Millis,
    pub phase: Phase,
    /// Its offset allows for the days missing from its horizon.
    pub target: Target,
}

impl<'a> Moment<'a> {
    pub fn timeline(&self, study: &Study<'a>) -> Timeline<'a> {
        study.dataset.timeline(self.person, self.at)
    }
}

/// Whether a conversion at `time` labels the moment `at`.
pub fn follows(time: Millis, at: Millis, horizon: Millis) -> bool {
    at < time && time <= at + horizon
}

/// The people among `moments` who convert.
pub fn converters<'a, 'b: 'a>(moments: impl IntoIterator<Item = &'a Moment<'b>>) -> usize {
    let mut last = None;
    let converting = moments.into_iter().filter(|moment| moment.target.converts);
    converting.filter(|moment| last.replace(moment.person.key) != Some(moment.person.key)).count()
}

/// Scales weights so that each person who converts counts for about one example, as they would
/// if moments were independent. A ridge then means the same whatever the sampling.
pub fn weigh_by_people(moments: &mut [Moment<'_>]) {
    let [others, converting] = class_weights(moments.iter().map(|moment| moment.target));
    let scale = match converters(&*moments) {
        0 => moments.len() as f64 / others,
        people => people as f64 / converting,
    };
    moments.iter_mut().for_each(|moment| moment.target.weight *= scale as f32);
}

/// The same for each phase apart, so that the seconds after a view count beside the weeks.
pub fn weigh_phases_by_people(moments: &mut [Moment<'_>]) {
    moments.sort_by_key(|moment| moment.phase as usize);
    moments.chunk_by_mut(|a, b| a.phase == b.phase).for_each(weigh_by_people);
    moments.sort_by_key(|moment| (moment.person.key, moment.at));
}

/// At most `most` moments of each phase and label, evenly spread, and weighted for the rest.
pub fn thinned<'a>(moments: &[Moment<'a>], most: usize) -> Vec<Moment<'a>> {
    let stratum =
        |moment: &Moment<'_>| 2 * moment.phase as usize + usize::from(moment.target.converts);
    let (mut counts, mut seen) = ([0_usize; 4], [0; 4]);
    moments.iter().for_each(|moment| counts[stratum(moment)] += 1);
    let keep = |&(mut moment): &Moment<'a>| {
        let (every, seen) = (counts[stratum(&moment)].div_ceil(most), &mut seen[stratum(&moment)]);
        *seen += 1;
        moment.target.weight *= every as f32;
        (*seen % every == 0).then_some(moment)
    };
    moments.iter().filter_map(keep).collect()
}
