//! The files of a data folder: their names, and how they come and go.

use std::io;

use super::Error;
use super::disk::{Access, Disk, File};

const UNFINISHED: &str = ".tmp";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Log,
    Snapshot,
}

impl Kind {
    fn prefix(self) -> &'static str {
        match self {
            Self::Log => "log-",
            Self::Snapshot => "snapshot-",
        }
    }

    /// Padded, so that names sort as their numbers do.
    pub fn name(self, number: u64) -> String {
        format!("{}{number:020}", self.prefix())
    }

    fn number(self, name: &str) -> Option<u64> {
        let number = name.strip_prefix(self.prefix())?.parse().ok()?;
        (self.name(number) == name).then_some(number)
    }

    /// The numbers of the files of this kind among `names`, in order.
    pub fn numbers(self, names: &[String]) -> Vec<u64> {
        let mut numbers: Vec<u64> = names.iter().filter_map(|name| self.number(name)).collect();
        numbers.sort_unstable();
        numbers
    }
}

pub fn list(disk: &dyn Disk) -> Result<Vec<String>, Error> {
    disk.list().map_err(Error::io("list", disk.dir().to_owned()))
}

/// Writes a file that appears whole or not at all. Its name is durable once the folder is synced.
pub fn publish(
    disk: &dyn Disk,
    name: &str,
    fill: impl FnOnce(&dyn File) -> io::Result<()>,
) -> io::Result<Box<dyn File>> {
    let unfinished = format!("{name}{UNFINISHED}");
    let file = disk.open(&unfinished, Access::Create)?;
    fill(&*file)
        .and_then(|()| file.sync())
        .and_then(|()| disk.rename(&unfinished, name))
        .inspect_err(|_| {
            // Gives the space back to a full disk. Should this fail too, `prune` gets the file.
            let _ = disk.remove(&unfinished);
        })?;
    Ok(file)
}

/// Removes what the snapshot numbered `keep` has replaced, and files that were never finished.
/// Nothing may be being published meanwhile.
pub fn prune(disk: &dyn Disk, keep: u64) -> Result<(), Error> {
    let sync = || disk.sync().map_err(Error::io("sync", disk.dir().to_owned()));
    // The snapshot's name must be durable before the only other copy of its data goes.
    sync()?;
    for name in list(disk)?.iter().filter(|name| is_obsolete(name, keep)) {
        disk.remove(name).map_err(Error::io("remove", disk.path(name)))?;
    }
    sync()
}

fn is_obsolete(name: &str, keep: u64) -> bool {
    let number = |name| Kind::Log.number(name).or(Kind::Snapshot.number(name));
    match name.strip_suffix(UNFINISHED) {
        Some(stem) => number(stem).is_some(),
        None => number(name).is_some_and(|number| number < keep),
    }
}
