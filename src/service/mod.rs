//! The running service, with no HTTP types.

pub mod clock;
