//! Follows the current model files by their content, which also catches swapped symbolic links.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::error::about;
use super::{ModelDir, ModelDirError, files, model_name};
use crate::model::{Model, short_hash};

pub struct Watcher {
    dir: ModelDir,
    files: BTreeMap<PathBuf, Watched>,
}

#[derive(Default)]
struct Watched {
    /// A hash of the bytes last read, good or not.
    content: String,
    last_good: Option<Arc<Model>>,
}

/// What a look at the folder found.
#[derive(Debug, Default)]
pub struct Poll {
    /// Whether [`Watcher::serving`] may answer differently now.
    pub changed: bool,
    /// Broken content is reported once, and the file's last good model goes on serving.
    pub failures: Vec<ModelDirError>,
}

/// A model, and the goals that it answers for.
#[derive(Clone, Debug)]
pub struct Serving {
    pub model: Arc<Model>,
    /// Indexes into the model's goals, ascending.
    pub goals: Vec<usize>,
}

impl Watcher {
    pub fn new(dir: ModelDir) -> Self {
        Self { dir, files: BTreeMap::new() }
    }

    pub fn poll(&mut self) -> Poll {
        let paths = match files::models_in(self.dir.path()) {
            Ok(paths) => paths,
            Err(failure) => return Poll { changed: false, failures: vec![failure] },
        };
        // A volume that is unmounted for a moment must not take the scores with it.
        if !self.files.is_empty()
            && let Err(cause) = self.dir.path().metadata()
        {
            return Poll { changed: false, failures: vec![about(self.dir.path())(cause)] };
        }
        let known = self.files.len();
        for (path, _) in self.files.extract_if(.., |path, _| paths.binary_search(path).is_err()) {
            tracing::warn!(path = %path.display(), "a model file was removed, and is unloaded");
        }
        let mut poll = Poll { changed: self.files.len() < known, failures: Vec::new() };
        for path in paths {
            match self.files.entry(path.clone()).or_default().refresh(&path) {
                Ok(changed) => poll.changed |= changed,
                Err(failure) => poll.failures.push(failure),
            }
        }
        poll
    }

    /// Each model once, and each site and goal at most once.
    ///
    /// A goal is answered by the file that is named after it. A file with a name of its own
    /// answers for those of its goals that have no such file; of several, the one with the
    /// latest data does.
    pub fn serving(&self) -> Vec<Serving> {
        let mut claims = Vec::new();
        for (path, model) in
            self.files.iter().filter_map(|(path, file)| Some((path, file.last_good.as_ref()?)))
        {
            let named = model
                .goals
                .iter()
                .position(|goal| path.ends_with(model_name(&model.site, &goal.name)));
            let goals = named.map_or(0..model.goals.len(), |goal| goal..goal + 1);
            claims.extend(goals.map(|goal| (named.is_some(), model, goal)));
        }
        claims.sort_by_key(|&(named, model, _)| Reverse((named, model.data_until)));
        let mut answered = BTreeSet::new();
        claims.retain(|&(_, model, goal)| answered.insert((&model.site, &model.goals[goal].name)));
        claims.sort_by_key(|&(_, model, goal)| (&model.site, &model.goals[goal].name));

        let mut serving: Vec<Serving> = Vec::new();
        for (_, model, goal) in claims {
            match serving.iter_mut().find(|known| known.model.version == model.version) {
                Some(known) => known.goals.push(goal),
                None => serving.push(Serving { model: Arc::clone(model), goals: vec![goal] }),
            }
        }
        serving.iter_mut().for_each(|one| one.goals.sort_unstable());
        serving
    }
}

impl Watched {
    /// Returns whether the file holds a new model.
    fn refresh(&mut self, path: &Path) -> Result<bool, ModelDirError> {
        let bytes = files::read(path)?;
        let content = short_hash(&bytes);
        if content == self.content {
            return Ok(false);
        }
        self.content = content;
        self.last_good = Some(Arc::new(files::parse(path, &bytes)?));
        Ok(true)
    }
}
