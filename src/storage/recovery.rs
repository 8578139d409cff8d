//! Rebuilding the state from a data folder: the newest snapshot, then the log after it.
//! Nothing here writes, so a folder that is refused stays as it was found.

use std::io::ErrorKind;
use std::path::Path;

use super::disk::{Disk, Folder};
use super::files::{self, Kind};
use super::frame::{FILE_HEADER_BYTES, Reader};
use super::kafka::is_kafka;
use super::log::{self, Tail};
use super::snapshot::Snapshot;
use super::{Damage, Error, State};

/// Each further try needs the server to finish another snapshot between a listing and an open.
const OPEN_TRIES: usize = 100;

/// Reads a data folder into `state`, also while a server runs on it. The result holds at least
/// everything that was acknowledged before the call.
pub fn read(dir: &Path, state: &impl State) -> Result<(), Error> {
    read_from(&Folder::at(dir), state)
}

/// [`read`] from any [`Disk`].
pub fn read_from(disk: &dyn Disk, state: &impl State) -> Result<(), Error> {
    let not_data = |why| Error::NotDataFolder { dir: disk.dir().to_owned(), why };
    match disk.list().map_err(|cause| cause.kind()) {
        Err(ErrorKind::NotFound) => Err(not_data("it does not exist")),
        Err(ErrorKind::NotADirectory) => Err(not_data("it is a file")),
        _ => match Files::open_despite_pruning(disk)? {
            Files { snapshot: Some(snapshot), .. } if is_kafka(snapshot.position()) => {
                tracing::warn!(
                    "reading a cluster node's folder: its shard, as of its last snapshot"
                );
                snapshot.load(state)
            }
            files => restore(disk, files, state)?
                .map(drop)
                .ok_or_else(|| not_data("it holds no log or snapshot")),
        },
    }
}

/// What recovery found.
#[derive(Debug, Default)]
pub struct Recovered {
    /// The snapshot's number, which is that of the first record replayed.
    pub start: u64,
    pub snapshot_bytes: u64,
    pub log_bytes: u64,
    pub tail: Tail,
}

/// Returns `None` for a folder that has never held data.
pub fn recover(disk: &dyn Disk, state: &impl State) -> Result<Option<Recovered>, Error> {
    restore(disk, Files::open_despite_pruning(disk)?, state)
}

fn restore(disk: &dyn Disk, files: Files, state: &impl State) -> Result<Option<Recovered>, Error> {
    let Files { snapshot, segments } = files;
    if snapshot.is_none() && segments.is_empty() {
        return Ok(None);
    }
    let start = snapshot.as_ref().map_or(0, Snapshot::number);
    let mut recovered = Recovered { start, ..Recovered::default() };
    if let Some(snapshot) = &snapshot {
        check_position(disk, snapshot)?;
        recovered.snapshot_bytes = snapshot.size();
    }
    if segments.first().map(Reader::number) != Some(start) {
        return Err(gap(disk, start));
    }
    snapshot.map_or(Ok(()), |snapshot| snapshot.load(state))?;

    let mut segments = segments.into_iter().peekable();
    while let Some(mut segment) = segments.next() {
        recovered.tail = log::replay(&mut segment, state)?;
        recovered.log_bytes += recovered.tail.end.saturating_sub(FILE_HEADER_BYTES as u64);
        if let Some(following) = segments.peek() {
            check_join(disk, &segment, &recovered.tail, following.number())?;
        }
    }
    Ok(Some(recovered))
}

fn check_position(disk: &dyn Disk, snapshot: &Snapshot) -> Result<(), Error> {
    let (found, expected) = (snapshot.position(), log::position(snapshot.number()));
    let file = disk.path(&Kind::Snapshot.name(snapshot.number()));
    if found.log != expected.log {
        return Err(Error::OtherLog { file, found: found.log.clone(), expected: expected.log });
    }
    if *found != expected {
        let damage = Damage::new("its position does not match its name");
        return Err(Error::DamagedSnapshot { file, offset: FILE_HEADER_BYTES as u64, damage });
    }
    Ok(())
}

/// A segment is complete before the next one starts, so it must lead exactly up to it.
fn check_join(disk: &dyn Disk, segment: &Reader, tail: &Tail, following: u64) -> Result<(), Error> {
    if tail.next == following {
        return Ok(());
    }
    if tail.next < following && tail.next > tail.first && tail.torn_bytes == 0 {
        return Err(gap(disk, tail.next));
    }
    let damage = Damage::new(format!(
        "it stops before record {}, but the next log file starts at record {following}",
        tail.next
    ));
    Err(segment.damaged(segment.size() - tail.torn_bytes, damage))
}

fn gap(disk: &dyn Disk, first: u64) -> Error {
    Error::Gap { file: disk.path(&Kind::Log.name(first)), first }
}

/// Everything that recovery will read, opened at once so that pruning cannot take it away.
struct Files {
    snapshot: Option<Snapshot>,
    segments: Vec<Reader>,
}

impl Files {
    fn open_despite_pruning(disk: &dyn Disk) -> Result<Self, Error> {
        for _ in 1..OPEN_TRIES {
            match Self::open(disk) {
                Err(Error::Io { cause, .. }) if cause.kind() == ErrorKind::NotFound => {}
                result => return result,
            }
        }
        Self::open(disk)
    }

    fn open(disk: &dyn Disk) -> Result<Self, Error> {
        let names = files::list(disk)?;
        let snapshot = Snapshot::newest_among(disk, &names)?;
        let start = snapshot.as_ref().map_or(0, Snapshot::number);
        let segments = Kind::Log
            .numbers(&names)
            .into_iter()
            .filter(|&first| first >= start)
            .map(|first| Reader::open(disk, Kind::Log, first))
            .collect::<Result<_, _>>()?;
        Ok(Self { snapshot, segments })
    }
}
