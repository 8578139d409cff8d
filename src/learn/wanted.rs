//! What `--model` can ask for.

use super::best::{self, Reason};
use super::{Options, Outcome, train};
use crate::domain::dataset::Dataset;
use crate::model::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    Kind(Kind),
    Best,
}

impl Wanted {
    pub fn all() -> impl Iterator<Item = Self> {
        Kind::ALL.into_iter().map(Self::Kind).chain([Self::Best])
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Kind(kind) => kind.name(),
            Self::Best => "best",
        }
    }

    /// Each outcome, with the reason for its kind when that was chosen. Ignores `options.kind`.
    pub fn train(
        self,
        dataset: &Dataset,
        options: &Options<'_>,
        progress: &dyn Fn(f64),
    ) -> Vec<(Outcome, Option<Reason>)> {
        match self {
            Self::Kind(kind) => {
                let outcomes = train(dataset, &Options { kind, ..options.clone() }, progress);
                outcomes.into_iter().map(|outcome| (outcome, None)).collect()
            }
            Self::Best => {
                let choices = best::train(dataset, options, progress);
                choices.into_iter().map(|choice| (choice.outcome, Some(choice.reason))).collect()
            }
        }
    }
}
