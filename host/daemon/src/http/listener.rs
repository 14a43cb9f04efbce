//! Accepts connections, and serves HTTP/1.1 on them within limits.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use axum::response::IntoResponse;
use http::header::CONNECTION;
use http::{HeaderValue, Request};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::ApiError;
use super::connection_timer::{CLIENT_TIMEOUT, ConnectionTimer, Phase, TimedStream};
use super::connections::{Connections, MAX_CONNECTIONS};
use super::shutdown::Shutdown;
use super::socket::{Address, Socket, Stream};
use super::tls::{Tls, TlsSettings};

/// These are answered beyond the limit, since a restart would not help a server that is busy.
const PROBES: [&str; 2] = ["/healthz", "/readyz"];
const MAX_HEAD_BYTES: usize = 64 << 10;
/// This is below the 30 seconds that Kubernetes gives a Pod to stop.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(20);
const LINGER: Duration = Duration::from_secs(2);

/// An extension on each request of a client whose certificate the client CA has signed.
#[derive(Clone, Copy)]
pub struct CertifiedClient;

pub struct Listener {
    socket: Socket,
    tls: Option<Tls>,
}

impl Listener {
    pub async fn bind(address: &Address, tls: Option<TlsSettings>) -> Result<Self> {
        let tls = tls.map(Tls::load).transpose()?;
        let socket = Socket::bind(address).await;
        Ok(Self { socket: socket.with_context(|| format!("cannot listen on {address}"))?, tls })
    }

    /// Logs `listening on URL`, and serves until it is closed.
    pub async fn serve(self, router: Router, shutdown: Shutdown) {
        let stop = &shutdown.closing;
        let Self { socket, mut tls } = self;
        match (&socket.address, &tls) {
            (Address::Tcp(address), None) => tracing::info!("listening on http://{address}"),
            (Address::Tcp(address), Some(_)) => tracing::info!("listening on https://{address}"),
            (unix, _) => tracing::info!("listening on {unix}"),
        }
        let mut connections = Connections::default();
        let tasks = TaskTracker::new();
        let mut each_second = tokio::time::interval(Duration::from_secs(1));
        // This turns each handler into a service now, which axum would otherwise do for each
        // request.
        let router = router.with_state(());
        loop {
            let accepted = tokio::select! {
                () = stop.cancelled() => break,
                accepted = socket.accept() => accepted,
                _ = each_second.tick() => {
                    tls.iter_mut().for_each(Tls::refresh);
                    continue;
                }
            };
            match accepted {
                Ok(stream) => {
                    let Some(slot) = connections.admit() else { continue };
                    let connection = ClientConnection {
                        router: router.clone(),
                        is_surplus: slot.is_surplus,
                        timer: slot.timer.clone(),
                        stop: stop.child_token(),
                        shutdown: shutdown.clone(),
                    };
                    let served = connection.open(stream, tls.as_mut().map(Tls::acceptor));
                    tasks.spawn(async move {
                        slot.evicted.run_until_cancelled(served).await;
                        drop(slot);
                    });
                }
                Err(error) => {
                    tracing::warn!("cannot accept a connection: {error}");
                    tokio::time::sleep(Duration::from_millis(200)).await;
                }
            }
        }
        drop(socket);
        tasks.close();
        if timeout(DRAIN_TIMEOUT, tasks.wait()).await.is_err() {
            tracing::warn!("gave up waiting for {} connections", tasks.len());
        }
    }
}

fn too_many_connections() -> ApiError {
    ApiError::unavailable(format!("the limit of {MAX_CONNECTIONS} connections is reached"))
}

struct ClientConnection {
    router: Router,
    /// A connection beyond the limit gets one answer, which is a refusal unless it is a probe.
    is_surplus: bool,
    timer: Arc<ConnectionTimer>,
    stop: CancellationToken,
    shutdown: Shutdown,
}

impl ClientConnection {
    async fn open(self, stream: Box<dyn Stream>, tls: Option<TlsAcceptor>) {
        let Some(tls) = tls else { return self.serve(stream, false).await };
        let handshake = timeout(CLIENT_TIMEOUT, tls.accept(stream));
        match self.stop.run_until_cancelled(handshake).await {
            Some(Ok(Ok(stream))) => {
                let is_certified = stream.get_ref().1.peer_certificates().is_some();
                self.serve(Box::new(stream), is_certified).await;
            }
            Some(Ok(Err(error))) => tracing::debug!("a TLS handshake failed: {error}"),
            Some(Err(_)) | None => {}
        }
    }

    async fn serve(self, stream: Box<dyn Stream>, is_certified: bool) {
        let timer = self.timer;
        timer.enter(Phase::Receiving);
        let routes = TowerToHyperService::new(self.router);
        let service = service_fn(|mut request: Request<Incoming>| {
            if is_certified {
                request.extensions_mut().insert(CertifiedClient);
            }
            timer.enter(Phase::Handling);
            let is_served = !self.is_surplus || PROBES.contains(&request.uri().path());
            let response = is_served.then(|| routes.call(request));
            let (timer, is_last) = (timer.clone(), self.shutdown.is_draining());
            async move {
                let mut response = match response {
                    Some(response) => response.await.into_response(),
                    None => too_many_connections().into_response(),
                };
                if is_last {
                    response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
                }
                timer.enter(Phase::Sending);
                Ok::<_, Infallible>(response)
            }
        });
        let mut stream = TimedStream { stream, timer: timer.clone() };
        {
            let mut http = http1::Builder::new();
            http.keep_alive(!self.is_surplus)
                .max_buf_size(MAX_HEAD_BYTES)
                .header_read_timeout(None);
            let mut exchange = pin!(http.serve_connection(TokioIo::new(&mut stream), service));
            let mut too_slow = pin!(timer.too_slow());
            let mut stopped = pin!(self.stop.cancelled());
            let mut is_closing = false;
            loop {
                tokio::select! {
                    biased;
                    _ = &mut exchange => break,
                    () = &mut too_slow => return,
                    () = &mut stopped, if !is_closing => {
                        is_closing = true;
                        exchange.as_mut().graceful_shutdown();
                    }
                }
            }
        }
        // Closing with a refused body unread would reset the connection, and lose the refusal.
        let mut nowhere = tokio::io::sink();
        let discard = timeout(LINGER, tokio::io::copy(&mut stream, &mut nowhere));
        self.stop.run_until_cancelled(discard).await;
    }
}
