//! An HTTP service on loopback that keeps one record, and lists what it was asked.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;

#[derive(Clone, Debug)]
pub struct Asked {
    /// The method and the path.
    pub line: String,
    head: Vec<String>,
    pub body: String,
}

#[derive(Default)]
pub struct State {
    pub record: Option<String>,
    /// Whether a write is dropped with no answer.
    pub hangs_up: bool,
    pub asked: Vec<Asked>,
}

pub struct Service {
    pub url: String,
    pub state: Arc<Mutex<State>>,
}

impl Asked {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    pub fn read(stream: &TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(stream);
        let lines = reader.by_ref().lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let line = head.first()?.rsplit_once(' ')?.0.to_owned();
        let mut asked = Self { line, head, body: String::new() };
        let length = asked.header("content-length").map_or(0, |length| length.parse().unwrap());
        reader.take(length).read_to_string(&mut asked.body).ok()?;
        Some(asked)
    }
}

impl Service {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/api/", listener.local_addr().unwrap());
        let service = Self { url, state: Arc::default() };
        let state = service.state.clone();
        thread::spawn(move || {
            let mut unanswered = Vec::new();
            for mut stream in listener.incoming().flatten() {
                let Some(asked) = Asked::read(&stream) else { continue };
                let mut state = state.lock();
                state.asked.push(asked.clone());
                let answer = match (asked.line.as_str(), state.record.clone()) {
                    ("GET /api/records/web", Some(record)) => format!("200 -\r\n\r\n{record}"),
                    ("POST /api/records", _) if state.hangs_up => continue,
                    ("POST /api/records", _) => {
                        state.record = Some(asked.body);
                        "201 -\r\n\r\nrecord-7".into()
                    }
                    ("GET /api/records/echo", _) => {
                        format!("200 -\r\nSet-Cookie: session\r\n\r\n{:?}", asked.head)
                    }
                    ("GET /api/records/moved", _) => "307 -\r\nLocation: /api/other\r\n\r\n".into(),
                    ("GET /api/records/large", _) => {
                        format!("200 -\r\n\r\n{}", "x".repeat((1 << 20) + 1))
                    }
                    ("GET /api/records/slow", _) => {
                        unanswered.push(stream);
                        continue;
                    }
                    _ => "404 -\r\n\r\n".into(),
                };
                _ = write!(stream, "HTTP/1.0 {answer}");
            }
        });
        service
    }

    /// Returns the requests so far whose line starts so.
    pub fn asked(&self, start: &str) -> Vec<Asked> {
        self.state.lock().asked.iter().filter(|it| it.line.starts_with(start)).cloned().collect()
    }
}
