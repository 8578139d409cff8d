//! Listing a site's ids a page at a time, for another node.

use super::links::Links;
use super::record::Record;
use super::{Sampling, Store};
use crate::domain::time::Millis;
use crate::domain::timeline::TimelineReader;

const IDS_PER_PAGE: usize = 1024;
/// Bounds the time that a page takes when few ids are wanted.
const STRIPES_PER_PAGE: usize = 256;

/// Where a page starts.
#[derive(Clone, Copy, Debug)]
pub struct Bookmark {
    /// Ids fall into stripes by the store's seed, so a bookmark is good for one store only.
    pub seed: u64,
    pub stripe: u32,
}

impl Store {
    /// Without `sampling`, every id. With it, one id for each person who may be in the sample:
    /// whether a linked person converts can depend on records that other nodes hold.
    /// `None` for another store's bookmark.
    pub fn page(
        &self,
        reader: &TimelineReader,
        sampling: Option<Sampling>,
        from: Option<Bookmark>,
    ) -> Option<(Vec<String>, Option<Bookmark>)> {
        let (site, seed) = (self.site(&reader.site.name).id, self.users.seed());
        let first = from.map_or(Some(0), |it| (it.seed == seed).then_some(it.stripe as usize))?;
        let is_wanted = |record: &Record| match (
            record.histories().find(|&(known, ..)| known == site),
            sampling,
        ) {
            (None, _) => false,
            (Some(_), None) => true,
            (Some((_, _, true)), Some(_)) => Links::All.owner(record, site).is_none(),
            (Some((_, history, false)), Some(sampling)) => {
                sampling.weight(reader, record.id(), &[(Millis::MIN, history)]).is_some()
            }
        };
        let mut ids = Vec::new();
        for stripe in self.users.all().skip(first) {
            if ids.len() >= IDS_PER_PAGE || stripe - first == STRIPES_PER_PAGE {
                return Some((ids, Some(Bookmark { seed, stripe: stripe as u32 })));
            }
            self.users.scan(stripe, |it| ids.extend(is_wanted(it).then(|| it.id().to_owned())));
        }
        Some((ids, None))
    }
}
