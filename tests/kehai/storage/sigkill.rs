//! The real binary, killed at random moments during concurrent ingest, snapshots and erasures.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::ledger::contents;
use crate::support::server::{Server, exported_users, views};

const CLIENTS: u64 = 4;
const BATCH: usize = 10;

#[derive(Clone, Copy)]
enum Step {
    Browse,
    Erase,
}

/// What the server has acknowledged about one user.
#[derive(Debug)]
struct Visitor {
    id: String,
    views: usize,
    erased: bool,
}

impl Visitor {
    fn views_after(&self, step: Step) -> usize {
        match step {
            Step::Browse if !self.erased => self.views + BATCH,
            _ => 0,
        }
    }
}

/// Takes one visitor at a time through a few requests, and retries what got no answer.
struct Client {
    name: u64,
    rng: ChaCha8Rng,
    visitors: Vec<Visitor>,
    /// The visitors before this one have been checked after a restart.
    checked: usize,
    unanswered: Option<Step>,
}

impl Client {
    fn new(name: u64) -> Self {
        let rng = ChaCha8Rng::seed_from_u64(name);
        Self { name, rng, visitors: Vec::new(), checked: 0, unanswered: None }
    }

    fn choose(&mut self) -> Step {
        if self.visitors.is_empty() || self.rng.random_bool(0.3) {
            let id = format!("u{}-{}", self.name, self.visitors.len());
            self.visitors.push(Visitor { id, views: 0, erased: false });
            return Step::Browse;
        }
        if self.rng.random_bool(0.2) { Step::Erase } else { Step::Browse }
    }

    /// Returns false if the server is gone.
    fn step(&mut self, server: &Server) -> bool {
        let step = self.unanswered.take().unwrap_or_else(|| self.choose());
        let visitor = self.visitors.last_mut().unwrap();
        // For an erased visitor this repeats their first batch, which must not bring them back.
        let events = views(&visitor.id, visitor.views..visitor.views + BATCH);
        let answer = match step {
            Step::Browse => server.send("POST", "/events", &events),
            Step::Erase => server.send("DELETE", &format!("/users/{}", visitor.id), ""),
        };
        let Some((status, body)) = answer else {
            self.unanswered = Some(step);
            return false;
        };
        assert!(matches!(status, 200 | 204), "{status}: {body}");
        visitor.views = visitor.views_after(step);
        visitor.erased |= matches!(step, Step::Erase);
        true
    }

    /// An unanswered request took effect wholly or not at all; retried, it takes effect once.
    fn check(&mut self, server: &Server) {
        if let (Some(step), Some(visitor)) = (self.unanswered, self.visitors.last()) {
            let found = server.page_views(&visitor.id);
            let allowed = [visitor.views, visitor.views_after(step)];
            assert!(allowed.contains(&found), "{found} views for {visitor:?}");
            assert!(self.step(server));
        }
        for visitor in &self.visitors[self.checked..] {
            assert_eq!(server.page_views(&visitor.id), visitor.views, "{visitor:?}");
        }
        self.checked = self.visitors.len().saturating_sub(1);
    }
}

/// Whichever client gets answer number `fatal` kills the server, under the others' requests.
fn work_until_killed(server: &Server, clients: &mut [Client], fatal: usize) {
    let answers = AtomicUsize::new(0);
    thread::scope(|scope| {
        for client in clients {
            scope.spawn(|| {
                while client.step(server) {
                    if answers.fetch_add(1, SeqCst) == fatal {
                        server.kill();
                    }
                }
            });
        }
    });
    assert!(answers.into_inner() > fatal, "the server died by itself");
}

#[test]
fn no_acknowledged_event_is_lost_or_doubled_and_no_erased_user_returns() {
    let rounds = std::env::var("KILL_ROUNDS").map_or(20, |rounds| rounds.parse().unwrap());
    let dir = tempfile::tempdir().unwrap();
    let mut rng = ChaCha8Rng::seed_from_u64(CLIENTS);
    let mut clients: Vec<Client> = (0..CLIENTS).map(Client::new).collect();
    let mut during_snapshots = 0;
    for _ in 0..rounds {
        let server = Server::start(dir.path(), ["1ms", "5ms", "1h"][rng.random_range(0..3)]);
        clients.iter_mut().for_each(|client| client.check(&server));
        work_until_killed(&server, &mut clients, rng.random_range(0..120));
        drop(server);
        // At rest there are a lock, a snapshot and a log file.
        during_snapshots += usize::from(contents(&dir.path().join("data")).len() != 3);
    }
    let server = Server::start(dir.path(), "1h");
    clients.iter_mut().for_each(|client| client.check(&server));
    server.terminate();

    let visitors = || clients.iter().flat_map(|client| &client.visitors);
    let mut expected: Vec<_> = visitors().flat_map(|v| vec![v.id.clone(); v.views]).collect();
    expected.sort();
    assert!(exported_users(dir.path(), "data") == expected, "the export differs");
    let (held, erased) = (expected.len(), visitors().filter(|visitor| visitor.erased).count());
    println!("{rounds} kills, {during_snapshots} in a snapshot; {held} events, {erased} erased");
    assert!(held > 0 && erased > 0);
}
