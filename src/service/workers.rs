//! Threads for work that would hold up single scores.

use std::io;
use std::thread::available_parallelism;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;

use crate::threads::{Priority, lower_priority};

/// Up to a thread for each core. Tokio's blocking pool sleeps as soon as it is idle, while rayon's
/// would spin, on a core that scores may need.
pub struct Workers(Option<Runtime>);

#[derive(Debug, thiserror::Error)]
#[error("a worker thread panicked")]
pub struct Panicked;

impl Workers {
    pub fn new(name: &str, priority: Priority) -> io::Result<Self> {
        let runtime = Builder::new_current_thread()
            .max_blocking_threads(available_parallelism()?.get())
            .thread_keep_alive(Duration::from_secs(3600))
            .thread_name(format!("kehai-{name}"))
            .on_thread_start(move || lower_priority(priority))
            .build()?;
        Ok(Self(Some(runtime)))
    }

    /// Skips the work if the caller has gone by the time its turn comes.
    pub async fn run<R: Send + 'static>(
        &self,
        work: impl FnOnce() -> R + Send + 'static,
    ) -> Result<R, Panicked> {
        let (reply, result) = oneshot::channel();
        self.0.as_ref().ok_or(Panicked)?.spawn_blocking(move || {
            if !reply.is_closed() {
                drop(reply.send(work()));
            }
        });
        result.await.map_err(|_| Panicked)
    }
}

/// A runtime's own drop would block, which a request thread may not.
impl Drop for Workers {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
