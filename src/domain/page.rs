//! From a URL to a page: `host/path`, or `/path` for a relative URL.
//!
//! The path is percent-decoded, apart from what would change its meaning, so that a raw path and
//! its encoded form are one page.

use std::borrow::Cow;
use std::sync::LazyLock;

use percent_encoding::{percent_decode_str, percent_encode_byte};
use url::{ParseError, Position, Url};

/// Stands in for the host of relative URLs. The name is reserved, so no real URL has it.
const NO_HOST: &str = "relative.invalid";
static BASE: LazyLock<Url> =
    LazyLock::new(|| Url::parse(&format!("https://{NO_HOST}/")).expect("a valid constant"));

pub fn page_of<'a>(url: &'a str, keep_query: &[String]) -> Result<Cow<'a, str>, ParseError> {
    match plain_page(url) {
        Some(page) if keep_query.is_empty() || !url.contains('?') => Ok(page.into()),
        _ => parsed_page(url, keep_query).map(Cow::Owned),
    }
}

/// Most URLs hold their page as it is. A full parse would cost more than the rest of ingest.
fn plain_page(url: &str) -> Option<&str> {
    let absolute = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"));
    let rest = absolute.unwrap_or(url);
    let (host, path) = rest.split_at(rest.bytes().position(|byte| PLAIN[byte as usize] < IN_HOST)?);
    let is_plain_host = match absolute {
        // A host that ends in a number is an IP address, which has several spellings.
        Some(_) => {
            host.as_bytes().rsplit(|&byte| byte == b'.').next()?.first()?.is_ascii_lowercase()
        }
        None => host.is_empty() && !path.starts_with("//"),
    };
    let is_odd = |pair: &[u8]| PLAIN[pair[1] as usize] < IN_PATH || pair == b"/.";
    let length = path.as_bytes().windows(2).position(is_odd).map_or(path.len(), |at| at + 1);
    let is_whole = matches!(path.as_bytes().get(length), None | Some(b'?' | b'#'));
    (is_plain_host && path.starts_with('/') && is_whole).then(|| &rest[..host.len() + length])
}

const IN_PATH: u8 = 1;
const IN_HOST: u8 = 2;
/// Where each byte stands for itself. Those that do in a host do in a path too.
const PLAIN: [u8; 256] = {
    let (mut table, mut byte) = ([0; 256], b'!');
    while byte.is_ascii_graphic() {
        table[byte as usize] = match byte {
            b'a'..=b'z' | b'0'..=b'9' | b'.' | b'-' => IN_HOST,
            b'%' | b'\\' | b';' | b'?' | b'#' => 0,
            _ => IN_PATH,
        };
        byte += 1;
    }
    table
};

/// [`page_of`] without its shortcut.
pub fn parsed_page(url: &str, keep_query: &[String]) -> Result<String, ParseError> {
    let url = if starts_with_host(url) { BASE.join(&format!("//{url}")) } else { BASE.join(url) }?;
    if !url.has_host() {
        return Err(ParseError::EmptyHost);
    }
    let mut page = match &url[Position::BeforeHost..Position::AfterPort] {
        NO_HOST => String::new(),
        host => host.to_ascii_lowercase(),
    };
    let path = decoded(if url.path().is_empty() { "/" } else { url.path() });
    for segment in path.split('/').skip(1) {
        page.extend(["/", without_session_id(segment)]);
    }
    let mut kept: Vec<_> =
        url.query_pairs().filter(|(name, _)| keep_query.iter().any(|key| key == name)).collect();
    if !kept.is_empty() {
        kept.sort();
        page.push('?');
        page.push_str(&form_urlencoded::Serializer::new(String::new()).extend_pairs(kept).finish());
    }
    Ok(page)
}

/// Logs often write `shop.example/a`, which an address bar also takes for a host and a path.
fn starts_with_host(url: &str) -> bool {
    url.split_once('/').is_some_and(|(first, _)| {
        let has_port = first.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        (first.contains('.') || has_port)
            && !first.starts_with('.')
            && !first.ends_with(':')
            && !first.contains(['?', '#'])
    })
}

pub(super) fn decoded(path: &str) -> String {
    let bytes: Cow<'_, [u8]> = percent_decode_str(path).into();
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            if character.is_ascii_control() || matches!(character, '%' | '?' | '#' | '\\') {
                text.push_str(percent_encode_byte(character as u8));
            } else {
                text.push(character);
            }
        }
        text.extend(chunk.invalid().iter().map(|&byte| percent_encode_byte(byte)));
    }
    text
}

fn without_session_id(segment: &str) -> &str {
    &segment[..segment.to_ascii_lowercase().find(";jsessionid").unwrap_or(segment.len())]
}

/// The page's path, without its host and kept query.
pub fn path_of(page: &str) -> &str {
    let page = page.split_once('?').map_or(page, |(page, _)| page);
    &page[page.find('/').unwrap_or(page.len())..]
}

pub fn depth_of(page: &str) -> u32 {
    path_of(page).matches('/').count() as u32
}

/// A URL whose page is `page`.
pub fn url_of(page: &str) -> String {
    let (host, rest) = page.split_at(page.find('/').unwrap_or(0));
    let (path, query) = rest.split_at(rest.find('?').unwrap_or(rest.len()));
    // These can only have come from encoded slashes, and would be resolved if left bare.
    let resolves = (host.is_empty() && path.starts_with("//"))
        || path.split('/').any(|segment| segment == "." || segment == "..");
    let mut url = match (host, host.ends_with(":443")) {
        ("", _) => String::new(),
        (_, true) => format!("http://{host}"),
        (_, false) => format!("https://{host}"),
    };
    for (index, character) in path.char_indices() {
        if character.is_whitespace() || (resolves && character == '/' && index > 0) {
            url.extend(character.encode_utf8(&mut [0; 4]).bytes().map(percent_encode_byte));
        } else {
            url.push(character);
        }
    }
    url + query
}
