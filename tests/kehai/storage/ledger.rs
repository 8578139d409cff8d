//! A minimal state, and the helpers that the journal's tests share.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io, thread};

use kehai::storage::{CommitError, Damage, Error, Journal, Options, State};
use parking_lot::Mutex;
use tempfile::TempDir;

/// Distinct texts in the order of their first arrival. The record `-text` erases `text`.
#[derive(Default)]
pub struct Ledger {
    texts: Mutex<Vec<String>>,
    /// A test holds these to stop `apply` or `save` in its tracks.
    pub apply_gate: Mutex<()>,
    pub save_gate: Mutex<()>,
}

impl Ledger {
    pub fn texts(&self) -> Vec<String> {
        self.texts.lock().clone()
    }

    fn take(&self, bytes: &[u8]) -> Result<usize, Damage> {
        let text = str::from_utf8(bytes).map_err(|_| Damage::new("it is not text"))?;
        assert_ne!(text, "panic", "the test asked for a panic");
        let mut texts = self.texts.lock();
        match text.strip_prefix('-') {
            Some(erased) => texts.retain(|held| held != erased),
            None if texts.iter().any(|held| held == text) => {}
            None => texts.push(text.to_owned()),
        }
        Ok(texts.len())
    }
}

impl State for Ledger {
    /// How many texts are held.
    type Outcome = usize;

    fn apply(&self, record: &[u8]) -> Result<usize, Damage> {
        drop(self.apply_gate.lock());
        self.take(record)
    }

    fn save(&self, chunk: &mut dyn FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        let texts = self.texts();
        drop(self.save_gate.lock());
        texts.iter().try_for_each(|text| chunk(text.as_bytes()))
    }

    fn load(&self, chunk: &[u8]) -> Result<(), Damage> {
        self.take(chunk).map(drop)
    }
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(future)
}

pub fn commit(journal: &Journal<Ledger>, text: &str) -> Result<usize, CommitError> {
    block_on(journal.commit(text.into()))
}

/// Waits for a background thread, without assuming how long it needs.
pub fn wait_until(done: impl Fn() -> bool) {
    for _ in 0..100_000_000 {
        if done() {
            return;
        }
        thread::yield_now();
    }
    panic!("the condition never came true");
}

pub fn open(dir: &Path) -> Result<(Journal<Ledger>, Arc<Ledger>), Error> {
    let ledger = Arc::new(Ledger::default());
    Ok((Journal::open(dir, ledger.clone(), Options::default())?, ledger))
}

pub fn read(dir: &Path) -> Result<Vec<String>, Error> {
    let ledger = Ledger::default();
    kehai::storage::read(dir, &ledger).map(|()| ledger.texts())
}

/// The folder of a server that died after these commits. The text `snapshot` takes one instead.
pub fn folder_after(steps: &[&str]) -> TempDir {
    let dir = TempDir::new().unwrap();
    let (journal, _) = open(dir.path()).unwrap();
    for &step in steps {
        match step {
            "snapshot" => journal.snapshot().unwrap(),
            text => drop(commit(&journal, text).unwrap()),
        }
    }
    dir
}

pub fn log_file(dir: &Path, first: u64) -> PathBuf {
    dir.join(format!("log-{first:020}"))
}

pub fn snapshot_file(dir: &Path, number: u64) -> PathBuf {
    dir.join(format!("snapshot-{number:020}"))
}

pub fn edit(file: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(file).unwrap();
    change(&mut bytes);
    fs::write(file, bytes).unwrap();
}

pub fn contents(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

pub fn holds(bytes: &[u8], text: &str) -> bool {
    memchr::memmem::find(bytes, text.as_bytes()).is_some()
}

/// Where the frame of record `index` starts, in a segment of three-byte records committed singly.
pub fn frame_start(index: usize) -> usize {
    16 + SEAL + index * (FRAME + SEAL)
}

pub const SEAL: usize = 16;
/// A frame's header, a record's length, and three bytes.
pub const FRAME: usize = 12 + 4 + 3;
