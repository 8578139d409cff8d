//! The model kinds and their file.
