//! The pages, sections and actions that a model names, and their lookup by symbol.

use serde::{Deserialize, Serialize};

use crate::domain::memo::Memo;
use crate::domain::names::{Names, Symbol};
use crate::domain::page::depth_of;

/// Each list is sorted. A *signal* is a place in the first three lists laid end to end.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Vocabulary {
    pub pages: Vec<String>,
    /// Beginnings of pages, each ending in a slash. A page is in the longest one that it has.
    pub sections: Vec<String>,
    pub actions: Vec<String>,
    /// Thank-you pages, and sections of them. They count for no section either.
    pub muted_pages: Vec<String>,
    pub muted_sections: Vec<String>,
}

const PAGE_BITS: u32 = 17;
const SECTION_BITS: u32 = 10;
const MAX_DEPTH: u32 = 15;
const MAX_SECTION_LEVELS: usize = 4;

impl Vocabulary {
    pub const MAX_PAGES: usize = (1 << PAGE_BITS) - 1;
    pub const MAX_SECTIONS: usize = (1 << SECTION_BITS) - 1;
    pub const MAX_ACTIONS: usize = 1000;

    pub fn signals(&self) -> usize {
        self.pages.len() + self.sections.len() + self.actions.len()
    }

    /// The sections that `page` could be in, shortest first: its host, then each folder.
    pub fn sections_of(page: &str) -> impl Iterator<Item = &str> {
        let slashes = page.match_indices('/').take(MAX_SECTION_LEVELS);
        slashes.map(|(index, _)| &page[..=index]).filter(|&section| section != "/")
    }

    pub fn is_muted(&self, page: &str) -> bool {
        place(&self.muted_pages, page) > 0
            || Self::sections_of(page).any(|section| place(&self.muted_sections, section) > 0)
    }

    pub(super) fn is_valid(&self) -> bool {
        let is_set =
            |names: &[String], most| names.len() <= most && names.is_sorted_by(|a, b| a < b);
        is_set(&self.pages, Self::MAX_PAGES)
            && is_set(&self.sections, Self::MAX_SECTIONS)
            && is_set(&self.actions, Self::MAX_ACTIONS)
    }
}

/// A vocabulary compiled for one site's symbols.
pub(super) struct Lexicon {
    pub(super) vocabulary: Vocabulary,
    pages: Memo,
    actions: Memo,
}

pub(super) struct PageSignals {
    pub(super) page: Option<u32>,
    pub(super) section: Option<u32>,
    pub(super) depth: u32,
}

impl Lexicon {
    pub(super) fn new(vocabulary: Vocabulary, names: &Names) -> Self {
        Self { vocabulary, pages: Memo::new(&names.pages), actions: Memo::new(&names.actions) }
    }

    /// Everything about a page is packed in one cell, so that a view costs one lookup.
    #[inline]
    pub(super) fn page(&self, page: Symbol) -> PageSignals {
        let Vocabulary { pages, sections, .. } = &self.vocabulary;
        let packed = self.pages.get(page, |name| {
            let places = Vocabulary::sections_of(name).map(|section| place(sections, section));
            let section = places.filter(|&place| place > 0).last();
            let section = section.filter(|_| !self.vocabulary.is_muted(name)).unwrap_or(0);
            (depth_of(name).min(MAX_DEPTH) << SECTION_BITS | section) << PAGE_BITS
                | place(pages, name)
        });
        let section = (packed >> PAGE_BITS & Vocabulary::MAX_SECTIONS as u32).checked_sub(1);
        PageSignals {
            page: (packed & Vocabulary::MAX_PAGES as u32).checked_sub(1),
            section: section.map(|section| section + pages.len() as u32),
            depth: packed >> (PAGE_BITS + SECTION_BITS),
        }
    }

    #[inline]
    pub(super) fn action(&self, action: Symbol) -> Option<u32> {
        let Vocabulary { pages, sections, actions, .. } = &self.vocabulary;
        let index = self.actions.get(action, |name| place(actions, name)).checked_sub(1)?;
        Some(index + (pages.len() + sections.len()) as u32)
    }
}

/// Counts from 1; 0 is for a name that is not there.
fn place(sorted: &[String], name: &str) -> u32 {
    sorted.binary_search_by(|known| known.as_str().cmp(name)).map_or(0, |index| index as u32 + 1)
}

/// The signals met so far in one window: a small hash set that needs no allocation.
pub(super) struct Met {
    slots: [u32; 256],
    count: usize,
}

impl Met {
    const MOST: usize = 192;

    pub(super) fn new() -> Self {
        Self { slots: [0; 256], count: 0 }
    }

    /// Whether `signal` is new. Once the set is full, none is.
    #[inline]
    pub(super) fn insert(&mut self, signal: u32) -> bool {
        if self.count == Self::MOST {
            return false;
        }
        let key = signal + 1;
        let mut slot = (key.wrapping_mul(0x9E37_79B1) >> 24) as u8;
        while self.slots[usize::from(slot)] != 0 {
            if self.slots[usize::from(slot)] == key {
                return false;
            }
            slot = slot.wrapping_add(1);
        }
        self.slots[usize::from(slot)] = key;
        self.count += 1;
        true
    }
}
