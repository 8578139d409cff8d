mod backtest;
mod command;
mod metrics;
mod page;
mod plan;
mod shop;
