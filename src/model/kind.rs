//! The kinds of model.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A kind of model.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, utoipa::ToSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// Ridge logistic regression on moments, labelled by a conversion within the horizon.
    #[default]
    Logistic,
    /// Ridge logistic regression on sessions, as the first paper has it.
    SessionLogistic,
    /// A linear SVM on the topics ever seen.
    Svm,
    /// An LSTM over daily topics, one for each goal.
    Lstm,
    /// One bidirectional LSTM with attention, for all of a site's goals.
    Attention,
}

impl Kind {
    pub const ALL: [Self; 5] =
        [Self::Logistic, Self::SessionLogistic, Self::Svm, Self::Lstm, Self::Attention];

    pub fn name(self) -> &'static str {
        match self {
            Self::Logistic => "logistic",
            Self::SessionLogistic => "session-logistic",
            Self::Svm => "svm",
            Self::Lstm => "lstm",
            Self::Attention => "attention",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name())
    }
}
