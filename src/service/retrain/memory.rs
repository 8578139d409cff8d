//! Keeps training within what the store leaves of `max_memory`, by learning from a sample.

use bytesize::ByteSize;

use crate::domain::dataset::{Dataset, Person};
use crate::domain::history::Entry;
use crate::domain::timeline::TimelineReader;
use crate::service::Service;
use crate::service::cluster::Unavailable;
use crate::service::store::Sampling;

pub(super) const MIN_BYTES: ByteSize = ByteSize::mib(32);
/// The share of people that is copied first, to estimate the size of them all.
const PILOT_SHARE: f64 = 0.02;

/// A third of the free memory is for the copy of the people, and a third for the examples. The
/// rest is for tallies and weights, and for the events that arrive meanwhile.
#[derive(Clone, Copy)]
pub(super) struct Allowance {
    third: usize,
}

impl Allowance {
    pub(super) fn within(free_bytes: usize) -> Option<Self> {
        (free_bytes as u64 >= MIN_BYTES.as_u64()).then_some(Self { third: free_bytes / 3 })
    }

    pub(super) fn example_bytes(self) -> usize {
        self.third
    }

    /// As many of a site's people as fit. Those who convert are the last to be left out.
    pub(super) fn copy(
        self,
        service: &Service,
        like: &TimelineReader,
    ) -> Result<Dataset, Unavailable> {
        let copy = |sampling| {
            let patterns = like.conversion_urls().clone();
            service.dataset(
                TimelineReader::new(like.site.clone(), like.names.clone(), patterns),
                sampling,
            )
        };
        // A copy of someone is never twice the size of their record.
        if 2.0 * service.store.bytes() as f64 <= self.third as f64 * service.share_held()? {
            return copy(Sampling::EVERYONE);
        }
        let [others, converters] =
            class_bytes(&copy(Sampling { converters: PILOT_SHARE, others: PILOT_SHARE })?);
        let room = self.third as f64;
        let for_converters = converters.min((room - others).max(room / 2.0));
        let share = |room: f64, needed: f64| if needed > room { room / needed } else { 1.0 };
        copy(Sampling {
            converters: share(for_converters, converters),
            others: share(room - for_converters, others),
        })
    }
}

/// The size of all the people that `sample` stands for: those who never convert, then the rest.
fn class_bytes(sample: &Dataset) -> [f64; 2] {
    let mut sums = [0.0; 2];
    for person in &sample.people {
        let all = sample.whole(person);
        let entries =
            all.views.len() + all.actions.len() + all.topics.len() + 2 * all.conversions.len();
        // Twice the person, for the allocator's share and the lists that refer to them.
        let bytes = 2 * size_of::<Person>() + entries * size_of::<Entry>();
        sums[usize::from(!all.conversions.is_empty())] += bytes as f64 * f64::from(person.weight);
    }
    sums
}
