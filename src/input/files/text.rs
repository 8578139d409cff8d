//! A file as a stream of text: expanded, decoded, and seen through a window that holds a row.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use crate::input::gzip;

/// The longest row, line or JSON record that a file may hold.
pub const MAX_ROW_BYTES: usize = 1 << 20;

/// How far down a file its header may be.
pub const LEADING_LINES: usize = 100;

const BLOCK_BYTES: usize = 2 * MAX_ROW_BYTES;

pub struct Text<'p> {
    source: Box<dyn Read + 'p>,
    /// Bytes that are read but not yet text: at most the start of one character between reads.
    block: Vec<u8>,
    buffer: String,
    at: usize,
    line: u64,
    ended: bool,
    /// Whether lines end in a carriage return alone, once the first block has shown it.
    bare_returns: Option<bool>,
    damaged: bool,
    transcoded: bool,
    pub compression: Option<&'static str>,
}

impl<'p> Text<'p> {
    /// Opens a file, or standard input for `-`. `progress` hears of each run of bytes read from it.
    pub fn open(
        path: &Path,
        encoding: Option<&'static Encoding>,
        progress: impl FnMut(u64) + 'p,
    ) -> io::Result<Self> {
        let file: Box<dyn Read> = if path == Path::new("-") {
            Box::new(io::stdin())
        } else {
            Box::new(File::open(path)?)
        };
        let (compression, expanded) = expand(Watched { file, progress })?;
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(encoding)
            .bom_override(true)
            .strip_bom(true)
            .utf8_passthru(encoding.is_none())
            .build(expanded);
        Ok(Text {
            source: Box::new(decoded),
            block: Vec::new(),
            buffer: String::new(),
            at: 0,
            line: 1,
            ended: false,
            bare_returns: None,
            damaged: false,
            transcoded: encoding.is_some(),
            compression,
        })
    }

    /// Reads on until the window holds more than the longest row, or the rest of the file.
    #[inline]
    pub fn fill(&mut self) -> io::Result<()> {
        while !self.ended && self.window().len() <= MAX_ROW_BYTES {
            self.read_block()?;
        }
        Ok(())
    }

    /// The text ahead.
    #[inline]
    pub fn window(&self) -> &str {
        &self.buffer[self.at..]
    }

    /// The line on which the window starts.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// Whether some bytes so far were not valid in the encoding. Each now reads as U+FFFD.
    pub fn is_damaged(&self) -> bool {
        self.damaged
    }

    #[inline]
    pub fn advance(&mut self, bytes: usize) {
        self.line += memchr::memchr_iter(b'\n', &self.window().as_bytes()[..bytes]).count() as u64;
        self.at += bytes;
    }

    fn read_block(&mut self) -> io::Result<()> {
        let read = self.source.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut self.block)?;
        self.ended = read < BLOCK_BYTES;
        // The last character may be cut short, so it waits for the next block.
        let last_start = self.block.iter().rev().take(4).position(|byte| byte & 0xc0 != 0x80);
        let held = if self.ended { 0 } else { last_start.map_or(0, |back| back + 1) };
        let whole = self.block.len() - held;

        let (mut text, replaced) =
            encoding_rs::UTF_8.decode_without_bom_handling(&self.block[..whole]);
        self.damaged |= replaced || (self.transcoded && text.contains(char::REPLACEMENT_CHARACTER));
        if *self.bare_returns.get_or_insert_with(|| !text.contains('\n') && text.contains('\r')) {
            text = text.replace('\r', "\n").into();
        }
        self.buffer.drain(..std::mem::take(&mut self.at));
        self.buffer.push_str(&text);
        self.block.drain(..whole);
        Ok(())
    }
}

/// Tells compression by its first bytes, since standard input has no name.
fn expand<'p>(mut file: impl Read + 'p) -> io::Result<(Option<&'static str>, Box<dyn Read + 'p>)> {
    let mut magic = Vec::new();
    file.by_ref().take(4).read_to_end(&mut magic)?;
    let mut whole = BufReader::with_capacity(1 << 16, io::Cursor::new(magic).chain(file));
    Ok(match whole.fill_buf()? {
        start if gzip::is_gzip(start) => (Some("gzip"), Box::new(MultiGzDecoder::new(whole))),
        // The second is a skippable frame, which pzstd writes first.
        [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => {
            (Some("zstd"), Box::new(zstd::Decoder::with_buffer(whole)?))
        }
        _ => (None, Box::new(whole)),
    })
}

struct Watched<P> {
    file: Box<dyn Read>,
    progress: P,
}

impl<P: FnMut(u64)> Read for Watched<P> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let read = self.file.read(into)?;
        (self.progress)(read as u64);
        Ok(read)
    }
}

/// The first line of `text` without its line end, and its length with it.
#[inline]
pub fn first_line(text: &str) -> (&str, usize) {
    match memchr::memchr(b'\n', text.as_bytes()) {
        Some(end) => (text[..end].trim_end_matches('\r'), end + 1),
        None => (text, text.len()),
    }
}

/// The lines in which to look for a header or a format, each with its offset.
pub fn leading_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut end = 0;
    text.split_inclusive('\n').take(LEADING_LINES).map(move |line| {
        end += line.len();
        (end - line.len(), line.trim_end())
    })
}
