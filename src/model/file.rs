//! A model as bytes. `docs/formats/model.md` describes the layout.
//!
//! The checksum catches damage. The checks after it make sure that scoring cannot panic, whoever
//! wrote the file.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::linear::Recipe;
use super::{Goal, Kind, Model, Predictor, Settings, sequence};
use crate::domain::limits::NAME_BYTES;
use crate::domain::time::{LATEST, Millis};

pub const MAX_FILE_BYTES: usize = 256 << 20;
const MAGIC: &[u8; 8] = b"KEHAIMDL";
const FORMAT: u32 = 1;
const CHECKSUM_BYTES: usize = 32;

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("not a kehai model; write one with `kehai train`")]
    NotAModel,
    #[error("larger than the 256 MiB that a model may be")]
    TooLarge,
    #[error(
        "a model in format {0}, and this kehai reads format {FORMAT}; upgrade it, or train again"
    )]
    UnknownFormat(u32),
    #[error("the checksum does not match, so the model is damaged or half-written; copy it again")]
    Checksum,
    #[error("the model is not valid ({0}); train again")]
    Invalid(String),
}

fn invalid(problem: impl ToString) -> FileError {
    FileError::Invalid(problem.to_string())
}

#[derive(Serialize, Deserialize)]
struct Header {
    site: String,
    kind: Kind,
    data_until: Millis,
    settings: Settings,
    goals: Vec<Goal>,
}

/// Eight hex digits that stand for `bytes`.
pub fn short_hash(bytes: &[u8]) -> String {
    Sha256::digest(bytes)[..4].iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Model {
    pub fn to_bytes(&self) -> Vec<u8> {
        let header = json(&Header {
            site: self.site.clone(),
            kind: self.kind,
            data_until: self.data_until,
            settings: self.settings.clone(),
            goals: self.goals.clone(),
        });
        let predictor = match &self.predictor {
            Predictor::Linear(linear) => json(linear),
            Predictor::Sequence(predictor) => {
                predictor.to_bytes().expect("its tensors are in memory")
            }
        };
        let length = (header.len() as u32).to_le_bytes();
        let mut bytes = [&MAGIC[..], &FORMAT.to_le_bytes(), &length, &header, &predictor].concat();
        let checksum = Sha256::digest(&bytes);
        bytes.extend_from_slice(&checksum);
        bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FileError> {
        let (header, predictor) = sections(bytes)?;
        let Header { site, kind, data_until, settings, goals } =
            serde_json::from_slice(header).map_err(invalid)?;
        let predictor = match kind {
            Kind::Logistic | Kind::SessionLogistic => {
                Predictor::Linear(serde_json::from_slice(predictor).map_err(invalid)?)
            }
            Kind::Svm | Kind::Lstm | Kind::Attention => {
                Predictor::Sequence(sequence::Predictor::from_bytes(predictor).map_err(invalid)?)
            }
        };
        let model =
            Self { version: short_hash(bytes), site, kind, data_until, settings, goals, predictor };
        model.fault().map_or(Ok(model), |fault| Err(invalid(fault)))
    }

    /// Gives a finished model its version.
    pub fn sealed(mut self) -> Self {
        self.version = short_hash(&self.to_bytes());
        self
    }

    fn fault(&self) -> Option<&'static str> {
        let names: BTreeSet<_> = self.goals.iter().map(|goal| &goal.name).collect();
        let is_sound = |goal: &Goal| {
            goal.percentiles.is_valid() && goal.calibration.as_ref().is_none_or(|c| c.is_valid())
        };
        let predicts_goals = match &self.predictor {
            Predictor::Linear(linear) => {
                let recipe =
                    if self.kind == Kind::Logistic { Recipe::Moments } else { Recipe::Sessions };
                linear.is_valid() && linear.definition.recipe == recipe && self.goals.len() == 1
            }
            Predictor::Sequence(predictor) => {
                predictor.kind() == self.kind
                    && predictor.goals.iter().eq(self.goals.iter().map(|goal| &goal.name))
            }
        };
        let checks = [
            ((0..=LATEST).contains(&self.data_until), "data_until is not a time"),
            (
                !names.is_empty() && names.len() == self.goals.len(),
                "it needs goals with distinct names",
            ),
            (names.iter().all(|name| name.len() <= NAME_BYTES), "a goal's name is too long"),
            (
                self.goals.iter().all(is_sound),
                "a goal's percentiles or calibration are out of range",
            ),
            (predicts_goals, "its weights do not fit its kind, features and goals"),
        ];
        checks.into_iter().find_map(|(holds, fault)| (!holds).then_some(fault))
    }
}

fn json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("a model holds no map with keys that are not text")
}

/// The header and the predictor of a file whose frame is sound.
fn sections(bytes: &[u8]) -> Result<(&[u8], &[u8]), FileError> {
    let rest = bytes.strip_prefix(MAGIC).ok_or(FileError::NotAModel)?;
    if bytes.len() > MAX_FILE_BYTES {
        return Err(FileError::TooLarge);
    }
    let (format, rest) = rest.split_first_chunk().ok_or(FileError::Checksum)?;
    if u32::from_le_bytes(*format) != FORMAT {
        return Err(FileError::UnknownFormat(u32::from_le_bytes(*format)));
    }
    let (length, rest) = rest.split_first_chunk().ok_or(FileError::Checksum)?;
    let (rest, checksum) = rest.split_last_chunk::<CHECKSUM_BYTES>().ok_or(FileError::Checksum)?;
    if Sha256::digest(&bytes[..bytes.len() - CHECKSUM_BYTES])[..] != checksum[..] {
        return Err(FileError::Checksum);
    }
    rest.split_at_checked(u32::from_le_bytes(*length) as usize)
        .ok_or_else(|| invalid("its header is cut short"))
}
