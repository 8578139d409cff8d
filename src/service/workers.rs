//! Threads for work that would hold up single scores.

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};
use tokio::sync::oneshot;

/// How far below the request threads, in steps of `nice`.
#[derive(Clone, Copy)]
pub enum Priority {
    /// A bidder is waiting.
    Scoring = 3,
    /// Under overload this falls behind first, and is shed.
    Ingest = 8,
    Idle = 19,
}

pub struct Workers(ThreadPool);

#[derive(Debug, thiserror::Error)]
#[error("a worker thread panicked")]
pub struct Panicked;

impl Workers {
    pub fn new(name: &'static str, priority: Priority) -> Result<Self, ThreadPoolBuildError> {
        let builder = ThreadPoolBuilder::new()
            .thread_name(move |_| format!("kehai-{name}"))
            .start_handler(move |_| lower_priority(priority))
            // The panic has been printed, and `run` reports it. By default it would abort.
            .panic_handler(drop);
        builder.build().map(Self)
    }

    /// Skips the work if the caller has gone by the time its turn comes.
    pub async fn run<R: Send + 'static>(
        &self,
        work: impl FnOnce() -> R + Send + 'static,
    ) -> Result<R, Panicked> {
        let (reply, result) = oneshot::channel();
        self.0.spawn_fifo(move || {
            if !reply.is_closed() {
                drop(reply.send(work()));
            }
        });
        result.await.map_err(|_| Panicked)
    }
}

/// Lowers the calling thread's priority. Only Linux keeps one for each thread.
pub fn lower_priority(priority: Priority) {
    if cfg!(target_os = "linux")
        && let Err(cause) = rustix::process::nice(priority as i32)
    {
        tracing::debug!(%cause, "a thread keeps its priority");
    }
}
