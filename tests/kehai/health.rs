//! `kehai health`, as the real binary.

use std::process::Command;

use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;
use tokio::net::{TcpListener, TcpSocket};

/// The exit code and everything printed, with `port` as the configured one.
fn health(port: u16) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kehai"));
    command.arg("health").env_clear().env("KEHAI_LISTEN", format!("0.0.0.0:{port}"));
    let output = command.output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), printed)
}

async fn stand_in(status: StatusCode, answer: &'static str) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let router = Router::new().route("/readyz", get(async move || (status, answer)));
    tokio::spawn(axum::serve(listener, router).into_future());
    port
}

#[tokio::test(flavor = "multi_thread")]
async fn succeeds_only_for_a_ready_service() {
    assert_eq!(health(stand_in(StatusCode::OK, "{}").await), (0, "ready\n".into()));

    let (code, printed) = health(stand_in(StatusCode::SERVICE_UNAVAILABLE, "catching up").await);
    assert!(code == 1 && printed.contains("503") && printed.contains("catching up"), "{printed}");

    let not_listening = TcpSocket::new_v4().unwrap();
    not_listening.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let (code, printed) = health(not_listening.local_addr().unwrap().port());
    assert!(code == 1 && printed.contains("cannot reach http://127.0.0.1:"), "{printed}");
}
