//! Scores at a fixed arrival rate, each timed from when it was due to be sent.

use std::collections::VecDeque;
use std::io::{ErrorKind, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use memchr::memmem;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::data::score_requests;
use crate::server::SCORED;
use crate::wire::CONNECTIONS;

pub const SCORES_PER_SECOND: u32 = 20_000;

/// In seconds: p50, p99, p99.9 and the slowest.
pub type Latencies = [f64; 4];
pub type Generator = fn(u16, &[String]) -> Result<Latencies>;

pub fn summary(mut times: Vec<Duration>) -> Latencies {
    times.sort_unstable();
    let at = |share: f64| times[((times.len() - 1) as f64 * share) as usize].as_secs_f64();
    [0.5, 0.99, 0.999, 1.0].map(at)
}

/// oha sends on a timer's ticks, which adds to every server's figures.
pub fn oha(port: u16, ids: &[String]) -> Result<Latencies> {
    let mut urls = NamedTempFile::new()?;
    let url = |id| format!("http://127.0.0.1:{port}/score?user_id={id}\n");
    urls.write_all(ids.iter().map(url).collect::<String>().as_bytes())?;
    let load = format!("-q {SCORES_PER_SECOND} -c {CONNECTIONS} -n {}", ids.len());
    let mut command = Command::new("oha");
    command.args(load.split(' ')).args(["--latency-correction", "--no-tui"]);
    command.args(["--output-format", "json", "--urls-from-file"]).arg(urls.path());
    let report: Value =
        serde_json::from_slice(&command.output().context("is oha installed?")?.stdout)?;
    ensure!(report["statusCodeDistribution"] == json!({"200": ids.len()}), "some requests failed");
    let seconds = |pointer| report.pointer(pointer).and_then(Value::as_f64).context(pointer);
    Ok([
        seconds("/latencyPercentiles/p50")?,
        seconds("/latencyPercentiles/p99")?,
        seconds("/latencyPercentiles/p99.9")?,
        seconds("/summary/slowest")?,
    ])
}

/// Spins and never sleeps, since a timer is coarser than the latencies measured.
pub fn spinning(port: u16, ids: &[String]) -> Result<Latencies> {
    let requests = score_requests(ids);
    let connect = |_| {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
        stream.set_nodelay(true).and(stream.set_nonblocking(true)).map(|()| stream)
    };
    let mut idle = (0..CONNECTIONS).map(connect).collect::<Result<VecDeque<_>, _>>()?;
    let (mut waiting, mut latencies, mut reply) =
        (VecDeque::new(), Vec::with_capacity(requests.len()), [0; 4096]);
    let (began, mut sent) = (Instant::now(), 0);
    while latencies.len() < requests.len() {
        let due = Duration::from_secs(sent as u64) / SCORES_PER_SECOND;
        if sent < requests.len()
            && due <= began.elapsed()
            && let Some(mut stream) = idle.pop_front()
        {
            stream.write_all(&requests[sent])?;
            waiting.push_back((stream, due));
            sent += 1;
        }
        let Some((mut stream, due)) = waiting.pop_front() else { continue };
        match stream.read(&mut reply) {
            Err(cause) if cause.kind() == ErrorKind::WouldBlock => waiting.push_back((stream, due)),
            length => {
                latencies.push(began.elapsed() - due);
                let reply = &reply[..length?];
                ensure!(
                    memmem::find(reply, SCORED.as_bytes()).is_some() && reply.ends_with(b"}"),
                    "no score"
                );
                idle.push_back(stream);
            }
        }
    }
    Ok(summary(latencies))
}
