//! Splits JSON text into records: one value, the elements of an array, or JSON lines.

use super::cursor::{Cursor, Syntax};

/// What [`Records::next`] found.
pub enum Step<T> {
    Record(T),
    /// A line that is not JSON. Reading goes on after it.
    BrokenLine {
        good_bytes: usize,
    },
    /// An array that is not JSON from here on, so its later elements cannot be told apart.
    BrokenArray,
    End,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Place {
    #[default]
    Start,
    /// Among values that follow one another, each on any number of lines.
    Values,
    /// After a broken value. Each line now stands alone: were every unclosed line read to the
    /// end of the text, the time would grow with the square of its length.
    Lines,
    ArrayStart,
    AfterElement,
    /// An array has closed; another may follow, as when exports are concatenated.
    AfterArray,
}

/// Where a reader stands between records. It holds no text, so a file can come in pieces.
#[derive(Default)]
pub struct Records {
    place: Place,
}

impl Records {
    /// Steps over the punctuation before the next record, and returns its length.
    /// An error is an array whose next element has no comma before it.
    #[inline]
    pub fn gap(&mut self, text: &str) -> Result<usize, Syntax> {
        let mut cursor = Cursor::new(text);
        loop {
            self.place = match self.place {
                Place::Start if opens_array(text) && cursor.take(b'[') => Place::ArrayStart,
                Place::AfterArray if cursor.take(b'[') => Place::ArrayStart,
                Place::ArrayStart | Place::AfterElement if cursor.take(b']') => Place::AfterArray,
                Place::AfterElement if !cursor.take(b',') => return Err(Syntax),
                Place::Start => Place::Values,
                _ => {
                    cursor.peek();
                    return Ok(cursor.offset());
                }
            };
        }
    }

    /// Reads the record at the start of `text`, which follows a [`gap`](Self::gap), with `read`.
    /// Also returns how many bytes it took.
    #[inline]
    pub fn next<'a, T>(
        &mut self,
        text: &'a str,
        read: impl FnOnce(&mut Cursor<'a>) -> Result<T, Syntax>,
    ) -> (Step<T>, usize) {
        let in_array = matches!(self.place, Place::ArrayStart | Place::AfterElement);
        if text.is_empty() && !in_array {
            return (Step::End, 0);
        }
        let alone = self.place == Place::Lines;
        let reach = if alone { extent(text) } else { text.len() };
        let mut cursor = Cursor::new(&text[..reach]);
        match read(&mut cursor) {
            Ok(record) if in_array => {
                self.place = Place::AfterElement;
                (Step::Record(record), cursor.offset())
            }
            Err(Syntax) if in_array => (Step::BrokenArray, cursor.offset()),
            Ok(record) if alone && cursor.peek().is_none() => (Step::Record(record), reach),
            Ok(record) if !alone && ends_record(&text[cursor.offset()..]) => {
                (Step::Record(record), cursor.offset())
            }
            _ => {
                self.place = Place::Lines;
                (Step::BrokenLine { good_bytes: cursor.offset() }, extent(text))
            }
        }
    }
}

/// Whether the text is an array of records, rather than JSON lines that start with an array.
fn opens_array(text: &str) -> bool {
    let Some(inside) = text.trim_start().strip_prefix('[') else {
        return false;
    };
    let line = memchr::memchr(b'\n', inside.as_bytes()).unwrap_or(inside.len());
    let (first, rest) = inside.split_at(line);
    !(first.trim_end().ends_with(']') && rest.trim_start().starts_with('{'))
}

/// Whether a record may end before `rest`: its line ends, or another object follows.
#[inline]
fn ends_record(rest: &str) -> bool {
    let next = rest.bytes().find(|byte| !matches!(byte, b' ' | b'\t'));
    matches!(next, None | Some(b'\n' | b'\r' | b'{'))
}

/// How far the record at the start of `text` reaches, judging by layout alone: to the end of
/// its line or, if it is pretty-printed, to the next line that opens an object.
fn extent(text: &str) -> usize {
    let line = text.find('\n').unwrap_or(text.len());
    if text[..line].trim_end() == "{" { text.find("\n{").unwrap_or(text.len()) } else { line }
}
