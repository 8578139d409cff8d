//! `kehai models`.

use crate::config::Config;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: Config) -> anyhow::Result<()> {
    anyhow::bail!("kehai models is not built yet")
}
