//! The few file operations that storage needs, behind traits so that tests can make them fail.

use std::fs::{self, DirBuilder, OpenOptions, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::Error;

/// One folder of files.
pub trait Disk: Send + Sync {
    /// The folder's path, for messages.
    fn dir(&self) -> &Path;
    fn list(&self) -> io::Result<Vec<String>>;
    fn open(&self, name: &str, access: Access) -> io::Result<Box<dyn File>>;
    /// Renames in one step, replacing any file called `to`.
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;
    /// Removes a name. A file that is open stays readable.
    fn remove(&self, name: &str) -> io::Result<()>;
    /// Makes the folder's names durable.
    fn sync(&self) -> io::Result<()>;

    fn path(&self, name: &str) -> PathBuf {
        self.dir().join(name)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// Write to a file that starts out empty.
    Create,
}

pub trait File: Send {
    fn size(&self) -> io::Result<u64>;
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize>;
    /// Writes all of `bytes`. After an error, any part of them may have been written.
    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()>;
    fn truncate(&self, size: u64) -> io::Result<()>;
    /// Makes the contents durable. After an error, what was written since the last sync may never
    /// reach the disk, even though it reads back and later syncs succeed.
    fn sync(&self) -> io::Result<()>;
    /// Hints that the synced contents will not be read soon.
    fn uncache(&self) {}
}

/// A folder of the real file system.
pub struct Folder {
    dir: PathBuf,
}

impl Folder {
    /// Refers to a folder without touching it.
    pub fn at(dir: &Path) -> Self {
        Self { dir: dir.to_owned() }
    }

    /// Creates the folder if it is absent, private to its owner, and keeps other servers out of it
    /// until the lock is dropped.
    pub fn claim(&self) -> Result<Lock, Error> {
        self.create().map_err(Error::io("create the data folder", self.dir.clone()))?;
        let path = self.path("lock");
        let file = options(Access::Create).open(&path).map_err(Error::io("open", path.clone()))?;
        match file.try_lock() {
            Ok(()) => Ok(Lock(file)),
            Err(TryLockError::WouldBlock) => Err(Error::Locked { dir: self.dir.clone() }),
            Err(TryLockError::Error(cause)) => Err(Error::io("lock", path)(cause)),
        }
    }

    fn create(&self) -> io::Result<()> {
        let dir = std::path::absolute(&self.dir)?;
        let absent = dir.ancestors().take_while(|folder| !folder.exists()).count();
        DirBuilder::new().recursive(true).mode(0o700).create(&dir)?;
        // A new folder's name is durable only once its parent is synced.
        dir.ancestors().skip(1).take(absent).try_for_each(|parent| Self::at(parent).sync())
    }
}

/// The sole right to write to a folder. The kernel releases it when the process dies.
pub struct Lock(fs::File);

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child that is being spawned shares the descriptor.
        let _ = self.0.unlock();
    }
}

fn options(access: Access) -> OpenOptions {
    let create = access == Access::Create;
    let mut options = OpenOptions::new();
    options.read(true).write(access != Access::Read).create(create).truncate(create).mode(0o600);
    options
}

impl Disk for Folder {
    fn dir(&self) -> &Path {
        &self.dir
    }

    fn list(&self) -> io::Result<Vec<String>> {
        fs::read_dir(&self.dir)?
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect()
    }

    fn open(&self, name: &str, access: Access) -> io::Result<Box<dyn File>> {
        Ok(Box::new(options(access).open(self.path(name))?))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        fs::rename(self.path(from), self.path(to))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.path(name))
    }

    fn sync(&self) -> io::Result<()> {
        fs::File::open(&self.dir)?.sync_all()
    }
}

impl File for fs::File {
    fn size(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        FileExt::read_at(self, buffer, offset)
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        self.write_all_at(bytes, offset)
    }

    fn truncate(&self, size: u64) -> io::Result<()> {
        self.set_len(size)
    }

    fn sync(&self) -> io::Result<()> {
        self.sync_data()
    }

    #[cfg(target_os = "linux")]
    fn uncache(&self) {
        let _ = rustix::fs::fadvise(self, 0, None, rustix::fs::Advice::DontNeed);
    }
}
