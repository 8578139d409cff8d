//! A trained sequence model, and its bytes.
//!
//! The bytes are a safetensors file. Its metadata holds, as JSON, all but the weights.

use std::collections::HashMap;
use std::sync::Arc;

use candle_core::{Device, Tensor};
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};

use super::input::Input;
use super::network::{Layers, Network, Weights};
use super::vocabulary::Vocabulary;
use crate::model::Kind;

const DESCRIPTION_KEY: &str = "description";
/// No trained weight comes near this, and below it no sum overflows.
const WEIGHT_LIMIT: f32 = 1e6;

#[derive(Clone, Debug)]
pub struct Predictor {
    pub vocabulary: Vocabulary,
    /// The goals that it has logits for, in their order.
    pub goals: Vec<String>,
    pub method: Method,
}

#[derive(Clone, Debug)]
pub enum Method {
    Svm(Svm),
    Network(Network),
}

/// A linear SVM for one goal, on the signals ever seen.
#[derive(Clone, Debug)]
pub struct Svm {
    /// By signal number.
    pub weights: Vec<f32>,
    pub bias: f32,
}

impl Svm {
    pub fn margin(&self, ever_seen: &[u32]) -> f32 {
        self.bias + ever_seen.iter().map(|&signal| self.weights[signal as usize]).sum::<f32>()
    }
}

#[derive(Debug, thiserror::Error)]
pub enum PredictorError {
    #[error("its weights cannot be read: {0}")]
    Container(#[from] safetensors::SafeTensorError),
    #[error("its weights cannot be used: {0}")]
    Tensor(#[from] candle_core::Error),
    #[error("its description cannot be read: {0}")]
    Description(#[from] serde_json::Error),
    #[error("its {0} do not fit the rest of it")]
    Mismatch(&'static str),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Description {
    form: Kind,
    goals: Vec<String>,
    vocabulary: Vocabulary,
}

impl Predictor {
    pub fn kind(&self) -> Kind {
        match &self.method {
            Method::Svm(_) => Kind::Svm,
            Method::Network(network) if network.layers().attends => Kind::Attention,
            Method::Network(_) => Kind::Lstm,
        }
    }

    /// The raw log-odds of each goal, before calibration.
    pub fn logits(&self, input: &Arc<Input>) -> candle_core::Result<Vec<f32>> {
        match &self.method {
            Method::Svm(svm) => Ok(vec![svm.margin(&input.ever_seen())]),
            Method::Network(network) => {
                network.logits(std::slice::from_ref(input))?.flatten_all()?.to_vec1()
            }
        }
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>, PredictorError> {
        let weights = match &self.method {
            Method::Svm(svm) => {
                let tensor = |values: &[f32]| Tensor::new(values, &Device::Cpu);
                let (signals, bias) = (tensor(&svm.weights)?, tensor(&[svm.bias])?);
                Weights::from([("signals".into(), signals), ("bias".into(), bias)])
            }
            Method::Network(network) => network.weights().clone(),
        };
        let (goals, vocabulary) = (self.goals.clone(), self.vocabulary.clone());
        let description = Description { form: self.kind(), goals, vocabulary };
        let metadata = (DESCRIPTION_KEY.to_owned(), serde_json::to_string(&description)?);
        Ok(safetensors::serialize(weights, Some(HashMap::from([metadata])))?)
    }

    /// Whatever this accepts can score any timeline.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, PredictorError> {
        let (_, header) = SafeTensors::read_metadata(bytes)?;
        let description = header.metadata().as_ref().and_then(|all| all.get(DESCRIPTION_KEY));
        let Description { form, goals, vocabulary } =
            serde_json::from_str(description.map_or("", String::as_str))?;
        if matches!(form, Kind::Logistic | Kind::SessionLogistic) {
            return Err(PredictorError::Mismatch("weights"));
        }
        if goals.is_empty() || (goals.len() > 1 && form != Kind::Attention) {
            return Err(PredictorError::Mismatch("goals"));
        }
        if !vocabulary.signals.is_sorted_by(|a, b| a < b) {
            return Err(PredictorError::Mismatch("signal names"));
        }
        let (file, signals) = (SafeTensors::deserialize(bytes)?, vocabulary.size());
        let method = if form == Kind::Svm {
            let (weights, bias) =
                (values(&file, "signals", &[signals])?, values(&file, "bias", &[1])?);
            Method::Svm(Svm { weights, bias: bias[0] })
        } else {
            let layers = Layers { signals, goals: goals.len(), attends: form == Kind::Attention };
            let mut weights = Weights::new();
            for (name, shape, _) in layers.weights() {
                let values = values(&file, name, &shape)?;
                weights.insert(name.to_owned(), Tensor::from_vec(values, shape, &Device::Cpu)?);
            }
            Method::Network(Network::new(layers, weights))
        };
        Ok(Self { vocabulary, goals, method })
    }
}

fn values(file: &SafeTensors<'_>, name: &str, shape: &[usize]) -> Result<Vec<f32>, PredictorError> {
    let stored = file.tensor(name)?;
    let values: Vec<_> =
        stored.data().as_chunks().0.iter().map(|&b| f32::from_le_bytes(b)).collect();
    let fits = stored.dtype() == Dtype::F32
        && stored.shape() == shape
        && values.iter().all(|value| value.abs() < WEIGHT_LIMIT);
    if fits { Ok(values) } else { Err(PredictorError::Mismatch("weights")) }
}
