//! The second paper's models.

mod best;
mod days;
mod file;
mod journeys;
mod learning;
mod network;
mod serving;
