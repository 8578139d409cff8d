//! The parts of a record that hold text: links and order ids.
//!
//! ```text
//! note: first | last, text's length | text
//! ```

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};

use super::SiteId;
use super::record::{Record, Section};
use crate::domain::time::Millis;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Note<'a> {
    /// When a link was first seen; for an order, the bits of its hash.
    pub first: Millis,
    /// When a link was last seen.
    pub last: Millis,
    pub text: &'a [u8],
}

impl<'a> Note<'a> {
    pub fn text(&self) -> &'a str {
        str::from_utf8(self.text).unwrap_or_default()
    }

    fn len(&self) -> usize {
        2 + self.text.len().div_ceil(8)
    }

    fn words(&self) -> Vec<u64> {
        let mut words = vec![0; self.len()];
        words[0] = self.first as u64;
        words[1] = (self.last as u64) << 16 | self.text.len() as u64;
        cast_slice_mut(&mut words[2..])[..self.text.len()].copy_from_slice(self.text);
        words
    }
}

fn read(mut words: &[u64]) -> impl Iterator<Item = Note<'_>> {
    std::iter::from_fn(move || {
        let &[first, head] = words.split_off(..2)? else { return None };
        let length = head as u16 as usize;
        let text = &cast_slice(words.split_off(..length.div_ceil(8))?)[..length];
        Some(Note { first: first as Millis, last: (head >> 16) as Millis, text })
    })
}

pub fn are_sound(words: &[u64]) -> bool {
    read(words).all(|note| str::from_utf8(note.text).is_ok())
        && read(words).map(|note| note.len()).sum::<usize>() == words.len()
}

impl Record {
    pub fn notes(&self, site: SiteId, section: Section) -> impl Iterator<Item = Note<'_>> {
        read(self.list(site, section))
    }

    /// Adds a note, or replaces the one with the same text.
    pub fn put_note(&mut self, site: SiteId, section: Section, note: Note<'_>) {
        let place = self.place_of(site, section, note.text);
        self.splice(site, section, place, &note.words());
    }

    /// Keeps what `edit` returns for each note.
    pub fn edit_notes(
        &mut self,
        site: SiteId,
        section: Section,
        edit: impl Fn(Note<'_>) -> Option<Note<'_>>,
    ) {
        if self.notes(site, section).all(|note| edit(note) == Some(note)) {
            return;
        }
        let kept: Vec<u64> =
            self.notes(site, section).filter_map(edit).flat_map(|n| n.words()).collect();
        self.splice(site, section, 0..self.list::<u64>(site, section).len(), &kept);
    }

    /// The words of the note with this text, or the empty range at the end.
    fn place_of(&self, site: SiteId, section: Section, text: &[u8]) -> Range<usize> {
        let mut start = 0;
        for note in self.notes(site, section) {
            if note.text == text {
                return start..start + note.len();
            }
            start += note.len();
        }
        start..start
    }
}
