//! The model file opens as it was written, or not at all.

use std::sync::Arc;

use kehai::domain::time::{DAY, HOUR, SECOND};
use kehai::model::{FileError, Kind, Model};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::models::probability;
use crate::support::shop::*;
use crate::support::{NOW, named};

/// Written by the first release. Never write these again: later releases must open them as they are.
const FORMAT_1: [&[u8]; 2] = [
    include_bytes!("fixtures/logistic-1.model"),
    include_bytes!("fixtures/session-logistic-1.model"),
];

/// A file with a right checksum, whose header and predictor were edited as `[header, predictor]`.
fn forged(bytes: &[u8], edit: impl FnOnce(&mut Value)) -> Result<Model, FileError> {
    let length = u32::from_le_bytes(bytes[12..16].try_into().unwrap()) as usize;
    let (header, predictor) = bytes[16..bytes.len() - 32].split_at(length);
    let mut parts =
        json!([header, predictor].map(|part| serde_json::from_slice::<Value>(part).unwrap()));
    edit(&mut parts);
    let [header, predictor] = [0, 1].map(|part| parts[part].to_string().into_bytes());
    let mut bytes =
        [&bytes[..12], &(header.len() as u32).to_le_bytes(), &header, &predictor].concat();
    bytes.extend(Sha256::digest(&bytes));
    Model::from_bytes(&bytes)
}

#[test]
fn a_model_reads_back_with_its_version_and_scores() {
    let read = Arc::new(Model::from_bytes(&MODEL.to_bytes()).unwrap());
    assert_eq!((&read.version, &read.goals), (&MODEL.version, &MODEL.goals));
    assert_eq!(after_basket(&read, HOUR), after_basket(&MODEL, HOUR));
}

#[test]
fn files_of_the_first_format_score_as_they_always_did() {
    let expected = [
        (Kind::Logistic, [0.1225031, 0.01631732, 0.006204423]),
        (Kind::SessionLogistic, [0.1183293, 0.04274418, 0.01172759]),
    ];
    for (bytes, (kind, expected)) in FORMAT_1.into_iter().zip(expected) {
        let model = Arc::new(Model::from_bytes(bytes).unwrap());
        let mut events = visit(&["/items/1", "/about", "/items/2", "/basket"]);
        events.push(named("new", NOW - 9 * DAY, "conversion"));
        let found = [20 * SECOND, 6 * HOUR, 4 * DAY].map(|idle| probability(&model, &events, idle));
        assert_eq!(model.kind, kind);
        assert!(
            found
                .iter()
                .zip(expected)
                .all(|(found, expected): (_, f64)| (found / expected - 1.0).abs() < 1e-5),
            "{found:?}"
        );
    }
}

#[test]
fn every_cut_and_changed_byte_is_caught() {
    let bytes = FORMAT_1[1];
    for place in (0..32).chain((32..bytes.len()).step_by(97)).chain([bytes.len() - 1]) {
        let mut changed = bytes.to_vec();
        changed[place] ^= 1;
        assert!(
            Model::from_bytes(&changed).is_err() && Model::from_bytes(&bytes[..place]).is_err(),
            "{place}"
        );
    }
}

#[test]
fn a_later_format_says_to_upgrade() {
    let mut bytes = FORMAT_1[0].to_vec();
    bytes[8] = 2;
    assert!(Model::from_bytes(&bytes).unwrap_err().to_string().contains("upgrade"));
}

#[test]
fn a_right_checksum_does_not_excuse_wrong_contents() {
    assert!(forged(FORMAT_1[0], |_| {}).is_ok());
    let faults = [
        ("/0/goals", json!([])),
        ("/0/kind", json!("session-logistic")),
        ("/0/kind", json!("lstm")),
        ("/0/data_until", json!(i64::MIN)),
        ("/0/settings/horizon", json!("-1d")),
        ("/0/goals/0/percentiles", json!([0.5, 0.1])),
        ("/1/definition/recipe", json!("moments-2")),
        ("/1/definition/vocabulary/pages", json!(["/b", "/a"])),
        ("/1/definition/vocabulary/actions", json!(["one more"])),
        ("/1/weights", json!([])),
        ("/1/weights/1/typical", json!([1.0])),
        ("/1/weights/0/measures/3", json!(1e300)),
    ];
    for (path, value) in faults {
        let result = forged(FORMAT_1[0], |parts| *parts.pointer_mut(path).unwrap() = value);
        assert!(matches!(result, Err(FileError::Invalid(_))), "{path}");
    }
}

#[test]
fn absurd_weights_still_give_a_probability() {
    let weights: Vec<_> = (0..40).map(|n| if n % 2 == 0 { 3e38 } else { -3e38 }).collect();
    let model = forged(FORMAT_1[0], |parts| parts[1]["weights"][1]["measures"] = json!(weights));
    assert!((0.0..=1.0).contains(&after_basket(&Arc::new(model.unwrap()), DAY)));
}
