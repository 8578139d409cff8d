//! Compressed request bodies.

use std::borrow::Cow;
use std::io::Read;

use flate2::bufread::MultiGzDecoder;

use super::json::BodyError;

/// The bytes that every gzip member starts with.
const MAGIC: &[u8] = &[0x1f, 0x8b];

/// Whether `body` is gzip. No JSON starts this way, so no header is needed to tell.
pub fn is_gzip(body: &[u8]) -> bool {
    body.starts_with(MAGIC)
}

/// The body, expanded if it is gzip. Stops as soon as it passes `limit` bytes.
pub fn expand(body: &[u8], limit: usize) -> Result<Cow<'_, [u8]>, BodyError> {
    let mut expanded = Cow::Borrowed(body);
    if is_gzip(body) {
        let mut bytes = Vec::new();
        MultiGzDecoder::new(body)
            .take(limit as u64 + 1)
            .read_to_end(&mut bytes)
            .map_err(BodyError::Gzip)?;
        expanded = Cow::Owned(bytes);
    }
    if expanded.len() > limit {
        return Err(BodyError::TooLarge { limit });
    }
    Ok(expanded)
}
