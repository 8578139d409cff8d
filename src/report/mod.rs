//! The backtest, as a page.
