//! The running service, with no HTTP types.

pub mod clock;
pub mod import;
pub mod store;
