//! Names, reads and atomic writes of the files in the models folder.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::error::{ModelDirError, about};
use crate::model::{MAX_FILE_BYTES, Model, short_hash};

pub(super) const EXTENSION: &str = "model";
const MAX_NAME_CHARS: usize = 48;

/// The name, without an extension, of everything kept for a site and goal.
pub(super) fn stem(site: &str, goal: &str) -> String {
    format!("{}.{}", safe_name(site), safe_name(goal))
}

/// A name that any file system and a Kubernetes ConfigMap accept, and that no other name shares.
fn safe_name(name: &str) -> String {
    let is_safe = |c: &char| matches!(c, 'a'..='z' | '0'..='9' | '_' | '-');
    let kept: String = name.to_lowercase().chars().filter(is_safe).take(MAX_NAME_CHARS).collect();
    if kept == name && !name.is_empty() && !name.contains("--") {
        kept
    } else {
        format!("{kept}--{}", short_hash(name.as_bytes()))
    }
}

/// What `folder` holds, by name, but for hidden files. A folder that does not exist is empty.
pub(super) fn entries(folder: &Path) -> Result<Vec<PathBuf>, ModelDirError> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(about(folder))?,
    };
    let mut paths = Vec::new();
    for entry in entries {
        let entry = entry.map_err(about(folder))?;
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths)
}

/// The model files in `folder`, by name.
pub(super) fn models_in(folder: &Path) -> Result<Vec<PathBuf>, ModelDirError> {
    let mut paths = entries(folder)?;
    paths.retain(|path| path.extension().is_some_and(|end| end == EXTENSION) && path.is_file());
    Ok(paths)
}

/// A file's bytes; of one that is too large to be a model, just enough to tell.
pub(super) fn read(path: &Path) -> Result<Vec<u8>, ModelDirError> {
    let mut bytes = Vec::new();
    let file = File::open(path).map_err(about(path))?;
    file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(about(path))?;
    Ok(bytes)
}

pub(super) fn parse(path: &Path, bytes: &[u8]) -> Result<Model, ModelDirError> {
    Model::from_bytes(bytes).map_err(|cause| ModelDirError::Model { path: path.to_owned(), cause })
}

/// Creates or replaces a file in `folder`, so that a reader or a crash finds all of it or none.
pub(super) fn replace(folder: &Path, name: &str, bytes: &[u8]) -> Result<(), ModelDirError> {
    let path = folder.join(name);
    let write = || {
        fs::create_dir_all(folder)?;
        // Temporary files are private by default, but the service may run as another user.
        let readable = Permissions::from_mode(0o644);
        let mut file = tempfile::Builder::new().permissions(readable).tempfile_in(folder)?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        File::open(folder)?.sync_all()
    };
    write().map_err(about(&path))
}
