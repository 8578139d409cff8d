//! The service's periodic work, each job on a thread of its own.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;
use std::{io, thread};

use super::Service;

/// Dropping it stops the jobs. It does not wait for one that is running: each is safe to cut off.
pub struct Background {
    service: Arc<Service>,
    stops: Vec<Sender<()>>,
}

impl Background {
    pub fn start(service: Arc<Service>) -> io::Result<Self> {
        let reload_every = service.catalog().config.models.reload_every.duration();
        let mut background = Self { service, stops: Vec::new() };
        background.every("reload", reload_every, |service| drop(service.reload_models()))?;
        let mut is_first = true;
        background.every("sweep", Duration::from_secs(1), move |service| {
            // Finding it takes a scan, which a restart should not wait for.
            if std::mem::take(&mut is_first) {
                service.metrics.saw_event(service.store.newest_event().unwrap_or(0));
            }
            service.sweep_if_due();
        })?;
        for (name, pause, job) in
            background.service.cluster().map(|it| it.jobs()).unwrap_or_default()
        {
            background.every(name, pause, job)?;
        }
        background.every("audit", Duration::from_secs(5), Service::audit_if_due)?;
        background.every("retrain", Duration::from_secs(1), Service::retrain_if_due)?;
        Ok(background)
    }

    fn every(
        &mut self,
        name: &str,
        pause: Duration,
        mut job: impl FnMut(&Service) + Send + 'static,
    ) -> io::Result<()> {
        let (service, (stop, stopped)) = (self.service.clone(), mpsc::channel());
        thread::Builder::new().name(format!("kehai-{name}")).spawn(move || {
            while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                job(&service);
            }
        })?;
        self.stops.push(stop);
        Ok(())
    }
}
