//! The running service, with no HTTP types.

pub mod access;
mod audit;
pub mod background;
pub mod catalog;
pub mod census;
pub mod clock;
pub mod cluster;
mod gauges;
pub mod import;
pub mod ingest;
pub mod journal;
pub mod metrics;
mod pace;
pub mod profile;
mod registry;
mod reload;
pub mod retrain;
pub mod scoring;
pub mod store;
mod sweeping;
pub mod workers;

use std::sync::Arc;

use arc_swap::{ArcSwap, Guard};
use parking_lot::Mutex;

use self::audit::Audit;
use self::catalog::Catalog;
use self::clock::Clock;
use self::journal::Journal;
use self::metrics::Metrics;
use self::pace::LastRun;
pub use self::reload::ReloadError;
use self::retrain::Retraining;
use self::store::Store;
use self::sweeping::LastSweep;
use crate::config::{Config, ConfigError};
use crate::domain::pattern::BadPattern;
use crate::storage;
use crate::storage::kafka::KafkaError;
use crate::storage::models::{ModelDir, Watcher};

pub struct Service {
    pub store: Arc<Store>,
    pub journal: Journal,
    pub models: ModelDir,
    pub retraining: Retraining,
    pub metrics: Metrics,
    pub audit: Audit,
    pub clock: Clock,
    pub max_memory: usize,
    catalog: ArcSwap<Catalog>,
    /// Held while the catalog is rebuilt, so that two reloads cannot undo each other.
    watcher: Mutex<Watcher>,
    last_sweep: Mutex<LastSweep>,
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(transparent)]
    Storage(#[from] storage::Error),
    #[error(transparent)]
    Kafka(#[from] KafkaError),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Pattern(#[from] BadPattern),
    #[error("cannot tell how much memory this machine has ({0}); set store.max_memory")]
    UnknownMemory(sysinfo::Error),
}

impl Service {
    /// Restores the data folder and loads the models. Background work is started apart.
    pub fn open(config: Config, clock: Clock) -> Result<Self, OpenError> {
        config.check_exposure()?;
        let (store, metrics) = (Arc::new(Store::default()), Metrics::new());
        let journal = Journal::open(&config, store.clone(), &metrics)?;
        let models = ModelDir::new(&config.models.dir);
        let max_memory =
            config.store.max_memory.map_or_else(default_max_memory, |size| Ok(size.as_u64()))?;
        let catalog = Catalog::new(Arc::new(config), &store, &[])?;
        let service = Self {
            last_sweep: Mutex::new(LastSweep::new(LastRun::at(clock.now()), &store)),
            watcher: Mutex::new(Watcher::new(models.clone())),
            catalog: ArcSwap::from_pointee(catalog),
            max_memory: max_memory as usize,
            audit: Audit::default(),
            store,
            journal,
            models,
            retraining: Retraining::default(),
            metrics,
            clock,
        };
        service.reload_models();
        Ok(service)
    }

    /// The configuration and models in force. Use [`Guard::into_inner`] to keep it across an await.
    pub fn catalog(&self) -> Guard<Arc<Catalog>> {
        self.catalog.load()
    }
}

fn default_max_memory() -> Result<u64, OpenError> {
    let mut system = sysinfo::System::new().map_err(OpenError::UnknownMemory)?;
    system.refresh_memory();
    let own = sysinfo::get_current_pid().ok().and_then(|pid| {
        system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&[pid]), false);
        system.process(pid)?.cgroup_limits()
    });
    let limits =
        [own, system.cgroup_limits()].into_iter().flatten().map(|limits| limits.total_memory);
    Ok(limits.fold(system.total_memory(), u64::min) / 100 * 60)
}
