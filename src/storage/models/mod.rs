//! The models folder: the current model of each site and goal, its last versions, and its pin.
//!
//! ```text
//! shop.conversion.model                            what the service loads
//! shop.conversion.pinned                           present after a rollback
//! history/shop.conversion/00000007-3f9a1c07.model  the last five versions, numbered in order
//! ```
//!
//! A model with several goals is published once for each, so that each has its own history.

mod error;
mod files;
mod watcher;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

pub use self::error::ModelDirError;
use self::error::about;
use self::files::{EXTENSION, stem};
pub use self::watcher::{Poll, Serving, Watcher};
use crate::domain::time::Millis;
use crate::model::Model;

const KEPT_VERSIONS: usize = 5;
const HISTORY: &str = "history";

#[derive(Clone, Debug)]
pub struct ModelDir {
    root: PathBuf,
}

/// A model that was published for a site and goal.
#[derive(Debug)]
pub struct Version {
    pub model: Model,
    pub is_current: bool,
}

impl ModelDir {
    /// The folder need not exist until something is published.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    pub fn path(&self) -> &Path {
        &self.root
    }

    /// The current models. Any broken file is an error.
    pub fn load(&self) -> Result<Vec<Serving>, ModelDirError> {
        let mut watcher = Watcher::new(self.clone());
        match watcher.poll().failures.into_iter().next() {
            Some(failure) => Err(failure),
            None => Ok(watcher.serving()),
        }
    }

    /// Makes `model` the current one for `goal`, and lifts the pin.
    pub fn publish(&self, model: &Model, goal: &str) -> Result<(), ModelDirError> {
        let _lock = self.lock()?;
        self.install(model, goal)?;
        if self.is_pinned(&model.site, goal) {
            let pin = self.root.join(pin_name(&model.site, goal));
            fs::remove_file(&pin).map_err(about(&pin))?;
        }
        Ok(())
    }

    /// Publishes `model` if `goal` is not pinned and its current version is still `replaces`.
    /// Returns whether it did: what a person published or pinned meanwhile stays.
    pub fn renew(
        &self,
        model: &Model,
        goal: &str,
        replaces: Option<&str>,
    ) -> Result<bool, ModelDirError> {
        let _lock = self.lock()?;
        // A file that was never loaded may be half copied or from a later release, and its
        // settings would be lost.
        let path = self.root.join(model_name(&model.site, goal));
        if replaces.is_none() && path.exists() {
            files::parse(&path, &files::read(&path)?)?;
        }
        let current = self.current(&model.site, goal);
        let is_free = !self.is_pinned(&model.site, goal)
            && current.is_none_or(|current| Some(current.version.as_str()) == replaces);
        if is_free {
            self.install(model, goal)?;
        }
        Ok(is_free)
    }

    /// Goes back to the version before the current one, and pins it. If the current file is
    /// broken or was not published here, that is the newest version in the history.
    pub fn rollback(&self, site: &str, goal: &str) -> Result<Model, ModelDirError> {
        let _lock = self.lock()?;
        let versions = self.versions(site, goal)?;
        let earlier = versions.iter().position(|version| version.is_current).map_or(0, |i| i + 1);
        let Some(Version { model, .. }) = versions.into_iter().nth(earlier) else {
            return Err(ModelDirError::NoEarlierVersion { site: site.into(), goal: goal.into() });
        };
        files::replace(&self.root, &pin_name(site, goal), b"")?;
        files::replace(&self.root, &model_name(site, goal), &model.to_bytes())?;
        Ok(model)
    }

    pub fn is_pinned(&self, site: &str, goal: &str) -> bool {
        self.root.join(pin_name(site, goal)).exists()
    }

    /// When the current file was written.
    pub fn published_at(&self, site: &str, goal: &str) -> Option<Millis> {
        let modified =
            fs::metadata(self.root.join(model_name(site, goal))).ok()?.modified().ok()?;
        Some(modified.duration_since(UNIX_EPOCH).ok()?.as_millis() as Millis)
    }

    /// Each site and goal that has a readable model, current or not.
    pub fn goals(&self) -> Result<BTreeSet<(String, String)>, ModelDirError> {
        let mut paths = files::models_in(&self.root)?;
        for folder in files::entries(&self.root.join(HISTORY))? {
            paths.extend(files::models_in(&folder)?);
        }
        let mut goals = BTreeSet::new();
        for model in paths.iter().filter_map(|path| open(path)) {
            goals.extend(model.goals.into_iter().map(|goal| (model.site.clone(), goal.name)));
        }
        Ok(goals)
    }

    /// The readable versions for a site and goal, newest first.
    pub fn versions(&self, site: &str, goal: &str) -> Result<Vec<Version>, ModelDirError> {
        let current = self.current(site, goal);
        let is_current =
            |model: &Model| current.as_ref().is_some_and(|c| c.version == model.version);
        let paths = files::models_in(&self.history(site, goal))?;
        let kept = paths.iter().rev().filter_map(|path| open(path));
        let mut versions: Vec<_> =
            kept.map(|model| Version { is_current: is_current(&model), model }).collect();
        if !versions.iter().any(|version| version.is_current) {
            versions.splice(0..0, current.map(|model| Version { model, is_current: true }));
        }
        Ok(versions)
    }

    fn current(&self, site: &str, goal: &str) -> Option<Model> {
        open(&self.root.join(model_name(site, goal)))
    }

    fn history(&self, site: &str, goal: &str) -> PathBuf {
        self.root.join(HISTORY).join(stem(site, goal))
    }

    fn install(&self, model: &Model, goal: &str) -> Result<(), ModelDirError> {
        let history = self.history(&model.site, goal);
        // The outgoing model may have been copied in or rolled back to. Either way, it is what
        // a rollback of this one must find.
        if let Some(outgoing) = self.current(&model.site, goal) {
            remember(&history, &outgoing)?;
        }
        remember(&history, model)?;
        files::replace(&self.root, &model_name(&model.site, goal), &model.to_bytes())
    }

    /// Keeps other writers, also in other processes, out until the file is dropped.
    fn lock(&self) -> Result<File, ModelDirError> {
        let lock = || {
            fs::create_dir_all(&self.root)?;
            let folder = File::open(&self.root)?;
            folder.lock()?;
            Ok(folder)
        };
        lock().map_err(about(&self.root))
    }
}

/// Makes `model` the newest version in `history`, and forgets the oldest.
fn remember(history: &Path, model: &Model) -> Result<(), ModelDirError> {
    let ending = format!("-{}.{EXTENSION}", model.version);
    let paths = files::models_in(history)?;
    let number =
        |path: &PathBuf| path.file_name()?.to_str()?.split_once('-')?.0.parse::<u32>().ok();
    let next = paths.iter().filter_map(number).max().unwrap_or(0).saturating_add(1);
    files::replace(history, &format!("{next:08}{ending}"), &model.to_bytes())?;

    let (copies, others): (Vec<_>, Vec<_>) =
        paths.iter().rev().partition(|path| path.to_string_lossy().ends_with(&ending));
    for path in copies.into_iter().chain(others.into_iter().skip(KEPT_VERSIONS - 1)) {
        fs::remove_file(path).map_err(about(path))?;
    }
    Ok(())
}

fn open(path: &Path) -> Option<Model> {
    Model::from_bytes(&files::read(path).ok()?).ok()
}

fn model_name(site: &str, goal: &str) -> String {
    format!("{}.{EXTENSION}", stem(site, goal))
}

fn pin_name(site: &str, goal: &str) -> String {
    format!("{}.pinned", stem(site, goal))
}
