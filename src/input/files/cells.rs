//! Splits one row of CSV into cells.
//!
//! General CSV parsers let one stray quote swallow the following rows without an error, and do not
//! say whether a cell was quoted, which decides whether its outer spaces belong to an id.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::text::first_line;
use crate::input::sheet::is_padding;

pub type Cells<'a> = SmallVec<[Cow<'a, str>; 16]>;

/// A quoted cell does not close, or other text follows its closing quote.
pub struct StrayQuote;

/// Fills `cells` from the row at the start of `text`, and returns the row's length in bytes.
/// A row with a stray quote ends with the line that holds the quote.
#[inline]
pub fn split<'a>(
    text: &'a str,
    separator: u8,
    cells: &mut Cells<'a>,
) -> (Result<(), StrayQuote>, usize) {
    let bytes = text.as_bytes();
    let past_spaces = |from: usize| {
        let blank = |byte: &&u8| matches!(**byte, b' ' | b'\t' | b'\r') && **byte != separator;
        from + bytes[from..].iter().take_while(blank).count()
    };
    let mut at = 0;
    loop {
        let start = past_spaces(at);
        if bytes.get(start) == Some(&b'"') {
            let closed = quoted(&text[start..])
                .map(|(cell, length)| (cell, past_spaces(start + length)))
                .filter(|(_, end)| bytes.get(*end).is_none_or(|b| [separator, b'\n'].contains(b)));
            let Some((cell, end)) = closed else {
                return (Err(StrayQuote), start + first_line(&text[start..]).1);
            };
            cells.push(cell);
            at = end;
        } else {
            let length = memchr::memchr2(separator, b'\n', &bytes[start..]);
            at = length.map_or(text.len(), |length| start + length);
            cells.push(Cow::Borrowed(text[start..at].trim_matches(is_padding)));
        }
        if bytes.get(at) != Some(&separator) {
            return (Ok(()), text.len().min(at + 1));
        }
        at += 1;
    }
}

/// The content of the quoted cell at the start of `text`, and its length with the quotes.
fn quoted(text: &str) -> Option<(Cow<'_, str>, usize)> {
    let mut end = 1;
    let mut doubled = false;
    loop {
        end += memchr::memchr(b'"', &text.as_bytes()[end..])?;
        if text.as_bytes().get(end + 1) != Some(&b'"') {
            let content = &text[1..end];
            let cell = if doubled { content.replace("\"\"", "\"").into() } else { content.into() };
            return Some((cell, end + 1));
        }
        doubled = true;
        end += 2;
    }
}
