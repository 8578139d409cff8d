//! Single queries that arrive at once, on different connections, fetch their records together.
//!
//! Alone, a lookup waits for three cache misses in turn, which costs more than the model does.

use std::cell::RefCell;
use std::future::poll_fn;
use std::task::Poll;

use super::Store;
use super::stripes::GROUP_IDS;

thread_local! {
    /// The hashes of the ids that this thread is about to read. They are only a hint, so it does no
    /// harm when a task moves to another thread, or is dropped.
    static WANTED: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) };
}

impl Store {
    /// Lets the thread's other ready tasks name their ids, and then fetches them all into the
    /// cache. With no such task it returns at once.
    pub async fn prefetch_together(&self, id: &str) {
        let fetch = |wanted: &mut Vec<u64>| {
            if wanted.len() > 1 {
                self.users.prefetch(wanted.iter().copied());
            }
            wanted.clear();
        };
        WANTED.with_borrow_mut(|wanted| {
            wanted.push(self.users.hash(id.as_bytes()));
            if wanted.len() == GROUP_IDS {
                fetch(wanted);
            }
        });
        go_to_the_back_of_the_queue().await;
        WANTED.with_borrow_mut(fetch);
    }
}

/// Tokio's `yield_now` would also poll for I/O first, which is a system call.
fn go_to_the_back_of_the_queue() -> impl Future<Output = ()> {
    let mut has_gone = false;
    poll_fn(move |context| {
        if std::mem::replace(&mut has_gone, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
}
