//! Keeping other threads out of the way of scores, which may share a core with them.

use std::cell::Cell;
use std::io;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// How long a scan runs before it gives way.
const TURN: Duration = Duration::from_micros(200);

/// How far below the request threads, in steps of `nice`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Priority {
    Normal = 0,
    /// A bidder is waiting.
    Scoring = 3,
    /// Ingest and scans. Under overload they fall behind first, and ingest is shed.
    Bulk = 8,
    /// So seldom run under load that it must hold no lock that a score could wait for.
    Idle = 19,
}

thread_local! {
    /// Set on the service's own threads. A command has no scores to give way to.
    static TURN_BEGAN: Cell<Option<Instant>> = const { Cell::new(None) };
}

pub fn spawn<R: Send + 'static>(
    name: &str,
    priority: Priority,
    work: impl FnOnce() -> R + Send + 'static,
) -> io::Result<JoinHandle<R>> {
    thread::Builder::new().name(format!("kehai-{name}")).spawn(move || {
        lower_priority(priority);
        work()
    })
}

/// Lowers the calling thread's priority. Only Linux keeps one for each thread.
pub fn lower_priority(priority: Priority) {
    TURN_BEGAN.set(Some(Instant::now()));
    #[cfg(target_os = "linux")]
    if let Err(cause) = tell_linux(priority) {
        tracing::debug!(%cause, "a thread keeps its priority");
    }
}

#[cfg(target_os = "linux")]
fn tell_linux(priority: Priority) -> Result<(), Box<dyn std::error::Error>> {
    use thread_priority::{
        NormalThreadSchedulePolicy, ThreadPriority, ThreadSchedulePolicy,
        set_thread_priority_and_policy, thread_native_id,
    };
    rustix::process::nice(priority as i32)?;
    if priority == Priority::Idle {
        // Any other thread that wakes takes the core from this policy at once.
        let idle = ThreadSchedulePolicy::Normal(NormalThreadSchedulePolicy::Idle);
        set_thread_priority_and_policy(thread_native_id(), ThreadPriority::Min, idle)?;
    }
    Ok(())
}

/// Lets waiting requests run, if this thread's turn is over. Long work calls it often, with no lock
/// held that they need. A low priority is not enough: once Linux has chosen a thread, it may leave
/// it running until the next tick, 4 ms later.
pub fn give_way() {
    if TURN_BEGAN.get().is_some_and(|began| began.elapsed() > TURN) {
        // A yield would not do: the scheduler is free to choose this thread again.
        thread::sleep(Duration::from_nanos(1));
        TURN_BEGAN.set(Some(Instant::now()));
    }
}
