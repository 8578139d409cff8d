//! A cursor that picks fields out of JSON text in one pass.
//!
//! Deserializing into structs would fail a whole batch for one field of the wrong type, and would
//! round a long integer id. The cursor walks the punctuation and plain strings itself, and leaves
//! numbers, escapes and everything unwanted to `serde_json`, which skips any depth without recursion.

use std::borrow::Cow;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x16};
use serde::de::IgnoredAny;

/// The text is not JSON from the cursor's position on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Syntax;

/// One JSON value, borrowed from the text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Value<'a> {
    #[default]
    Null,
    /// A string with no escapes, without its quotes.
    Plain(&'a str),
    /// A string with escapes, quotes included.
    Escaped(&'a str),
    /// A number as it was written.
    Number(&'a str),
    /// A boolean, an array or an object, as it was written.
    Other(&'a str),
}

impl<'a> Value<'a> {
    /// The text of a string; `None` for any other value, and for half a surrogate pair.
    #[inline]
    pub fn string(self) -> Option<Cow<'a, str>> {
        match self {
            Value::Plain(text) => Some(Cow::Borrowed(text)),
            Value::Escaped(quoted) => serde_json::from_str(quoted).ok().map(Cow::Owned),
            _ => None,
        }
    }

    /// The text of a string, or a number as it was written.
    #[inline]
    pub fn scalar(self) -> Option<Cow<'a, str>> {
        match self {
            Value::Number(digits) => Some(Cow::Borrowed(digits)),
            _ => self.string(),
        }
    }

    /// Whether the value is null or the empty string.
    pub fn is_blank(self) -> bool {
        matches!(self, Value::Null | Value::Plain(""))
    }

    /// Whether the value has more than `levels` arrays and objects inside one another.
    pub fn nests_deeper_than(self, levels: usize) -> bool {
        let Value::Other(written) = self else { return false };
        let mut cursor = Cursor::new(written);
        let mut depth = 0;
        while written.len() > 2 * levels && depth <= levels {
            match cursor.peek() {
                Some(b'"') if cursor.skip().is_ok() => continue,
                Some(b'[' | b'{') => depth += 1,
                Some(b']' | b'}') => depth -= 1,
                Some(_) => {}
                None => break,
            }
            cursor.at += 1;
        }
        depth > levels
    }

    /// This value, or `other` if this one is blank.
    pub fn or(self, other: Self) -> Self {
        if self.is_blank() { other } else { self }
    }
}

#[derive(Clone)]
pub struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Cursor { text, at: 0 }
    }

    /// How many bytes have been read.
    pub fn offset(&self) -> usize {
        self.at
    }

    /// The next byte that is not white space.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match self.text.as_bytes().get(self.at) {
                Some(b' ' | b'\t' | b'\n' | b'\r') => self.at += 1,
                other => return other.copied(),
            }
        }
    }

    /// Steps over `byte` if it comes next.
    #[inline]
    pub fn take(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    /// Reads the next value, whatever it is.
    #[inline(always)]
    pub fn value(&mut self) -> Result<Value<'a>, Syntax> {
        match self.plain_string() {
            Some(text) => Ok(Value::Plain(text)),
            None => self.any_value(),
        }
    }

    /// Reads the next value if it is a string with no escapes, as nearly all are.
    #[inline(always)]
    pub fn plain_string(&mut self) -> Option<&'a str> {
        self.peek().filter(|&byte| byte == b'"')?;
        let start = self.at + 1;
        let end = start + plain_length(&self.text.as_bytes()[start..])?;
        self.at = end + 1;
        Some(&self.text[start..end])
    }

    /// Steps over the next value.
    #[inline]
    pub fn skip(&mut self) -> Result<(), Syntax> {
        self.value().map(drop)
    }

    /// Calls `member` with each key of the next value; it must read or skip that key's value.
    /// Returns false, having skipped the value, if it is not an object.
    #[inline]
    pub fn object(
        &mut self,
        mut member: impl FnMut(&str, &mut Self) -> Result<(), Syntax>,
    ) -> Result<bool, Syntax> {
        self.sequence(b'{', b'}', |cursor| {
            let escaped;
            let key = match cursor.plain_string() {
                Some(key) => key,
                None => {
                    escaped = cursor.any_value()?.string().ok_or(Syntax)?;
                    &escaped
                }
            };
            if !cursor.take(b':') {
                return Err(Syntax);
            }
            member(key, cursor)
        })
    }

    /// Calls `element` at each element of the next value; it must read or skip that element.
    /// Returns false, having skipped the value, if it is not an array.
    pub fn array(
        &mut self,
        element: impl FnMut(&mut Self) -> Result<(), Syntax>,
    ) -> Result<bool, Syntax> {
        self.sequence(b'[', b']', element)
    }

    /// Reads the value under `wanted` in the next value, or null if it has none.
    pub fn member(&mut self, wanted: &str) -> Result<Value<'a>, Syntax> {
        let mut found = Value::Null;
        self.object(|key, cursor| {
            let value = cursor.value()?;
            if key == wanted {
                found = value;
            }
            Ok(())
        })?;
        Ok(found)
    }

    #[inline]
    fn sequence(
        &mut self,
        open: u8,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Result<(), Syntax>,
    ) -> Result<bool, Syntax> {
        if !self.take(open) {
            return self.skip().map(|()| false);
        }
        if self.take(close) {
            return Ok(true);
        }
        loop {
            item(self)?;
            if !self.take(b',') {
                return if self.take(close) { Ok(true) } else { Err(Syntax) };
            }
        }
    }

    #[inline(never)]
    fn any_value(&mut self) -> Result<Value<'a>, Syntax> {
        let rest = &self.text[self.at..];
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        values.next().ok_or(Syntax)?.map_err(|_| Syntax)?;
        let written = &rest[..values.byte_offset()];
        self.at += written.len();
        Ok(match written.as_bytes().first() {
            Some(b'n') => Value::Null,
            Some(b'"') => Value::Escaped(written),
            Some(b'-' | b'0'..=b'9') => Value::Number(written),
            _ => Value::Other(written),
        })
    }
}

/// The distance to the closing quote, unless an escape or a control character comes first.
#[inline(always)]
fn plain_length(bytes: &[u8]) -> Option<usize> {
    let mut at = 0;
    while let Some(&chunk) = bytes[at..].first_chunk() {
        let (quotes, others) = dispatch!(Level::baseline(), simd => stops(simd, chunk));
        if quotes | others != 0 {
            let length = quotes.trailing_zeros();
            return (length < others.trailing_zeros()).then_some(at + length as usize);
        }
        at += 16;
    }
    at += bytes[at..].iter().position(|byte| matches!(byte, b'"' | b'\\' | ..0x20))?;
    (bytes[at] == b'"').then_some(at)
}

/// A bit for each quote, and a bit for each backslash or control character.
#[inline(always)]
fn stops<S: Simd>(simd: S, chunk: [u8; 16]) -> (u64, u64) {
    let chunk = u8x16::simd_from(simd, chunk);
    let others = chunk.simd_eq(b'\\') | chunk.simd_le(0x1F);
    (chunk.simd_eq(b'"').to_bitmask(), others.to_bitmask())
}
