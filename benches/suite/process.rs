//! Child processes on chosen cores, and what Linux says they use.

use std::fs;
use std::process::{Child, Command};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process};
use rustix::thread::{CpuSet, sched_setaffinity};

pub const CLIENT_CORE: usize = 1;
pub const ONE_CORE: &str = "0";
pub const TWO_CORES: &str = "0,1";

pub fn pin_self(core: usize) -> Result<()> {
    let mut cores = CpuSet::new();
    cores.set(core);
    sched_setaffinity(None, &cores).context("the benchmarks need two cores")
}

pub fn on_cores(cores: &str, program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new("taskset");
    command.args(["-c", cores]).arg(program);
    command
}

/// Killed when dropped.
pub struct Process(pub Child);

impl Process {
    /// From the scheduler's own count, since `/proc/PID/stat` moves in steps of 10 ms.
    pub fn cpu_seconds(&self) -> Result<f64> {
        let threads = fs::read_dir(format!("/proc/{}/task", self.0.id()))?;
        let nanos = threads.filter_map(|thread| {
            let stat = fs::read_to_string(thread.ok()?.path().join("schedstat")).ok()?;
            stat.split(' ').next()?.parse::<f64>().ok()
        });
        Ok(nanos.sum::<f64>() / 1e9)
    }

    /// What `work` counts, per second of this process's CPU. The client may saturate first.
    pub fn rate(&self, work: impl FnOnce() -> Result<usize>) -> Result<f64> {
        let before = self.cpu_seconds()?;
        Ok(work()? as f64 / (self.cpu_seconds()? - before))
    }

    pub fn resident_bytes(&self) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0.id()))?;
        let line =
            status.lines().find_map(|line| line.strip_prefix("VmRSS:")).context("it has exited")?;
        Ok(line.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0)
    }

    pub fn terminate(&mut self) -> Result<()> {
        kill_process(Pid::from_child(&self.0), Signal::TERM)?;
        anyhow::ensure!(self.0.wait()?.success(), "a server failed to stop");
        Ok(())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        drop((self.0.kill(), self.0.wait()));
    }
}
