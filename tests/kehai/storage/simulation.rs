//! Seeded lives of a journal on a disk that fails, each ended by a kill or a power cut.

use std::collections::BTreeSet;
use std::sync::Arc;

use kehai::storage::disk::Disk;
use kehai::storage::{self, CommitError, Error, Journal, Options};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::ledger::{Ledger, commit, wait_until};
use super::simulated_disk::SimulatedDisk;

const LIVES: usize = 8;

fn open(disk: &SimulatedDisk) -> Result<(Journal<Ledger>, Arc<Ledger>), Error> {
    let ledger = Arc::new(Ledger::default());
    let journal = Journal::open_on(Arc::new(disk.clone()), ledger.clone(), Options::default())?;
    // Lets the snapshot of a replayed log finish, so that a seed always takes the same course.
    wait_until(|| {
        let stats = journal.stats();
        stats.log_bytes == 0 || stats.failed_snapshots > 0
    });
    Ok((journal, ledger))
}

struct Simulation {
    seed: u64,
    rng: ChaCha8Rng,
    disk: SimulatedDisk,
    sent: Vec<String>,
    acknowledged: BTreeSet<String>,
    torn_tails: usize,
}

impl Simulation {
    fn live(&mut self) {
        let failure_rate = [0.0, 0.05, 0.3][self.rng.random_range(0..3)];
        self.disk.misbehave(failure_rate, self.rng.random_range(1..80));
        let (journal, ledger) = match open(&self.disk) {
            Ok(opened) => opened,
            Err(Error::Io { .. }) => return,
            Err(error) => panic!("seed {}: {error}", self.seed),
        };
        self.torn_tails += usize::from(journal.stats().torn_bytes > 0);
        self.check(&ledger.texts());
        for _ in 0..self.rng.random_range(0..12) {
            match self.rng.random_range(0..8) {
                0 => drop(journal.snapshot()),
                _ => self.send(&journal, &ledger),
            }
        }
        if self.rng.random_bool(0.2) {
            let _ = journal.close();
        }
    }

    fn send(&mut self, journal: &Journal<Ledger>, ledger: &Ledger) {
        let text = format!("{:04}{}", self.sent.len(), "x".repeat(self.rng.random_range(0..40)));
        let acknowledged = commit(journal, &text).is_ok();
        assert_eq!(ledger.texts().contains(&text), acknowledged, "seed {}", self.seed);
        self.acknowledged.extend(acknowledged.then(|| text.clone()));
        self.sent.push(text);
    }

    fn check(&self, held: &[String]) {
        let seed = self.seed;
        assert!(held.is_sorted(), "seed {seed}: out of order");
        assert!(held.iter().all(|text| self.sent.contains(text)), "seed {seed}: invented");
        assert!(self.acknowledged.iter().all(|text| held.contains(text)), "seed {seed}: lost");
    }
}

#[test]
fn nothing_acknowledged_is_lost_and_no_crash_looks_like_damage() {
    let seeds = std::env::var("CRASH_SEEDS").map_or(1000, |seeds| seeds.parse().unwrap());
    let (mut acknowledged, mut refused, mut torn_tails) = (0, 0, 0);
    for seed in 0..seeds {
        let mut simulation = Simulation {
            seed,
            rng: ChaCha8Rng::seed_from_u64(!seed),
            disk: SimulatedDisk::new(seed),
            sent: Vec::new(),
            acknowledged: BTreeSet::new(),
            torn_tails: 0,
        };
        for _ in 0..LIVES {
            simulation.live();
            if simulation.rng.random_bool(0.6) {
                simulation.disk.cut_power();
            }
        }
        simulation.disk.behave();
        let (journal, ledger) = open(&simulation.disk).unwrap_or_else(|e| panic!("{seed}: {e}"));
        simulation.check(&ledger.texts());
        journal.close().unwrap();
        assert!(simulation.disk.list().unwrap().len() <= 2, "seed {seed}: files were left behind");
        acknowledged += simulation.acknowledged.len();
        refused += simulation.sent.len() - simulation.acknowledged.len();
        torn_tails += simulation.torn_tails;
    }
    println!("{acknowledged} acknowledged, {refused} refused, {torn_tails} torn tails");
    assert!(acknowledged > 0 && refused > 0 && torn_tails > 0);
}

#[test]
fn commits_fail_while_the_disk_does_and_resume_by_themselves() {
    let disk = SimulatedDisk::new(1);
    let (journal, ledger) = open(&disk).unwrap();
    commit(&journal, "before").unwrap();

    disk.misbehave(1.0, u64::MAX);
    assert!(matches!(commit(&journal, "during"), Err(CommitError::Disk(_))));
    assert!(journal.snapshot().is_err());
    let stats = journal.stats();
    assert!(stats.log_failing && stats.snapshot_failing);
    assert_eq!((stats.failed_records, stats.failed_snapshots), (1, 1));

    disk.behave();
    commit(&journal, "after").unwrap();
    assert!(!journal.stats().log_failing);
    assert_eq!(ledger.texts(), ["before", "after"]);
    disk.cut_power();
    let restored = Ledger::default();
    storage::read_from(&disk, &restored).unwrap();
    assert_eq!(restored.texts(), ["before", "after"]);
}

#[test]
fn a_full_disk_does_not_stop_the_start() {
    let disk = SimulatedDisk::new(2);
    commit(&open(&disk).unwrap().0, "held").unwrap();
    disk.misbehave(1.0, u64::MAX);
    let (journal, ledger) = open(&disk).unwrap();
    assert_eq!(ledger.texts(), ["held"]);
    assert!(journal.stats().log_failing);
}
