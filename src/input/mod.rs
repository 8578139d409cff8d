//! Bytes to events. Readers find an event's fields; `domain::admit` decides what they mean.

mod crawler;
pub mod field;
pub mod files;
pub mod gzip;
pub mod json;
pub mod openrtb;
pub mod segment;
pub mod sheet;
