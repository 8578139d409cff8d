//! What clients send. The handlers pick fields out of the text in place, so these types only
//! describe them, and [`super::leniency`] completes the description.
#![expect(dead_code, reason = "only their schemas are used")]

use utoipa::{IntoParams, ToSchema};

use crate::service::scoring::Answer;

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
pub struct UserId {
    /// Any of the person's ids; at most 256 bytes.
    #[param(min_length = 1, max_length = 256, example = "u1")]
    user_id: String,
}

/// One of this service's sites, or empty for all.
#[derive(ToSchema)]
pub struct Site(String);

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
pub struct OneSite {
    /// A configured site. By default, every site that the key reaches.
    site: Option<Site>,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
pub struct OneGoal {
    /// By default, every goal.
    goal: Option<String>,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
pub struct At {
    /// The time to answer for, from 1970 to 2109: RFC 3339 with an offset, or Unix seconds,
    /// milliseconds or microseconds. It needs an admin key. By default, now.
    #[param(example = "2027-01-02T03:04:05Z")]
    at: Option<TimeText>,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
pub struct UserPath {
    /// Any of the person's ids; at most 256 bytes.
    #[param(min_length = 1, max_length = 256, example = "u1")]
    id: String,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
pub struct SegmentPath {
    /// `site:name`.
    #[param(min_length = 1, max_length = 256, example = "default:hot")]
    id: String,
}

/// At most 256 bytes. An integer stands for its digits.
#[derive(ToSchema)]
pub struct Id(String);

/// A number stands for its digits.
#[derive(ToSchema)]
pub struct Name(String);

/// RFC 3339 with an offset, or Unix seconds, milliseconds or microseconds; from 1970 to 2109.
#[derive(ToSchema)]
pub struct Time(String);

/// A time as a string. An empty one is absent.
#[derive(ToSchema)]
pub struct TimeText(String);

#[derive(ToSchema)]
pub struct Query {
    user_id: Id,
    /// A configured site. By default, every site that the key reaches.
    site: Option<Site>,
    /// By default, every goal.
    goal: Option<Name>,
    /// The time to answer for. It needs an admin key. By default, now.
    at: Option<Time>,
}

/// One query, or up to 10,000.
#[derive(ToSchema)]
#[serde(untagged)]
pub enum Queries {
    One(Query),
    Many(Vec<Query>),
}

#[derive(ToSchema)]
#[serde(untagged)]
pub enum Answers<'a> {
    One(Answer<'a>),
    Many(Vec<Answer<'a>>),
}

#[derive(ToSchema)]
pub struct Event {
    /// Needed unless there is an `anonymous_id`.
    user_id: Option<Id>,
    /// Alone, it stands in for `user_id`. Beside it, it links the two.
    anonymous_id: Option<Id>,
    /// By default, the time of receipt.
    timestamp: Option<Time>,
    /// Needed for a page view.
    url: Option<String>,
    /// `pageview` (the default), `conversion`, `link`, or the name of an action.
    event: Option<String>,
    /// By default the only site, or the key's.
    site: Option<String>,
    /// A conversion's goal; by default `conversion`.
    goal: Option<String>,
    /// For 24 hours, the user's events with this id are one event.
    id: Option<Id>,
    /// The user's conversions for one goal with this id are one conversion.
    order_id: Option<Id>,
    /// The page's topic, for the sequence models.
    topic: Option<String>,
}

/// One event, or up to 10,000. They may also come as JSON lines.
#[derive(ToSchema)]
#[serde(untagged)]
pub enum Events {
    One(Box<Event>),
    Many(Vec<Event>),
}
