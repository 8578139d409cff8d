//! `kehai evaluate`.

use crate::config::Config;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: Config) -> anyhow::Result<()> {
    anyhow::bail!("kehai evaluate is not built yet")
}
