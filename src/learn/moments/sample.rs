//! Draws moments.
//!
//! Moments are spread evenly over the square root of the time since the last view, so that the
//! seconds after a view are learned as well as the weeks after it. That depends only on the past,
//! so it cannot bias a probability. Moments that convert are drawn more often than the rest, and
//! so are those of busy users; each moment's weight undoes that.

use std::ops::Range;

use rand::Rng;
use rand_chacha::ChaCha8Rng;

use super::Moment;
use super::gaps::allow_for_gaps;
use crate::domain::dataset::Person;
use crate::domain::names::Symbol;
use crate::domain::time::Millis;
use crate::learn::solver::Target;
use crate::learn::study::Study;
use crate::model::Phase;

/// How many converting moments to draw for each conversion, in each phase.
pub const FOR_FITTING: f64 = 6.0;
/// Fewer, where a network has to score each one.
pub const FOR_JUDGING: f64 = 3.0;
/// Past this many in a phase, more would cost time and memory and teach next to nothing.
const MAX_MOMENTS: usize = 480_000;
/// About what a moment of each phase takes while training, with the features of one of them.
const BYTES_PER_MOMENT: usize = 1024;

pub struct Sample<'a> {
    /// By person, then by time. Each one's horizon has ended.
    pub moments: Vec<Moment<'a>>,
    /// The people who convert within the horizon of any moment, drawn or not.
    pub converters: usize,
}

impl<'a> Sample<'a> {
    /// A conversion for any of `goals` counts.
    pub fn draw(study: &Study<'a>, goals: &[Symbol], per_conversion: f64) -> Self {
        let (totals, converters) = survey(study, goals);
        let most = study
            .example_bytes
            .map_or(MAX_MOMENTS, |bytes| MAX_MOMENTS.min(bytes / BYTES_PER_MOMENT));
        let mut rng = study.rng();
        let mut walks = totals.map(|totals| {
            totals
                .steps(per_conversion, study.people.len(), most as f64)
                .map(|step| Walk::new(step, &mut rng))
        });
        let (mut moments, mut waits) = (Vec::new(), [Vec::new(), Vec::new()]);
        for &person in &study.people {
            stretches(study, person, goals, |stretch| {
                let walk = &mut walks[stretch.phase as usize][stretch.stratum()];
                let target = Target {
                    converts: stretch.conversion.is_some(),
                    weight: (walk.step / stretch.favour) as f32,
                    offset: 0.0,
                };
                walk.cross(&stretch, f64::from(person.weight), &mut rng, |idle| {
                    let at = stretch.last_view + idle;
                    moments.push(Moment { person, at, idle, phase: stretch.phase, target });
                    waits[stretch.phase as usize].extend(stretch.conversion.map(|time| time - at));
                });
            });
        }
        allow_for_gaps(&mut moments, waits, study);
        Self { moments, converters }
    }
}

/// Time after one view, in one phase, that has one label throughout.
struct Stretch {
    last_view: Millis,
    idle: Range<Millis>,
    phase: Phase,
    /// The conversion within the horizon.
    conversion: Option<Millis>,
    /// How much more often than others its moments are drawn.
    favour: f64,
}

impl Stretch {
    fn length(&self) -> f64 {
        (self.idle.end as f64).sqrt() - (self.idle.start as f64).sqrt()
    }

    fn stratum(&self) -> usize {
        usize::from(self.conversion.is_some())
    }
}

/// Cuts the time in which a person is active into stretches.
fn stretches<'a>(
    study: &Study<'a>,
    person: &'a Person,
    goals: &[Symbol],
    mut each: impl FnMut(Stretch),
) {
    let (events, settings) = (study.events(person), study.settings());
    let active = settings.active.min(settings.retention).0;
    let conversions = events.conversions.iter().filter(|c| goals.contains(&c.goal()));
    let mut conversions = conversions.map(|c| c.time()).peekable();
    for (index, view) in events.views.iter().enumerate() {
        let last_view = view.time();
        let next_view = events.views.get(index + 1).map_or(Millis::MAX, |next| next.time());
        let end = next_view.min(last_view + active).min(study.last_moment() + 1);
        let mut from = last_view.max(study.coverage.start);
        while from < end {
            while conversions.next_if(|&time| time <= from).is_some() {}
            let (conversion, label_ends) = match conversions.peek() {
                Some(&time) if time - from <= study.horizon => (Some(time), time),
                Some(&time) => (None, time - study.horizon),
                None => (None, end),
            };
            let phase = Phase::after(from - last_view, settings.session_gap.0);
            let phase_ends =
                if phase == Phase::Browsing { last_view + settings.session_gap.0 + 1 } else { end };
            let to = end.min(label_ends).min(phase_ends);
            // Most users leave after a view or two, and one of them is much like the next.
            let favour = if conversion.is_some() { 1.0 } else { (index + 1).min(16) as f64 };
            each(Stretch {
                last_view,
                idle: from - last_view..to - last_view,
                phase,
                conversion,
                favour,
            });
            from = to;
        }
    }
}

/// One phase's stretches. Pairs are for those that do not convert, then those that do.
#[derive(Clone, Copy, Default)]
struct Totals {
    length: [f64; 2],
    conversions: f64,
}

impl Totals {
    /// The mean distance between moments.
    fn steps(self, per_conversion: f64, people: usize, most: f64) -> [f64; 2] {
        let converting = (per_conversion * self.conversions).min(most / 4.0).max(1.0);
        // Where most people are passers-by, it takes many moments to meet the few who came close.
        let wanted = (10.0 * converting).max(people as f64).clamp(1000.0, 80_000.0);
        let others = wanted.min(most - converting).max(3.0 * converting);
        let steps = [self.length[0] / others, self.length[1] / converting];
        [steps[0].max(steps[1]), steps[1]]
    }
}

/// Each phase's totals, and how many people convert.
fn survey(study: &Study<'_>, goals: &[Symbol]) -> ([Totals; 2], usize) {
    let (mut totals, mut converters) = ([Totals::default(); 2], 0);
    for person in &study.people {
        let mut counted = [None; 2];
        stretches(study, person, goals, |stretch| {
            let (totals, counted) =
                (&mut totals[stretch.phase as usize], &mut counted[stretch.phase as usize]);
            totals.length[stretch.stratum()] +=
                stretch.length() * stretch.favour * f64::from(person.weight);
            if stretch.conversion > *counted {
                *counted = stretch.conversion;
                totals.conversions += 1.0;
            }
        });
        converters += usize::from(counted != [None; 2]);
    }
    (totals, converters)
}

/// Walks along one stratum's stretches, laid end to end, and stops about once a step. That
/// spreads moments over people more evenly than independent draws would.
struct Walk {
    step: f64,
    ahead: f64,
}

impl Walk {
    fn new(step: f64, rng: &mut ChaCha8Rng) -> Self {
        Self { step, ahead: step * rng.random::<f64>() }
    }

    /// Gives the idle time at each stop. A person who stands for `people` is that much longer.
    fn cross(
        &mut self,
        stretch: &Stretch,
        people: f64,
        rng: &mut ChaCha8Rng,
        mut stop: impl FnMut(Millis),
    ) {
        let (stretched, idle) = (stretch.favour * people, &stretch.idle);
        let length = stretch.length() * stretched;
        while self.ahead < length {
            let root = (idle.start as f64).sqrt() + self.ahead / stretched;
            stop(((root * root) as Millis).clamp(idle.start, idle.end - 1));
            self.ahead += self.step * rng.random_range(0.5..1.5);
        }
        self.ahead -= length;
    }
}
