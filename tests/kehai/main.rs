//! Every first-tier test, in one binary so that the crate is linked once.

mod api;
mod bidder;
mod cluster;
mod health;
mod input;
mod main_job;
mod model;
mod report;
mod sequence;
mod storage;
mod store;
mod support;
