//! Where a command finds a running service.

use std::net::{Ipv4Addr, SocketAddr};

use url::{Host, Url};

pub fn service_url(text: &str) -> Result<Url, String> {
    let whole = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
    let url = Url::parse(&whole).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| "write it as http://HOST:PORT or https://HOST".to_owned())
}

/// The service on this machine that listens on `listen`.
pub fn local_url(mut listen: SocketAddr) -> Result<Url, url::ParseError> {
    if listen.ip().is_unspecified() {
        listen.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    Url::parse(&format!("http://{listen}"))
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}
