//! Why a goal gets no model.

use crate::domain::time::{Span, days};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("there are no page views to learn from")]
    NoPageViews,
    #[error(
        "there are no conversions; check the goal's name, send events named \"conversion\", or name \
         the page that follows one in conversion_urls or --conversion-url"
    )]
    NoConversions,
    #[error(
        "the data spans {:.1} days, and a horizon of {horizon} needs at least {:.1}; collect more, or \
         shorten the horizon",
        days(span.0),
        days(needed.0)
    )]
    TooShort { span: Span, needed: Span, horizon: Span },
    #[error(
        "{found} users convert within {horizon} of a moment when they were active, and {needed} are \
         needed (moments in the data's last {horizon} do not count yet); collect more, or lower \
         min_converters"
    )]
    TooFewConverters { found: usize, needed: usize, horizon: Span },
    #[error(
        "{found} users convert in a session after two or more page views, and session-logistic needs \
         {needed}; collect more, or use the default model"
    )]
    TooFewSessions { found: usize, needed: usize },
    #[error("training failed: {0}")]
    Failed(String),
}
