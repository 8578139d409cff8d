//! Writes CSV that is safe to open in a spreadsheet and that kehai reads back unchanged.
//!
//! A cell that a spreadsheet would run as a formula gets a leading apostrophe, which the file
//! readers take off again. So does a cell that they would take for damaged or missing.

use std::io::{self, Write};

/// Writes one row, with its line end.
pub fn write_row<S: AsRef<str>>(
    out: &mut impl Write,
    cells: impl IntoIterator<Item = S>,
) -> io::Result<()> {
    for (index, cell) in cells.into_iter().enumerate() {
        if index > 0 {
            out.write_all(b",")?;
        }
        write_cell(out, cell.as_ref())?;
    }
    out.write_all(b"\n")
}

fn write_cell(out: &mut impl Write, text: &str) -> io::Result<()> {
    let guard = if needs_guard(text) { "'" } else { "" };
    // Semicolons and tabs are quoted too: some spreadsheets split on them, which would let the
    // rest of the text start a cell of its own.
    let splits = |byte| matches!(byte, b',' | b';' | b'\t' | b'"' | b'\n' | b'\r');
    if text.bytes().any(splits) || text.trim_matches(is_padding).len() != text.len() {
        write!(out, "\"{guard}{}\"", text.replace('"', "\"\""))
    } else {
        out.write_all(guard.as_bytes())?;
        out.write_all(text.as_bytes())
    }
}

/// The text of a cell that [`write_row`] guarded, or `None` for any other cell.
#[inline]
pub(super) fn unguard(cell: &str) -> Option<&str> {
    cell.strip_prefix('\'').filter(|text| needs_guard(text))
}

/// Looks past apostrophes, so that text which already starts with one survives as well.
fn needs_guard(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    let formula = text.starts_with(['\t', '\r'])
        || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    let negative = || text.strip_prefix('-').is_some_and(is_decimal);
    (formula && !negative()) || is_mangled(text) || is_null(text)
}

/// Whether a cell is how a database or GA4 prints a missing value.
#[inline]
pub(super) fn is_null(cell: &str) -> bool {
    matches!(cell, "\\N" | "NULL" | "(not set)")
}

/// Whether an id looks as a spreadsheet leaves a long number: `1.2E+17`, or `12,5`.
#[inline]
pub(super) fn is_mangled(id: &str) -> bool {
    let after_digits = id.trim_start_matches(|c: char| c.is_ascii_digit());
    if after_digits.len() == id.len() {
        return false;
    }
    let exponent = match after_digits.strip_prefix(['.', ',']) {
        Some(fraction) if after_digits.starts_with(',') && is_digits(fraction) => return true,
        Some(fraction) => fraction.trim_start_matches(|c: char| c.is_ascii_digit()),
        None => after_digits,
    };
    let signed = exponent.strip_prefix(['E', 'e']);
    signed.and_then(|rest| rest.strip_prefix('+')).is_some_and(is_digits)
}

fn is_decimal(text: &str) -> bool {
    text.splitn(2, '.').all(is_digits)
}

pub(super) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// What readers trim from a cell that is not quoted. Fixed-width exports pad with NUL.
#[inline]
pub(super) fn is_padding(character: char) -> bool {
    character.is_whitespace() || character == '\0'
}
