//! kehai finds the visitors who are about to convert.
//!
//! Imports point one way: `cli`, then `http` and `report`, `service`, `storage`, `input` and
//! `learn`, `model`, `config`, and last `domain` and `threads`. `docs/architecture.md` walks
//! through them.

pub mod cli;
pub mod config;
pub mod domain;
pub mod http;
pub mod input;
pub mod learn;
pub mod model;
pub mod report;
pub mod service;
pub mod storage;
pub mod threads;
