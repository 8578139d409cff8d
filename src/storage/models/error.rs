//! What can go wrong in the models folder.

use std::io;
use std::path::{Path, PathBuf};

use crate::model::FileError;

#[derive(Debug, thiserror::Error)]
pub enum ModelDirError {
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("{}: {cause}", path.display())]
    Model { path: PathBuf, cause: FileError },
    #[error("site {site:?}, goal {goal:?} has no earlier version to go back to")]
    NoEarlierVersion { site: String, goal: String },
}

/// For `map_err`: says which path an I/O error is about.
pub(super) fn about(path: &Path) -> impl FnOnce(io::Error) -> ModelDirError {
    move |cause| ModelDirError::Io { path: path.to_owned(), cause }
}
