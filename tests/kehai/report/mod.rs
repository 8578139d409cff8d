//! The backtest and its report.

mod backtest;
mod command;
mod metrics;
mod page;
mod plan;
mod quotes;
