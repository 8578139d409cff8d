//! Bytes to events.

mod bodies;
mod commands;
mod exports;
mod faults;
mod segment;
mod sheets;
mod tables;
mod times;
mod tracking;

use std::path::PathBuf;

use clap::Parser;
use kehai::domain::admit::{Arrival, admit};
use kehai::domain::event::RawEvent;
use kehai::domain::site::Sites;
use kehai::domain::time::format_time;
use kehai::input::field::Field;
use kehai::input::files::{self, FileOptions, Summary};
use tempfile::TempDir;

use crate::support::assert_says;

/// An event as `field=value` words, which reads well in an assertion.
fn show(event: &RawEvent<'_>) -> String {
    let time = event.time.map(format_time);
    let word = |field: Field| {
        let text = if field == Field::Timestamp { time.as_deref() } else { field.text(event) };
        Some(format!("{}={}", field.name(), text?))
    };
    Field::ALL.into_iter().filter_map(word).collect::<Vec<_>>().join(" ")
}

fn options(flags: &str) -> FileOptions {
    #[derive(Parser)]
    struct Flags {
        #[command(flatten)]
        options: FileOptions,
    }
    Flags::parse_from(std::iter::once("kehai").chain(flags.split_whitespace())).options
}

/// Saves the bytes as `log`, a name that gives no format away.
fn saved(bytes: impl AsRef<[u8]>) -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("log");
    std::fs::write(&path, bytes).unwrap();
    (folder, path)
}

/// The valid events of a file, or the message that a command would fail with.
fn read(bytes: impl AsRef<[u8]>, flags: &str) -> Result<(Vec<String>, Summary), String> {
    let (_folder, path) = saved(bytes);
    let (sites, mut events) = (Sites::default(), Vec::new());
    let each = |event: &RawEvent<'_>| {
        admit(event, &sites, Arrival::default()).map(|_| events.push(show(event)))
    };
    let summary = files::read(&[path], &options(flags), |_| {}, each);
    summary.map(|summary| (events, summary)).map_err(|error| error.to_string())
}

#[track_caller]
fn events(bytes: impl AsRef<[u8]>, flags: &str) -> Vec<String> {
    read(bytes, flags).unwrap().0
}

#[track_caller]
fn assert_refused(bytes: impl AsRef<[u8]>, flags: &str, parts: &[&str]) {
    assert_says(&read(bytes, flags).unwrap_err(), parts);
}
