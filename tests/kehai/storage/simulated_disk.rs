//! A folder in memory that fails as real disks do: short writes, syncs that fail and drop their
//! pages, and power cuts that keep an arbitrary part of whatever was not synced.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;
use std::sync::Arc;

use kehai::storage::disk::{Access, Disk, File};
use parking_lot::Mutex;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Far smaller than a real sector, so that even short records tear.
const SECTOR: usize = 8;

#[derive(Clone)]
pub struct SimulatedDisk(Arc<Mutex<Machine>>);

struct Machine {
    rng: ChaCha8Rng,
    failure_rate: f64,
    /// How many more changes the process lives to make.
    lifetime: u64,
    inodes: Vec<Inode>,
    names: BTreeMap<String, usize>,
    durable_names: BTreeMap<String, usize>,
    unsynced_names: Vec<NameChange>,
}

#[derive(Default)]
struct Inode {
    cached: Vec<u8>,
    durable: Vec<u8>,
    dirty_sectors: BTreeSet<usize>,
}

/// Atomic: a rename both removes and adds.
struct NameChange {
    removed: Option<String>,
    added: Option<(String, usize)>,
}

impl NameChange {
    fn apply(&self, names: &mut BTreeMap<String, usize>) {
        self.removed.iter().for_each(|name| _ = names.remove(name));
        names.extend(self.added.clone());
    }
}

impl Inode {
    /// Writes back the dirty sectors that `chosen` picks, and forgets that the others are dirty.
    fn write_back(&mut self, size: usize, mut chosen: impl FnMut() -> bool) {
        self.durable.resize(size, 0);
        for sector in std::mem::take(&mut self.dirty_sectors) {
            let end = ((sector + 1) * SECTOR).min(size).min(self.cached.len());
            let range = (sector * SECTOR).min(end)..end;
            if chosen() {
                self.durable[range.clone()].copy_from_slice(&self.cached[range]);
            }
        }
    }

    fn write_back_some(&mut self, rng: &mut ChaCha8Rng) {
        let (old, new) = (self.durable.len(), self.cached.len());
        let size = [old, new, rng.random_range(old.min(new)..=old.max(new))];
        let share = [0.0, 0.5, 0.9, 1.0][rng.random_range(0..4)];
        self.write_back(size[rng.random_range(0..3)], || rng.random_bool(share));
    }
}

impl Machine {
    /// Decides the fate of one change.
    fn attempt(&mut self) -> io::Result<()> {
        self.lifetime = self.lifetime.saturating_sub(1);
        if self.lifetime == 0 || self.rng.random_bool(self.failure_rate) {
            return Err(io::ErrorKind::StorageFull.into());
        }
        Ok(())
    }

    fn inode(&self, name: &str) -> io::Result<usize> {
        self.names.get(name).copied().ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    fn change_name(&mut self, removed: Option<&str>, added: Option<(&str, usize)>) {
        let added = added.map(|(name, inode)| (name.to_owned(), inode));
        let change = NameChange { removed: removed.map(str::to_owned), added };
        change.apply(&mut self.names);
        self.unsynced_names.push(change);
    }
}

impl SimulatedDisk {
    pub fn new(seed: u64) -> Self {
        Self(Arc::new(Mutex::new(Machine {
            rng: ChaCha8Rng::seed_from_u64(seed),
            failure_rate: 0.0,
            lifetime: u64::MAX,
            inodes: Vec::new(),
            names: BTreeMap::new(),
            durable_names: BTreeMap::new(),
            unsynced_names: Vec::new(),
        })))
    }

    /// From now on each change fails at `failure_rate`, and none succeeds after `lifetime` changes.
    pub fn misbehave(&self, failure_rate: f64, lifetime: u64) {
        let mut machine = self.0.lock();
        (machine.failure_rate, machine.lifetime) = (failure_rate, lifetime);
    }

    pub fn behave(&self) {
        self.misbehave(0.0, u64::MAX);
    }

    pub fn cut_power(&self) {
        let machine = &mut *self.0.lock();
        for inode in &mut machine.inodes {
            inode.write_back_some(&mut machine.rng);
            inode.cached = inode.durable.clone();
        }
        for change in machine.unsynced_names.drain(..) {
            if machine.rng.random() {
                change.apply(&mut machine.durable_names);
            }
        }
        machine.names = machine.durable_names.clone();
    }
}

impl Disk for SimulatedDisk {
    fn dir(&self) -> &Path {
        Path::new("simulated")
    }

    fn list(&self) -> io::Result<Vec<String>> {
        Ok(self.0.lock().names.keys().cloned().collect())
    }

    fn open(&self, name: &str, access: Access) -> io::Result<Box<dyn File>> {
        let mut machine = self.0.lock();
        if access == Access::Create {
            machine.attempt()?;
            let inode = machine.inodes.len();
            machine.inodes.push(Inode::default());
            machine.change_name(None, Some((name, inode)));
        }
        Ok(Box::new(SimulatedFile { machine: self.0.clone(), inode: machine.inode(name)? }))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        let mut machine = self.0.lock();
        machine.attempt()?;
        let inode = machine.inode(from)?;
        machine.change_name(Some(from), Some((to, inode)));
        Ok(())
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        let mut machine = self.0.lock();
        machine.attempt()?;
        machine.change_name(Some(name), None);
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        let mut machine = self.0.lock();
        machine.attempt()?;
        machine.durable_names = machine.names.clone();
        machine.unsynced_names.clear();
        Ok(())
    }
}

struct SimulatedFile {
    machine: Arc<Mutex<Machine>>,
    inode: usize,
}

impl File for SimulatedFile {
    fn size(&self) -> io::Result<u64> {
        Ok(self.machine.lock().inodes[self.inode].cached.len() as u64)
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let machine = self.machine.lock();
        let mut rest = machine.inodes[self.inode].cached.get(offset as usize..).unwrap_or_default();
        io::Read::read(&mut rest, buffer)
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let machine = &mut *self.machine.lock();
        let alive = machine.lifetime > 0;
        let result = machine.attempt();
        let written = match result {
            Ok(()) => bytes.len(),
            Err(_) if alive => machine.rng.random_range(0..=bytes.len()),
            Err(_) => 0,
        };
        if written > 0 {
            let (start, end) = (offset as usize, offset as usize + written);
            let inode = &mut machine.inodes[self.inode];
            inode.cached.resize(inode.cached.len().max(end), 0);
            inode.cached[start..end].copy_from_slice(&bytes[..written]);
            inode.dirty_sectors.extend(start / SECTOR..end.div_ceil(SECTOR));
        }
        result
    }

    fn truncate(&self, size: u64) -> io::Result<()> {
        let mut machine = self.machine.lock();
        machine.attempt()?;
        machine.inodes[self.inode].cached.resize(size as usize, 0);
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        let machine = &mut *self.machine.lock();
        let result = machine.attempt();
        let inode = &mut machine.inodes[self.inode];
        match result {
            Ok(()) => inode.write_back(inode.cached.len(), || true),
            Err(_) if machine.lifetime > 0 => inode.write_back_some(&mut machine.rng),
            Err(_) => {}
        }
        result
    }
}
