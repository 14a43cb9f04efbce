//! A closed-loop HTTP load on loopback. It is one thread, so that most of the machine is the server's.

use std::time::{Duration, Instant};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::measure::quantile;

pub struct Load {
    address: String,
    request: Vec<u8>,
}

impl Load {
    pub fn post(address: &str, path: &str, body: &str) -> Self {
        let head = format!(
            "POST {path} HTTP/1.1\r\nHost: {address}\r\nContent-Type: application/json\r\nContent-Length: {}",
            body.len()
        );
        Self { address: address.to_owned(), request: format!("{head}\r\n\r\n{body}").into_bytes() }
    }

    /// One answer's body, or `None` if nothing listens yet.
    pub fn once(&self) -> Option<Vec<u8>> {
        block_on(async {
            let mut stream = TcpStream::connect(&self.address).await.ok()?;
            Some(self.exchange(&mut stream, &mut Vec::new()).await.to_vec())
        })
    }

    /// Answers a second, and their 99th percentile in milliseconds. Each must equal `expected`.
    pub fn sustain(&self, connections: usize, duration: Duration, expected: &[u8]) -> [f64; 2] {
        let started = Instant::now();
        let connection = |_| async {
            let mut stream = TcpStream::connect(&self.address).await.unwrap();
            stream.set_nodelay(true).unwrap();
            let (mut buffer, mut latencies) = (Vec::new(), Vec::new());
            while started.elapsed() < duration {
                let sent = Instant::now();
                assert_eq!(self.exchange(&mut stream, &mut buffer).await, expected);
                latencies.push(sent.elapsed().as_secs_f64() * 1e3);
            }
            latencies
        };
        let latencies =
            block_on(futures::future::join_all((0..connections).map(connection))).concat();
        [latencies.len() as f64 / started.elapsed().as_secs_f64(), quantile(latencies, 0.99)]
    }

    async fn exchange<'a>(&self, stream: &mut TcpStream, buffer: &'a mut Vec<u8>) -> &'a [u8] {
        stream.write_all(&self.request).await.unwrap();
        buffer.clear();
        buffer.reserve(4096);
        loop {
            assert!(stream.read_buf(buffer).await.unwrap() > 0, "the server hung up");
            let Some(end) = buffer.windows(4).position(|bytes| bytes == b"\r\n\r\n") else {
                continue;
            };
            let head = String::from_utf8_lossy(&buffer[..end]).to_lowercase();
            assert!(head.starts_with("http/1.1 200"), "{}", String::from_utf8_lossy(buffer));
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
            if buffer.len() >= end + 4 + length.expect("a length").parse::<usize>().unwrap() {
                return &buffer[end + 4..];
            }
        }
    }
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap().block_on(future)
}
