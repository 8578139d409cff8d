//! A sequence predictor's bytes.

use candle_core::{Device, Tensor};
use kehai::domain::time::{DAY, MINUTE, Span};
use kehai::domain::timeline::Timeline;
use kehai::model::sequence::{Layers, Method, Network, Predictor, Scorer, Signal, Svm, Vocabulary};
use kehai::model::{Kind, Model};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::{NOW, people, view};

fn predictors() -> [Predictor; 3] {
    let vocabulary = Vocabulary {
        history: Span(90 * DAY),
        lookback: Span(7 * DAY),
        session_gap: Span(30 * MINUTE),
        topics: Default::default(),
        thank_you_pages: Vec::new(),
        signals: vec![Signal::Path("/a".into()), Signal::Path("/b".into())],
    };
    let signals = vocabulary.size();
    let network = |goals, attends| {
        let (layers, rng) = (Layers { signals, goals, attends }, &mut ChaCha8Rng::seed_from_u64(1));
        Method::Network(Network::random(layers, &vec![-2.0; goals], rng).unwrap())
    };
    let svm = Method::Svm(Svm { weights: vec![0.5; signals], bias: -2.0 });
    [(svm, 1), (network(1, false), 1), (network(2, true), 2)].map(|(method, goals)| Predictor {
        vocabulary: vocabulary.clone(),
        goals: ["conversion", "other"][..goals].iter().map(ToString::to_string).collect(),
        method,
    })
}

/// For a user with two days, then for one with none.
fn logits(predictor: &Predictor) -> Vec<f32> {
    let site = people(&[view("u", NOW - 3 * DAY, "/a"), view("u", NOW - DAY, "/b")]);
    let scorer = Scorer::new(predictor, site.names().clone());
    let timelines = [site.timeline(&site.people[0], NOW), Timeline::default()];
    assert!(scorer.attended_days(&timelines[1], 0).is_empty());
    timelines.iter().flat_map(|timeline| scorer.logits(timeline)).collect()
}

fn reloaded(predictor: &Predictor) -> Result<Predictor, String> {
    Predictor::from_bytes(&predictor.to_bytes().unwrap()).map_err(|error| error.to_string())
}

#[test]
fn a_predictor_scores_the_same_after_loading() {
    for predictor in predictors() {
        assert_eq!(logits(&reloaded(&predictor).unwrap()), logits(&predictor));
    }
}

#[test]
fn parts_that_do_not_fit_together_are_refused() {
    let changes: [fn(&mut Predictor); 5] = [
        |predictor| predictor.goals.clear(),
        |predictor| predictor.goals.push("extra".into()),
        |predictor| predictor.vocabulary.signals.reverse(),
        |predictor| predictor.vocabulary.signals.push(Signal::Path("/c".into())),
        |predictor| match &mut predictor.method {
            Method::Svm(svm) => svm.bias = f32::INFINITY,
            Method::Network(network) => {
                let mut weights = network.weights().clone();
                weights.insert(
                    "output".into(),
                    Tensor::full(f32::NAN, (32, 1), &Device::Cpu).unwrap(),
                );
                *network = Network::new(network.layers(), weights);
            }
        },
    ];
    for change in changes {
        for mut predictor in predictors() {
            change(&mut predictor);
            assert!(reloaded(&predictor).unwrap_err().contains("do not fit"));
        }
    }
}

#[test]
fn damaged_bytes_are_refused_or_still_give_finite_scores() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    for predictor in predictors() {
        let bytes = predictor.to_bytes().unwrap();
        for _ in 0..200 {
            assert!(Predictor::from_bytes(&bytes[..rng.random_range(0..bytes.len())]).is_err());
            let mut damaged = bytes.clone();
            // The header is at the start.
            damaged[rng.random_range(0..bytes.len().min(1200))] ^= 1 << rng.random_range(0..8);
            if let Ok(loaded) = Predictor::from_bytes(&damaged) {
                assert!(logits(&loaded).iter().all(|logit| logit.is_finite()));
            }
        }
    }
}

/// A network that passed for an `svm` would be scored on the request threads.
#[test]
fn a_file_that_names_another_kind_than_it_holds_is_refused() {
    let model = Model::from_bytes(include_bytes!("fixtures/attention-1.model")).unwrap();
    let misnamed = Model { kind: Kind::Svm, ..model }.to_bytes();
    assert!(Model::from_bytes(&misnamed).unwrap_err().to_string().contains("do not fit its kind"));
}
