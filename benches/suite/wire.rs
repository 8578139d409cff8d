//! A load generator for HTTP and Redis that checks every reply: a miss is a 200 too.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpStream};

use anyhow::{Result, ensure};
use memchr::memmem;

pub const CONNECTIONS: usize = 64;

pub fn get(path: &str) -> Vec<u8> {
    request("GET", path, b"")
}

pub fn post(path: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    request("POST", path, body.as_ref())
}

pub fn request(method: &str, path: &str, body: &[u8]) -> Vec<u8> {
    let length =
        if body.is_empty() { String::new() } else { format!("Content-Length: {}\r\n", body.len()) };
    [format!("{method} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n{length}\r\n").as_bytes(), body]
        .concat()
}

pub fn redis_command(words: &[&str]) -> Vec<u8> {
    let bulk = |word: &&str| format!("${}\r\n{word}\r\n", word.len());
    format!("*{}\r\n{}", words.len(), words.iter().map(bulk).collect::<String>()).into_bytes()
}

pub struct Connection {
    stream: BufReader<TcpStream>,
    reply: Vec<u8>,
}

impl Connection {
    pub fn open(port: u16) -> Result<Self> {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
        stream.set_nodelay(true)?;
        Ok(Self { stream: BufReader::with_capacity(1 << 16, stream), reply: Vec::new() })
    }

    pub fn send(&mut self, request: &[u8]) -> Result<()> {
        Ok(self.stream.get_mut().write_all(request)?)
    }

    /// One whole reply, with its head.
    pub fn receive(&mut self) -> Result<&[u8]> {
        self.reply.clear();
        let first = self.line()?;
        if first.starts_with("HTTP/") {
            self.http_rest()?;
        } else if let Some(length) = first.strip_prefix('$') {
            self.bytes(length.parse::<u64>()? + 2)?;
        }
        Ok(&self.reply)
    }

    pub fn expect(&mut self, words: &str) -> Result<()> {
        let reply = self.receive()?;
        let start = String::from_utf8_lossy(&reply[..reply.len().min(400)]);
        ensure!(memmem::find(reply, words.as_bytes()).is_some(), "expected {words} in {start}");
        Ok(())
    }

    pub fn call(&mut self, request: &[u8], words: &str) -> Result<()> {
        self.send(request)?;
        self.expect(words)
    }

    pub fn text(&mut self, request: &[u8]) -> Result<String> {
        self.send(request)?;
        Ok(String::from_utf8_lossy(self.receive()?).into_owned())
    }

    fn http_rest(&mut self) -> Result<()> {
        let (mut length, mut is_chunked) = (0, false);
        while let Some((name, value)) = self.line()?.split_once(": ") {
            is_chunked |= name.eq_ignore_ascii_case("transfer-encoding");
            if name.eq_ignore_ascii_case("content-length") {
                length = value.parse()?;
            }
        }
        while is_chunked {
            let length = u64::from_str_radix(&self.line()?, 16)?;
            self.bytes(length + 2)?;
            is_chunked = length > 0;
        }
        self.bytes(length)
    }

    fn line(&mut self) -> Result<String> {
        let start = self.reply.len();
        ensure!(self.stream.read_until(b'\n', &mut self.reply)? > 0, "the server hung up");
        Ok(str::from_utf8(&self.reply[start..])?.trim_end().to_owned())
    }

    fn bytes(&mut self, length: u64) -> Result<()> {
        (&mut self.stream).take(length).read_to_end(&mut self.reply)?;
        Ok(())
    }
}

/// Sends each request, with one in flight on each connection, and expects `words` in each reply.
pub fn load(port: u16, connections: usize, requests: &[Vec<u8>], words: &str) -> Result<usize> {
    let open = (0..connections.min(requests.len())).map(|_| Connection::open(port));
    let mut open = open.collect::<Result<Vec<_>>>()?;
    for (index, request) in requests.iter().enumerate() {
        let connection = &mut open[index % connections];
        if index >= connections {
            connection.expect(words)?;
        }
        connection.send(request)?;
    }
    open.iter_mut().try_for_each(|connection| connection.expect(words))?;
    Ok(requests.len())
}
