//! Connections: accepting them, bounding them, and letting them finish.

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::{TcpListener, TcpSocket};

use super::Front;

/// A bidder fleet opens its connections all at once.
const BACKLOG: u32 = 4096;
const HEADER_BYTES: usize = 64 << 10;
const CONNECTIONS: usize = 50_000;
/// How long open requests get to finish. It leaves time to save before a supervisor gives up.
const DRAIN_TIME: Duration = Duration::from_secs(10);

pub fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.set_nodelay(true)?;
    // Drops a client that stops reading its answer. Accepted sockets inherit both options.
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(&socket).set_tcp_user_timeout(Some(Duration::from_secs(60)))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// Serves until `stop` is ready, then finishes the open requests.
pub async fn serve(listener: TcpListener, front: Front, stop: impl Future<Output = ()>) {
    let idle_timeout = front.service().catalog().config.server.idle_timeout.duration();
    let mut http = http1::Builder::new();
    // Answers are small, so one copy costs less than a vectored write.
    http.timer(TokioTimer::new())
        .header_read_timeout(idle_timeout)
        .max_header_size(HEADER_BYTES)
        .writev(false);
    let (connections, mut stop) = (GracefulShutdown::new(), pin!(stop));
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            () = &mut stop => break,
        };
        match accepted {
            Ok((stream, _)) if connections.count() < CONNECTIONS => {
                let connection = http.serve_connection(TokioIo::new(stream), front.clone());
                tokio::spawn(connections.watch(connection));
            }
            Ok(_) => {}
            Err(cause) => {
                // Most likely out of file descriptors, which only closing connections gives back.
                tracing::warn!(%cause, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(listener);
    if tokio::time::timeout(DRAIN_TIME, connections.shutdown()).await.is_err() {
        tracing::warn!("some requests did not finish in time");
    }
}
