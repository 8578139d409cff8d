//! `kehai health`, as the real binary.

use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;
use tokio::net::{TcpListener, TcpSocket};

use crate::support::assert_says;
use crate::support::binary::{Ran, command};

/// With `port` as the configured one.
fn health(port: u16) -> Ran {
    let listen = format!("0.0.0.0:{port}");
    Ran::of(command(&std::env::temp_dir(), "health").env("KEHAI_LISTEN", listen), b"")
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
    let ready = health(stand_in(StatusCode::OK, "{}").await).exits(0);
    assert_eq!([ready.out, ready.err], ["ready\n", ""]);

    let behind = health(stand_in(StatusCode::SERVICE_UNAVAILABLE, "catching up").await);
    assert_says(&behind.exits(1).err, &["503", "catching up"]);

    let not_listening = TcpSocket::new_v4().unwrap();
    not_listening.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let stopped = health(not_listening.local_addr().unwrap().port());
    assert_says(&stopped.exits(1).err, &["cannot reach http://127.0.0.1:"]);
}
