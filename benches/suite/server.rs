//! A kehai server for one measurement.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::data::{BATCH, Bench, KEHAI, Row, batch_requests, events_request};
use crate::process::{Process, on_cores};
use crate::wire::{self, Connection};

pub const SCORED: &str = r#""status":"ok""#;
pub const NONE_REJECTED: &str = r#""rejected":[]"#;
/// Keeps retraining out of the measurements that are not about it.
pub const NO_RETRAINING: &str = "[models]\nretrain = false\n";

pub struct Server {
    pub process: Process,
    pub port: u16,
    cores: &'static str,
    /// Holds `kehai.toml`, `data` and `models`.
    pub dir: TempDir,
}

impl Server {
    /// Starts empty, with a copy of the default model.
    pub fn start(bench: &Bench, cores: &'static str, toml: &str) -> Result<Self> {
        let dir = TempDir::new_in(bench.path(""))?;
        fs::write(dir.path().join("kehai.toml"), toml)?;
        copy_models(&bench.path("models"), &dir.path().join("models"))?;
        Self::start_in(dir, cores)
    }

    fn start_in(dir: TempDir, cores: &'static str) -> Result<Self> {
        let mut command = on_cores(cores, KEHAI);
        command.args(["serve", "--listen", "127.0.0.1:0", "--config", "kehai.toml"]);
        let (process, port) = listening(command.current_dir(&dir).env("KEHAI_LOG", "warn"))?;
        Ok(Self { process, port, cores, dir })
    }

    /// Stops with SIGTERM, and returns what starts it again.
    pub fn stop(mut self) -> Result<impl FnOnce() -> Result<Self>> {
        self.process.terminate()?;
        Ok(move || Self::start_in(self.dir, self.cores))
    }

    pub fn connect(&self) -> Result<Connection> {
        Connection::open(self.port)
    }

    pub fn push(&self, rows: &[Row]) -> Result<usize> {
        let mut connection = self.connect()?;
        rows.chunks(BATCH)
            .try_for_each(|rows| connection.call(&events_request(rows), NONE_REJECTED))?;
        Ok(rows.len())
    }

    /// Sends every user's events.
    pub fn fill(&self, bench: &Bench) -> Result<usize> {
        bench.groups().map(|rows| self.push(&rows)).sum()
    }

    /// Requests per second of server CPU.
    pub fn rate(&self, requests: &[Vec<u8>], words: &str) -> Result<f64> {
        self.process.rate(|| wire::load(self.port, wire::CONNECTIONS, requests, words))
    }

    /// Scores in batches, per second of server CPU.
    pub fn batch_rate(&self, ids: &[String]) -> Result<f64> {
        let (mut connection, requests) = (self.connect()?, batch_requests(ids));
        self.process.rate(|| {
            let count = |request: &Vec<u8>| Ok(connection.text(request)?.matches(SCORED).count());
            let scored = requests.iter().map(count).sum::<Result<usize>>()?;
            ensure!(scored == ids.len(), "only {scored} of {} users were scored", ids.len());
            Ok(scored)
        })
    }

    /// The sum of the series that start with `name`.
    pub fn metric(&self, name: &str) -> Result<f64> {
        let text = self.connect()?.text(&wire::get("/metrics"))?;
        let series = text.lines().filter(|line| line.starts_with(name));
        Ok(series.filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok()).sum())
    }
}

/// Starts a command and waits for its `listening on` line.
pub fn listening(command: &mut Command) -> Result<(Process, u16)> {
    let mut process = Process(command.stdout(Stdio::piped()).spawn()?);
    let mut line = String::new();
    BufReader::new(process.0.stdout.take().context("no output")?).read_line(&mut line)?;
    let port = line.trim().rsplit(':').next().unwrap_or_default().parse();
    Ok((process, port.context("a server did not start")?))
}

pub fn copy_models(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for file in fs::read_dir(from)? {
        let file = file?;
        if file.path().extension().is_some_and(|extension| extension == "model") {
            fs::copy(file.path(), to.join(".copying"))?;
            fs::rename(to.join(".copying"), to.join(file.file_name()))?;
        }
    }
    Ok(())
}
