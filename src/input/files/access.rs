//! Apache's and nginx's combined access log.

use std::borrow::Cow;

use super::times::Times;
use super::{Row, skipped};
use crate::domain::event::{RawEvent, Reason, Rejection, excerpt};
use crate::domain::stable_hash;
use crate::input::crawler;

/// The extensions of what a browser fetches for a page, and programs fetch instead of one.
const ASSETS: &[&str] = &[
    "atom",
    "avif",
    "bmp",
    "css",
    "eot",
    "gif",
    "ico",
    "jpeg",
    "jpg",
    "js",
    "json",
    "m3u8",
    "map",
    "mjs",
    "mp3",
    "mp4",
    "ogg",
    "otf",
    "png",
    "rss",
    "svg",
    "swf",
    "ts",
    "ttf",
    "txt",
    "wasm",
    "webm",
    "webmanifest",
    "webp",
    "woff",
    "woff2",
    "xml",
];

/// `[host:port] address identity user [time] "request" status bytes "referrer" "agent" more…`
pub struct Line<'a> {
    host: Option<&'a str>,
    address: &'a str,
    time: &'a str,
    request: &'a str,
    status: u16,
    agent: &'a str,
    more: Fields<'a>,
}

impl<'a> Line<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let (who, rest) = line.split_once(" [")?;
        let (time, rest) = rest.split_once(']').filter(|(_, rest)| rest.starts_with(" \""))?;
        let mut words = who.split_whitespace();
        let (first, second) = (words.next()?, words.next()?);
        // Only a virtual host's name is followed by an address; an identity is `-` or a name.
        let (host, address) = match second.parse::<std::net::IpAddr>() {
            Ok(_) if !first.ends_with(',') => (Some(first), second),
            _ => (None, first),
        };
        let mut more = Fields(rest);
        let (request, status) = (more.next()?, more.next()?.parse().ok()?);
        let agent = more.nth(2)?;
        Some(Self { host, address, time, request, status, agent, more })
    }

    /// The value of a cookie in the fields after the agent, or the whole of the field so numbered.
    fn cookie(&self, name: &str) -> Option<&'a str> {
        let mut fields = self.more.clone();
        let value = match name.parse::<usize>() {
            Ok(number) => fields.nth(number.checked_sub(1)?),
            Err(_) => fields
                .flat_map(|field| field.split(';'))
                .find_map(|pair| pair.trim().strip_prefix(name)?.strip_prefix('=')),
        };
        value.filter(|value| !matches!(*value, "" | "-"))
    }

    fn url(&self, target: &'a str) -> Cow<'a, str> {
        // Servers log a byte outside ASCII as `\xE3`, which a URL spells `%E3`.
        let target: Cow<'_, str> = if target.contains('\\') {
            target.replace("\\x", "%").replace("\\\"", "\"").into()
        } else {
            target.into()
        };
        match self.host.filter(|_| target.starts_with('/')) {
            Some(host) => {
                format!("https://{}{target}", host.split(':').next().unwrap_or(host)).into()
            }
            None => target,
        }
    }
}

/// The page view in one line, whose user is the `cookie` or else a hash of address and browser.
pub fn view<'a>(text: &'a str, cookie: Option<&str>, times: &mut Times) -> Row<'a> {
    let line = Line::parse(text).ok_or_else(|| {
        let message = format!("the line {} is not in the combined log format", excerpt(text));
        Rejection::new(Reason::Malformed, message)
    })?;
    if !matches!(line.status, 200..300 | 304) {
        return skipped("an error or a redirect");
    }
    let Some(request) = line.request.strip_prefix("GET ") else {
        return skipped("a request other than GET");
    };
    let target = request.rsplit_once(" HTTP/").map_or(request, |(target, _)| target);
    if is_asset(target) {
        return skipped("an asset");
    }
    crawler::screen(line.agent)?;
    let user = match cookie.map(|name| line.cookie(name)) {
        Some(Some(value)) => value.into(),
        Some(None) => return skipped("a request without the cookie that --cookie names"),
        None => format!("{:016x}", stable_hash(&[line.address, line.agent])).into(),
    };
    let (time, url) = (times.read(line.time)?, line.url(target));
    Ok(RawEvent { user_id: Some(user), time: Some(time), url: Some(url), ..RawEvent::default() })
}

fn is_asset(target: &str) -> bool {
    let path = target.split(['?', '#', ';']).next().unwrap_or(target);
    let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
    ASSETS.iter().any(|asset| asset.eq_ignore_ascii_case(extension))
}

/// Fields between spaces. One in quotes may hold spaces, and quotes after a backslash.
#[derive(Clone)]
struct Fields<'a>(&'a str);

impl<'a> Iterator for Fields<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let text = self.0.trim_start();
        let Some(quoted) = text.strip_prefix('"') else {
            let field;
            (field, self.0) = text.split_once(' ').unwrap_or((text, ""));
            return Some(field).filter(|field| !field.is_empty());
        };
        let mut escaped = false;
        let end = quoted.bytes().position(|byte| {
            let closes = byte == b'"' && !escaped;
            escaped = byte == b'\\' && !escaped;
            closes
        })?;
        self.0 = &quoted[end + 1..];
        Some(&quoted[..end])
    }
}
