//! Publishing, history, rollback, and following the current files.

use std::fs;

use kehai::model::Model;
use kehai::storage::models::{ModelDir, ModelDirError, Watcher};
use tempfile::TempDir;

use crate::support::shop::MODEL;

const SITE: &str = "default";
const GOAL: &str = "conversion";
const FILE: &str = "default.conversion.model";

fn folder() -> (TempDir, ModelDir) {
    let root = TempDir::new().unwrap();
    let dir = ModelDir::new(root.path().join("models"));
    (root, dir)
}

/// Models told apart by `data_until`.
fn model(number: i64) -> Model {
    Model { data_until: number, ..Model::clone(&MODEL) }.sealed()
}

fn history(dir: &ModelDir) -> Vec<i64> {
    dir.versions(SITE, GOAL).unwrap().iter().map(|version| version.model.data_until).collect()
}

fn current(dir: &ModelDir) -> Vec<i64> {
    dir.load().unwrap().iter().map(|serving| serving.model.data_until).collect()
}

#[test]
fn the_last_five_distinct_versions_are_kept() {
    let (_root, dir) = folder();
    assert!(current(&dir).is_empty());
    [1, 2, 3, 4, 5, 6, 7, 7, 5].iter().for_each(|&n| dir.publish(&model(n), GOAL).unwrap());
    assert_eq!((history(&dir), current(&dir)), (vec![5, 7, 6, 4, 3], vec![5]));
}

#[test]
fn a_rollback_pins_until_a_person_publishes() {
    let (_root, dir) = folder();
    (1..=3).for_each(|n| dir.publish(&model(n), GOAL).unwrap());
    assert_eq!([(); 2].map(|()| dir.rollback(SITE, GOAL).unwrap().data_until), [2, 1]);
    assert!(matches!(dir.rollback(SITE, GOAL), Err(ModelDirError::NoEarlierVersion { .. })));
    assert!(!dir.renew(&model(4), GOAL, Some(&model(1).version)).unwrap());
    assert_eq!(current(&dir), [1]);

    dir.publish(&model(5), GOAL).unwrap();
    assert!(!dir.is_pinned(SITE, GOAL));
    // Back to what was serving, and not to a version that was rolled back from.
    assert_eq!(dir.rollback(SITE, GOAL).unwrap().data_until, 1);
}

#[test]
fn retraining_replaces_only_the_version_that_it_started_from() {
    let (_root, dir) = folder();
    assert!(dir.renew(&model(1), GOAL, None).unwrap());
    dir.publish(&model(2), GOAL).unwrap();
    assert!(!dir.renew(&model(3), GOAL, Some(&model(1).version)).unwrap());
    assert!(dir.renew(&model(4), GOAL, Some(&model(2).version)).unwrap());
    assert_eq!(history(&dir), [4, 2, 1]);
}

#[test]
fn a_rollback_mends_a_broken_file() {
    let (_root, dir) = folder();
    dir.publish(&model(1), GOAL).unwrap();
    fs::write(dir.path().join(FILE), "broken").unwrap();
    assert!(dir.load().unwrap_err().to_string().contains(FILE));
    dir.rollback(SITE, GOAL).unwrap();
    assert_eq!(current(&dir), [1]);
}

#[test]
fn any_name_gets_a_file_of_its_own_inside_the_folder() {
    let (root, dir) = folder();
    let long = "x".repeat(256);
    let names = ["../up", "a/b", "a.b", "ab", "AB", "", ".", "購入", "登録", "a\0b", &long];
    for name in names {
        let mut model = Model { site: name.to_owned(), ..model(1) };
        model.goals[0].name = name.to_owned();
        dir.publish(&model.sealed(), name).unwrap();
    }
    assert_eq!((dir.load().unwrap().len(), dir.goals().unwrap().len()), (names.len(), names.len()));
    assert_eq!(fs::read_dir(root.path()).unwrap().count(), 1);
}

#[test]
fn a_broken_file_is_reported_once_and_the_old_model_serves_on() {
    let (_root, dir) = folder();
    let mut watcher = Watcher::new(dir.clone());
    let mut look = || {
        let poll = watcher.poll();
        (
            poll.changed,
            poll.failures.len(),
            watcher.serving().first().map(|one| one.model.data_until),
        )
    };
    dir.publish(&model(1), GOAL).unwrap();
    assert_eq!([look(), look()], [(true, 0, Some(1)), (false, 0, Some(1))]);
    let (path, next) = (dir.path().join(FILE), model(2).to_bytes());
    fs::write(&path, &next[..next.len() / 2]).unwrap();
    assert_eq!([look(), look()], [(false, 1, Some(1)), (false, 0, Some(1))]);
    fs::write(&path, &next).unwrap();
    assert_eq!(look(), (true, 0, Some(2)));
    fs::remove_file(&path).unwrap();
    assert_eq!(look(), (true, 0, None));
}

#[test]
fn the_file_named_after_a_goal_answers_before_any_other() {
    let (_root, dir) = folder();
    dir.publish(&model(1), GOAL).unwrap();
    fs::write(dir.path().join("a.model"), model(2).to_bytes()).unwrap();
    fs::write(dir.path().join("b.model"), model(3).to_bytes()).unwrap();
    assert_eq!(current(&dir), [1]);
    fs::remove_file(dir.path().join(FILE)).unwrap();
    assert_eq!(current(&dir), [3]);
}
