//! The second paper's models.

mod network;
