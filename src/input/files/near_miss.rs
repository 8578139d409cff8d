//! Event names that were probably meant as a page view or a conversion, but are actions.

use crate::domain::admit::{CONVERSION_NAMES, VIEW_NAMES};
use crate::domain::event::excerpt;

/// Warns of a name such as `Page View` or `order_completed`.
#[inline]
pub fn warning(name: &str) -> Option<String> {
    let known = || VIEW_NAMES.into_iter().chain(CONVERSION_NAMES);
    if known().any(|known| known.eq_ignore_ascii_case(name.trim())) {
        return None;
    }
    let meant = known().find(|known| letters(known).eq(letters(name)))?;
    let unless =
        if VIEW_NAMES.contains(&meant) { "" } else { ", unless conversion_events names it" };
    Some(format!("the event {} is not {meant:?}, so it counts as an action{unless}", excerpt(name)))
}

/// A name without its case, width, spaces and punctuation.
fn letters(name: &str) -> impl Iterator<Item = char> {
    let narrow = |letter: char| match letter {
        '！'..='～' => char::from((u32::from(letter) - u32::from('！')) as u8 + b'!'),
        _ => letter,
    };
    name.chars().map(narrow).filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase())
}
