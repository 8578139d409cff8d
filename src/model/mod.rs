//! The model kinds and their file.

pub mod sequence;
