//! Programs that say what they are in their user agent.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use crate::domain::event::{Reason, Rejection};

/// Lower-case words that crawlers, feed readers, link previews and monitors declare.
///
/// The HTTP libraries of phone apps, such as okhttp, are absent: real users send their names.
const WORDS: &[&str] = &[
    "bot",
    "crawl",
    "spider",
    "slurp",
    "scrap",
    "archiver",
    "nutch",
    "fetcher",
    "feed",
    "rss",
    "http://",
    "https://",
    "facebookexternalhit",
    "mediapartners",
    "google-",
    "googleother",
    "preview",
    "headless",
    "phantomjs",
    "lighthouse",
    "pingdom",
    "uptime",
    "monitor",
    "healthcheck",
    "kube-probe",
    "curl/",
    "wget/",
    "python-requests",
    "go-http-client",
];

/// A maker of phones, whose name ends like a crawler's.
const CUBOT: &str = "cubot";

static MATCHER: LazyLock<AhoCorasick> = LazyLock::new(|| {
    AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .match_kind(MatchKind::LeftmostFirst)
        .build(std::iter::once(&CUBOT).chain(WORDS))
        .expect("a few short words fit any automaton")
});

/// Rejects an event whose `user_agent` declares a crawler.
pub fn screen(user_agent: &str) -> Result<(), Rejection> {
    // Pattern 0 is the phone.
    let Some(word) = MATCHER.find_iter(user_agent).find(|word| word.pattern().as_usize() > 0)
    else {
        return Ok(());
    };
    let message = format!("a crawler, whose user agent says {:?}", &user_agent[word.range()]);
    Err(Rejection::new(Reason::Crawler, message))
}
