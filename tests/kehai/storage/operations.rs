//! What docs/durability.md tells an operator, done to the real binary.

use std::path::Path;
use std::process::Command;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::{fs, thread};

use tempfile::TempDir;

use super::ledger::{contents, edit, holds, log_file, wait_until};
use crate::support::server::{Server, exported_users, refusal, views};

fn copy(dir: &Path, from: &str, to: &str) -> bool {
    Command::new("cp").current_dir(dir).args(["-a", from, to]).output().unwrap().status.success()
}

/// Runs `work` while new users arrive, one event each. It can ask how many are acknowledged.
fn during_ingest<T: Send>(server: &Server, work: impl FnOnce(&AtomicUsize) -> T + Send) -> T {
    let acknowledged = AtomicUsize::new(0);
    thread::scope(|scope| {
        let worker = scope.spawn(|| {
            wait_until(|| acknowledged.load(SeqCst) >= 20);
            work(&acknowledged)
        });
        while !worker.is_finished() {
            assert_eq!(server.push(&views(&user(acknowledged.load(SeqCst)), 0..1)), 200);
            acknowledged.fetch_add(1, SeqCst);
        }
        worker.join().unwrap()
    })
}

fn user(number: usize) -> String {
    format!("u{number:08}")
}

fn assert_starts_with_the_first(count: usize, users: &[String]) {
    assert_eq!(users[..count], (0..count).map(user).collect::<Vec<_>>());
}

#[test]
fn a_second_server_is_refused_and_the_first_goes_on() {
    let dir = TempDir::new().unwrap();
    let server = Server::start(dir.path(), "1h");
    assert!(refusal(dir.path()).contains("another kehai server is using data"));
    assert_eq!(server.push(&views("ann", 0..1)), 200);
}

#[test]
fn sigterm_saves_and_takes_an_erased_user_off_the_disk() {
    let dir = TempDir::new().unwrap();
    let server = Server::start(dir.path(), "1h");
    server.push(&views("ann", 0..3));
    server.push(r#"{"user_id":"secret-id","anonymous_id":"secret-device","url":"/secret-page"}"#);
    assert_eq!(server.send("DELETE", "/users/secret-id", "").unwrap().0, 204);
    server.terminate();
    assert!(!contents(&dir.path().join("data")).values().any(|bytes| holds(bytes, "secret")));

    let server = Server::start(dir.path(), "1h");
    assert_eq!((server.page_views("ann"), server.metric("kehai_log_bytes")), (3, 0.0));
}

#[test]
fn a_torn_tail_is_counted_and_damage_stops_the_start() {
    let dir = TempDir::new().unwrap();
    Server::start(dir.path(), "1h").push(&views("ann", 0..3));
    let log = log_file(&dir.path().join("data"), 0);
    edit(&log, |bytes| bytes[50] ^= 1);
    assert!(refusal(dir.path()).contains("data/log-00000000000000000000 is damaged at byte 32"));

    edit(&log, |bytes| bytes[50] ^= 1);
    edit(&log, |bytes| bytes.extend([1; 5]));
    let server = Server::start(dir.path(), "1h");
    assert_eq!((server.page_views("ann"), server.metric("kehai_log_torn_bytes")), (3, 5.0));
}

#[test]
fn export_holds_all_that_was_acknowledged_while_the_server_works() {
    let dir = TempDir::new().unwrap();
    during_ingest(&Server::start(dir.path(), "1ms"), |acknowledged| {
        for _ in 0..5 {
            let before = acknowledged.load(SeqCst);
            assert_starts_with_the_first(before, &exported_users(dir.path(), "data"));
        }
    });
}

#[test]
fn a_copy_made_while_serving_restores() {
    let dir = TempDir::new().unwrap();
    let server = Server::start(dir.path(), "20ms");
    let before = during_ingest(&server, |acknowledged| {
        wait_until(|| server.metric("kehai_snapshots_total") > 0.0);
        let before = acknowledged.load(SeqCst);
        while !copy(dir.path(), "data", "backup") {
            fs::remove_dir_all(dir.path().join("backup")).unwrap();
        }
        before
    });
    assert_starts_with_the_first(before, &exported_users(dir.path(), "backup"));
    server.push(&views("later", 0..1));
    server.terminate();

    fs::rename(dir.path().join("data"), dir.path().join("data.old")).unwrap();
    assert!(copy(dir.path(), "backup", "data"));
    let server = Server::start(dir.path(), "1h");
    assert_eq!([&user(0), &user(before - 1), "later"].map(|id| server.page_views(id)), [1, 1, 0]);
}

/// A limit on the size of the server's files stands in for the end of the disk.
#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_gives_503_while_scoring_goes_on_until_there_is_room() {
    use rustix::process::{Resource, Rlimit, getrlimit, prlimit};

    let dir = TempDir::new().unwrap();
    let server = Server::start(dir.path(), "1h");
    assert_eq!(server.push(&views("ann", 0..3)), 200);
    let roomy = getrlimit(Resource::Fsize);
    let size = fs::metadata(log_file(&dir.path().join("data"), 0)).unwrap().len();
    let limit = |limit| prlimit(Some(server.pid()), Resource::Fsize, limit).unwrap();
    limit(Rlimit { current: Some(size + 20), ..roomy });

    let (status, body) = server.send("POST", "/events", &views("bob", 0..3)).unwrap();
    assert!(status == 503 && body.contains("free space"), "{status}: {body}");
    assert_eq!(server.send("DELETE", "/users/ann", "").unwrap().0, 503);
    assert_eq!(["ann", "bob"].map(|id| server.page_views(id)), [3, 0]);
    for path in ["/score?user_id=ann", "/readyz"] {
        assert_eq!(server.send("GET", path, "").unwrap().0, 200);
    }
    assert_eq!(server.metric("kehai_log_failing"), 1.0);

    limit(roomy);
    assert_eq!(server.push(&views("cy", 0..2)), 200);
    assert_eq!(server.metric("kehai_log_failing"), 0.0);
    drop(server);
    assert_eq!(exported_users(dir.path(), "data"), ["ann", "ann", "ann", "cy", "cy"]);
}
