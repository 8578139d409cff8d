//! Every limit on what clients send, with its unit in its name.

use super::time::{DAY, HOUR, MINUTE, Millis};

pub const BODY_BYTES: usize = 16 << 20;
pub const EVENTS_PER_REQUEST: usize = 10_000;
pub const QUERIES_PER_REQUEST: usize = 10_000;
pub const JSON_NESTING_LEVELS: usize = 128;

/// User ids, anonymous ids, event ids and order ids.
pub const ID_BYTES: usize = 256;
/// Actions, goals and topics.
pub const NAME_BYTES: usize = 256;
pub const URL_BYTES: usize = 32 << 10;
pub const PAGE_BYTES: usize = 4 << 10;

/// Page views per user and site; as many actions and conversions.
pub const ENTRIES_PER_USER: usize = 10_000;
pub const LINKS_PER_ID: usize = 1_000;
/// The ids whose histories are united with that of the user they are linked to.
pub const LINKED_IDS_READ: usize = 8;
/// Pages per site; as many actions, goals and topics. A symbol has room for more, for events in flight.
pub const NAMES_PER_SITE: usize = 3_500_000;

pub const CLOCK_SKEW_MILLIS: Millis = 10 * MINUTE;
/// How long conversions, links and erasures are kept.
pub const LONG_RETENTION_MILLIS: Millis = 365 * DAY;
/// How long an event's `id` makes its retries one event.
pub const RETRY_WINDOW_MILLIS: Millis = 24 * HOUR;
