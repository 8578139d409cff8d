//! The service's periodic work, each job on a thread of its own.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use super::Service;
use crate::threads::{self, Priority};

/// Dropping it stops the jobs. It does not wait for one that is running: each is safe to cut off.
pub struct Background {
    service: Arc<Service>,
    stops: Vec<Sender<()>>,
}

impl Background {
    pub fn start(service: Arc<Service>) -> io::Result<Self> {
        let reload_every = service.catalog().config.models.reload_every.duration();
        let mut background = Self { service, stops: Vec::new() };
        background.every("reload", Priority::Normal, reload_every, |service| {
            drop(service.reload_models())
        })?;
        let mut is_first = true;
        // Not lower, because scores wait for the stripe that it is editing.
        background.every("sweep", Priority::Normal, Duration::from_secs(1), move |service| {
            // Finding it takes a scan, which a restart should not wait for.
            if std::mem::take(&mut is_first) {
                service.metrics.saw_event(service.store.newest_event().unwrap_or(0));
            }
            service.sweep_if_due();
        })?;
        for (name, priority, pause, job) in
            background.service.cluster().map(|it| it.jobs()).unwrap_or_default()
        {
            background.every(name, priority, pause, job)?;
        }
        background.every("audit", Priority::Bulk, Duration::from_secs(5), Service::audit_if_due)?;
        background.every(
            "retrain",
            Priority::Bulk,
            Duration::from_secs(1),
            Service::retrain_if_due,
        )?;
        Ok(background)
    }

    fn every(
        &mut self,
        name: &str,
        priority: Priority,
        pause: Duration,
        mut job: impl FnMut(&Service) + Send + 'static,
    ) -> io::Result<()> {
        let (service, (stop, stopped)) = (self.service.clone(), mpsc::channel());
        threads::spawn(name, priority, move || {
            while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                job(&service);
            }
        })?;
        self.stops.push(stop);
        Ok(())
    }
}
