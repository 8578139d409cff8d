//! The second paper's models.

mod best;
mod days;
mod file;
mod learning;
mod network;
mod serving;
mod simulation;
