//! A TCP proxy on loopback that breaks connections on request.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, thread};

use parking_lot::{Condvar, Mutex};

pub struct Proxy {
    pub port: u16,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    resumed: Condvar,
}

#[derive(Default)]
struct State {
    /// New connections go to each of these ports in turn, as through a Service.
    endpoints: Vec<u16>,
    /// The client's side of each open connection, by its number.
    open: Vec<(usize, TcpStream)>,
    accepted: usize,
    silent_below: usize,
    refusing: bool,
    stopped: bool,
}

impl Proxy {
    pub fn to(endpoints: &[u16]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let proxy = Self { port, shared: Arc::default() };
        proxy.set_endpoints(endpoints);
        let shared = proxy.shared.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                if shared.state.lock().stopped {
                    break;
                }
                _ = shared.connect(client);
            }
        });
        proxy
    }

    /// The open connections stay.
    pub fn set_endpoints(&self, ports: &[u16]) {
        self.shared.state.lock().endpoints = ports.to_vec();
    }

    /// A copy of one of the cluster's kubeconfigs that goes through this proxy.
    pub fn kubeconfig(&self, direct: &Path) -> PathBuf {
        let upstream = self.shared.state.lock().endpoints[0];
        let [from, to] = [upstream, self.port].map(|port| format!("127.0.0.1:{port}"));
        let path = direct.with_extension(format!("{}.kubeconfig", self.port));
        fs::write(&path, fs::read_to_string(direct).unwrap().replace(&from, &to)).unwrap();
        path
    }

    /// Closes the open connections. New ones work.
    pub fn drop_connections(&self) {
        for (_, client) in self.shared.state.lock().open.drain(..) {
            _ = client.shutdown(Shutdown::Both);
        }
    }

    /// Closes the open connections, and every new one until [`restore`](Self::restore).
    pub fn cut(&self) {
        self.shared.state.lock().refusing = true;
        self.drop_connections();
    }

    /// The open connections stay open and carry requests, but their answers are held back until
    /// [`restore`](Self::restore). New ones work.
    pub fn silence(&self) {
        let mut state = self.shared.state.lock();
        state.silent_below = state.accepted;
    }

    pub fn restore(&self) {
        let mut state = self.shared.state.lock();
        (state.refusing, state.silent_below) = (false, 0);
        self.shared.resumed.notify_all();
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.shared.state.lock().stopped = true;
        self.drop_connections();
        self.restore();
        // Wakes the accepting thread.
        _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

impl Shared {
    fn connect(self: &Arc<Self>, client: TcpStream) -> std::io::Result<()> {
        let mut state = self.state.lock();
        if state.refusing || state.endpoints.is_empty() {
            return Ok(());
        }
        let upstream = state.endpoints[state.accepted % state.endpoints.len()];
        let server = TcpStream::connect(("127.0.0.1", upstream))?;
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        let number = state.accepted;
        state.accepted += 1;
        state.open.push((number, client.try_clone()?));

        let (requests, to_server) = (client.try_clone()?, server.try_clone()?);
        thread::spawn(move || pump(requests, to_server, || {}));
        let shared = self.clone();
        thread::spawn(move || {
            let is_silent = |state: &mut State| number < state.silent_below;
            pump(server, client, || shared.resumed.wait_while(&mut shared.state.lock(), is_silent));
            shared.state.lock().open.retain(|(open, _)| *open != number);
        });
        Ok(())
    }
}

fn pump(mut from: TcpStream, mut to: TcpStream, before_delivery: impl Fn()) {
    let mut buffer = [0; 16 * 1024];
    loop {
        let count = from.read(&mut buffer).unwrap_or(0);
        before_delivery();
        if count == 0 || to.write_all(&buffer[..count]).is_err() {
            _ = to.shutdown(Shutdown::Both);
            return;
        }
    }
}
