//! What `--model` can ask for.

use std::sync::LazyLock;

use clap::builder::PossibleValue;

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

impl clap::ValueEnum for Wanted {
    fn value_variants<'a>() -> &'a [Self] {
        static ALL: LazyLock<Vec<Wanted>> = LazyLock::new(|| {
            Kind::ALL.into_iter().map(Wanted::Kind).chain([Wanted::Best]).collect()
        });
        &ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(self.name().into())
    }
}
