//! How far this node has read, and whether it may answer from its own store.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use parking_lot::Mutex;
use tokio::sync::watch;

use crate::storage::kafka::KafkaError;

/// The next offset of each partition.
#[derive(Clone, PartialEq)]
pub struct Offsets {
    /// Everything below is in the store.
    pub applied: Vec<u64>,
    /// Every erasure below is. It runs ahead of `applied` only while memory is full.
    pub read: Vec<u64>,
}

pub struct Progress {
    offsets: watch::Sender<Offsets>,
    /// Where the partitions ended at the last check that succeeded.
    ends: Mutex<Option<Vec<u64>>>,
    /// Why the last check failed.
    problem: Mutex<Option<String>>,
    /// Why the follower is stuck, though the topic passes its checks.
    obstacle: Mutex<Option<String>>,
    /// Stays until a restart: a topic that was replaced grows back past the old offsets.
    gap: OnceLock<String>,
    is_ready: AtomicBool,
    is_write_failing: AtomicBool,
}

impl Progress {
    pub fn new(offsets: Vec<u64>) -> Self {
        Self {
            offsets: watch::Sender::new(Offsets { applied: offsets.clone(), read: offsets }),
            ends: Mutex::new(None),
            problem: Mutex::new(None),
            obstacle: Mutex::new(None),
            gap: OnceLock::new(),
            is_ready: AtomicBool::new(false),
            is_write_failing: AtomicBool::new(false),
        }
    }

    pub fn offsets(&self) -> Offsets {
        self.offsets.borrow().clone()
    }

    /// A node that has once caught up stays ready, also while Kafka is down.
    pub fn advance(&self, offsets: Offsets) {
        let ends = self.ends.lock().clone();
        let has_caught_up = ends.is_some_and(|ends| behind(&offsets.applied, &ends) == 0);
        self.offsets.send_replace(offsets);
        if has_caught_up && !self.has_gap() && !self.is_ready.swap(true, Release) {
            tracing::info!("caught up with the topic, and ready");
        }
    }

    pub async fn reach(&self, ends: &[u64]) {
        let mut offsets = self.offsets.subscribe();
        // The sender lives as long as `self`.
        drop(offsets.wait_for(|offsets| behind(&offsets.read, ends) == 0).await);
    }

    pub fn note_check(&self, ends: &Result<Vec<u64>, KafkaError>) {
        let problem = ends.as_ref().err().map(ToString::to_string);
        let before = std::mem::replace(&mut *self.problem.lock(), problem);
        match ends {
            Ok(ends) => *self.ends.lock() = Some(ends.clone()),
            Err(cause) if before.is_none() => tracing::error!(%cause, "the topic cannot be used"),
            Err(_) => {}
        }
        if ends.is_ok() && before.is_some() {
            tracing::info!("the topic can be used again");
        }
    }

    /// Logs an obstacle once, however often the follower runs into it.
    pub fn note_obstacle(&self, cause: Option<&KafkaError>) {
        let (mut known, cause) = (self.obstacle.lock(), cause.map(ToString::to_string));
        if let Some(cause) = cause.as_ref().filter(|_| *known != cause && self.is_up()) {
            tracing::error!(cause, "the topic cannot be followed; trying again every second");
        }
        *known = cause;
    }

    pub fn note_gap(&self, gap: &KafkaError) {
        tracing::error!(cause = %gap, "the topic has a gap; this node is not ready");
        self.gap.get_or_init(|| gap.to_string());
        self.is_ready.store(false, Release);
    }

    pub fn note_write(&self, has_failed: bool) {
        self.is_write_failing.store(has_failed, Relaxed);
    }

    pub fn is_ready(&self) -> bool {
        self.is_ready.load(Acquire)
    }

    pub fn has_gap(&self) -> bool {
        self.gap.get().is_some()
    }

    pub fn is_up(&self) -> bool {
        self.ends.lock().is_some() && self.problem.lock().is_none()
    }

    pub fn is_write_failing(&self) -> bool {
        self.is_write_failing.load(Relaxed)
    }

    pub fn lag(&self) -> u64 {
        let applied = self.offsets().applied;
        self.ends.lock().as_ref().map_or(0, |ends| behind(&applied, ends))
    }

    /// Until the topic has passed a check, a write could go to the wrong partition.
    pub fn writability(&self) -> Result<(), String> {
        if self.ends.lock().is_some() {
            return Ok(());
        }
        Err(self.problem.lock().clone().unwrap_or_else(|| "Kafka has not answered yet".into()))
    }

    pub fn readiness(&self) -> Result<(), String> {
        if self.is_ready() {
            return Ok(());
        }
        self.writability()?;
        let problem = self.gap.get().cloned().or_else(|| self.problem.lock().clone());
        let problem = problem.or_else(|| self.obstacle.lock().clone());
        let Offsets { read, applied } = self.offsets();
        let state = if read == applied { "catching up" } else { "stopped at max_memory" };
        Err(problem.unwrap_or_else(|| format!("{state}, {} messages behind", self.lag())))
    }
}

fn behind(offsets: &[u64], ends: &[u64]) -> u64 {
    offsets.iter().zip(ends).map(|(offset, end)| end.saturating_sub(*offset)).sum()
}
