//! `kehai serve`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::load_config;
use crate::config::Config;
use crate::http::{Front, server};
use crate::service::Service;
use crate::service::background::Background;
use crate::service::clock::Clock;

#[derive(clap::Args)]
pub struct Args {
    /// The address to listen on; port 0 takes a free one [default: 127.0.0.1:8080]
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
    /// The folder for the log and snapshots [default: data]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// The folder of models [default: models]
    #[arg(long, value_name = "DIR")]
    models: Option<PathBuf>,
}

pub fn run(args: Args, mut config: Config) -> anyhow::Result<()> {
    config.server.listen = args.listen.unwrap_or(config.server.listen);
    config.store.data_dir = args.data_dir.unwrap_or(config.store.data_dir);
    config.models.dir = args.models.unwrap_or(config.models.dir);
    let running = Running::start()?;
    running.serve(Arc::new(Service::open(config, Clock::System)?), async |_| Ok(()))
}

/// A runtime that already catches signals, so that one sent during a long restore is not fatal.
pub struct Running {
    stops: [Signal; 2],
    reloads: Signal,
    pub runtime: Runtime,
}

impl Running {
    pub fn start() -> anyhow::Result<Self> {
        // Every connection is a file, and the usual soft limit is 1,024.
        let most = getrlimit(Resource::Nofile).maximum;
        if let Err(cause) = setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most }) {
            tracing::debug!(%cause, "the limit on open files stays");
        }
        // On one core, work stealing is only a cost.
        let mut builder = match std::thread::available_parallelism()?.get() {
            1 => Builder::new_current_thread(),
            _ => Builder::new_multi_thread(),
        };
        let runtime = builder.thread_name("kehai-http").enable_all().build()?;
        let context = runtime.enter();
        let stops = [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?];
        let reloads = signal(SignalKind::hangup())?;
        // Past a file size limit, a write should fail like any other and not kill the process.
        drop(signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);
        drop(context);
        Ok(Self { stops, reloads, runtime })
    }

    /// Serves until told to stop, then saves. `beside` runs meanwhile, and is given the address.
    pub fn serve(
        self,
        service: Arc<Service>,
        beside: impl AsyncFnOnce(SocketAddr) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let Self { stops: [mut terminate, mut interrupt], reloads, runtime } = self;
        let wanted = service.catalog().config.server.listen;
        runtime.block_on(async {
            let listener =
                server::bind(wanted).with_context(|| format!("cannot listen on {wanted}"))?;
            let (address, front) = (listener.local_addr()?, Front::new(service.clone())?);
            let _background = Background::start(service.clone())?;
            tokio::spawn(reload_on(reloads, service.clone()));
            let held = service.store.held();
            tracing::info!(users = held.users, events = held.events, "restored");
            println!("listening on http://{address}");
            let stop = async {
                tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
            };
            tokio::select! {
                () = server::serve(listener, front, stop) => Ok(()),
                Err(cause) = beside(address) => Err(cause),
            }
        })?;
        service.journal.close().context("the log is whole, but the last snapshot failed")?;
        tracing::info!("saved and stopped");
        // Freeing millions of records one by one would only delay the exit, and a background job
        // may still be waiting on the runtime.
        std::mem::forget((service, runtime));
        Ok(())
    }
}

async fn reload_on(mut signals: Signal, service: Arc<Service>) {
    while signals.recv().await.is_some() {
        let service = service.clone();
        let reload = move || match reload(&service) {
            Ok(()) => tracing::info!("reloaded keys, sites and segments"),
            Err(cause) => {
                tracing::error!(%cause, "the configuration was not reloaded; the old one stays");
                service.metrics.config_reload_failures.inc();
            }
        };
        // One at a time, so that an older reading of the file cannot win.
        drop(tokio::task::spawn_blocking(reload).await);
    }
}

fn reload(service: &Service) -> anyhow::Result<()> {
    let config = load_config(service.catalog().config.path.as_deref())?;
    Ok(service.reload_config(config)?)
}
