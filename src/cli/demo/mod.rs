//! `kehai demo`: a simulated shop, a model trained on its log, and the service with live traffic.

mod traffic;

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use anyhow::Context;

use super::serve::Running;
use crate::config::Config;
use crate::domain::simulation::Shop;
use crate::domain::site::DEFAULT_GOAL;
use crate::learn::{Options, train};
use crate::service::Service;
use crate::service::clock::Clock;
use crate::service::import::{Import, datasets};

const VISITORS: u64 = 20_000;

#[derive(clap::Args)]
pub struct Args {
    /// The address to listen on [default: 127.0.0.1:8080, or a free port if that is taken]
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
}

pub fn run(args: Args, given: Config) -> anyhow::Result<()> {
    let running = Running::start()?;
    let folder = tempfile::Builder::new().prefix("kehai-demo-").tempdir()?;
    let mut config = Config::default();
    config.server.listen = args.listen.unwrap_or_else(|| or_free_port(given.server.listen));
    config.store.data_dir = folder.path().join("data");
    config.models.dir = folder.path().join("models");
    config.models.retrain = false;
    let service = Arc::new(Service::open(config, Clock::System)?);

    let shop = Shop { seed: 1, items: 2_000, days: 60, end: service.clock.now() };
    println!("All data in this demo is simulated, and is deleted when it stops.");
    learn_from(&shop, &service)?;
    running.serve(service, async |address| {
        let (done, outcome) = tokio::sync::oneshot::channel();
        std::thread::spawn(move || done.send(traffic::run(address, &shop)));
        outcome.await?
    })
}

fn or_free_port(mut address: SocketAddr) -> SocketAddr {
    if TcpListener::bind(address).is_err() {
        address.set_port(0);
    }
    address
}

/// Fills the store with the shop's past, which need not be durable, and trains on it.
fn learn_from(shop: &Shop, service: &Service) -> anyhow::Result<()> {
    let sites = service.catalog().config.sites.clone();
    let mut import = Import::new(&service.store, &sites);
    (0..VISITORS)
        .flat_map(|visitor| shop.events(visitor))
        .try_for_each(|event| import.add(&event))?;
    let events = import.finish().events;
    println!(
        "Training on a shop's log: {events} events of {VISITORS} visitors in {} days.",
        shop.days
    );
    for dataset in datasets(&service.store, &sites) {
        for outcome in train(&dataset, &Options::default(), &|_| {}) {
            let model = outcome.result.context("the simulated log gave no model")?;
            service.models.publish(&model, DEFAULT_GOAL)?;
        }
    }
    service.reload_models();
    Ok(())
}
