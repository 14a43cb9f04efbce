//! The way to an API server, with credentials that are kept current.

use std::error::Error;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, anyhow};
use http::HeaderValue;
use http::header::USER_AGENT;
use hyper_util::client::legacy::{self, connect::HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::ConfigExt as _;
use kube::{Client, Config};
use parking_lot::Mutex;
use tokio::task::spawn_blocking;
use tower::{BoxError, ServiceBuilder};

use super::credentials::Credentials;
use super::kubeconfig;

const AGENT: &str = concat!("trimtab/", env!("CARGO_PKG_VERSION"));

/// Credentials are fetched no more often than this, even if they are refused or come expired.
const FETCH_PAUSE: Duration = Duration::from_secs(5);

/// The way to one API server. Clones share their connections.
#[derive(Clone)]
pub struct Connection {
    config: Arc<Config>,
    session: Arc<Mutex<Session>>,
    /// The time of the last refresh. Whoever replaces the session holds this lock, so requests that
    /// fail together run a credential plugin once.
    refreshed: Arc<tokio::sync::Mutex<Option<Instant>>>,
}

struct Session {
    client: Client,
    /// A connection that has carried a list keeps a large buffer, and a watch would hold on to that.
    watch_client: Client,
    made: Instant,
    credentials: Credentials,
    expiry: Option<Instant>,
}

/// Follows kubectl's rules: the given file, else the files in `$KUBECONFIG`, else `~/.kube/config`,
/// else the Pod's ServiceAccount. It sends nothing, so the API server need not be up.
pub async fn connect(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<Connection> {
    // This fails only if a provider is installed already.
    #[expect(deprecated, reason = "ring is the one provider that is built in")]
    let _ = rustls::crypto::ring::default_provider().install_default();

    let mut config = kubeconfig::load(kubeconfig, context)?;
    // The client's retries would go on after the Lease has lapsed, and repeat writes that may have
    // happened.
    config.default_retry = false;
    config.headers.push((USER_AGENT, HeaderValue::from_static(AGENT)));
    let connecting = spawn_blocking(move || {
        let (credentials, lifetime) = fetch_credentials(&config)?;
        let session = Arc::new(Mutex::new(Session::new(&config, credentials, after(lifetime))?));
        Ok(Connection { config: Arc::new(config), session, refreshed: Arc::default() })
    });
    connecting.await?
}

impl Connection {
    /// Returns a client that has no deadlines and no retries. Call this for each request, since the
    /// client is replaced when its credentials expire or a connection goes silent.
    pub async fn client(&self) -> Client {
        self.refresh_if_expired().await;
        self.session.lock().client.clone()
    }

    /// Is like [`client`](Self::client), but has connections that only watches use.
    pub(super) async fn watch_client(&self) -> Client {
        self.refresh_if_expired().await;
        self.session.lock().watch_client.clone()
    }

    async fn refresh_if_expired(&self) {
        let is_expired = |session: &Session| session.expiry.is_some_and(|at| at <= Instant::now());
        if is_expired(&self.session.lock()) {
            self.refresh(false, is_expired).await;
        }
    }

    /// Fetches the credentials again after the server has refused a request that was sent at
    /// `sent`. Returns whether there is a newer client to try.
    pub(super) async fn reauthenticate(&self, sent: Instant) -> bool {
        self.refresh(true, |session| session.made <= sent).await;
        self.session.lock().made > sent
    }

    pub(super) fn impersonates(&self) -> bool {
        let user = &self.config.auth_info;
        user.impersonate.is_some() || user.impersonate_groups.is_some()
    }

    pub fn url(&self) -> String {
        without_user(&self.config.cluster_url)
    }

    /// Returns the context's namespace, or the Pod's.
    pub fn default_namespace(&self) -> &str {
        &self.config.default_namespace
    }

    /// Gives up the pooled connections that were open at `suspect_since`. When one has gone silent
    /// the rest have too, and each would cost a request its whole deadline.
    pub async fn renew(&self, suspect_since: Instant) {
        // A refresh that is under way may be waiting for a person to log in.
        let Ok(turn) = self.refreshed.clone().try_lock_owned() else { return };
        if self.session.lock().made > suspect_since {
            return;
        }
        let credentials = self.session.lock().credentials.clone();
        self.change_session(move |connection| {
            let _turn = turn;
            connection.replace_client(credentials)
        })
        .await;
    }

    /// Fetches the credentials if that is still needed once it is this caller's turn. If it fails,
    /// the old ones stay in use.
    async fn refresh(&self, was_refused: bool, is_needed: impl Fn(&Session) -> bool) {
        let mut refreshed = self.refreshed.clone().lock_owned().await;
        if !is_needed(&self.session.lock())
            || refreshed.is_some_and(|at| at.elapsed() < FETCH_PAUSE)
        {
            return;
        }
        self.change_session(move |connection| {
            let fetched = fetch_credentials(&connection.config);
            *refreshed = Some(Instant::now());
            let (credentials, lifetime) = fetched?;
            // A new client also reads a certificate's files again.
            if was_refused || credentials != connection.session.lock().credentials {
                connection.replace_client(credentials)?;
            }
            connection.session.lock().expiry = after(lifetime);
            Ok(())
        })
        .await;
    }

    /// Runs a change on a blocking thread, where it ends even if its caller gives up.
    async fn change_session(&self, change: impl FnOnce(&Self) -> Result<()> + Send + 'static) {
        let connection = self.clone();
        if let Ok(Err(error)) = spawn_blocking(move || change(&connection)).await {
            tracing::warn!("{error:#}");
        }
    }

    fn replace_client(&self, credentials: Credentials) -> Result<()> {
        let new = Session::new(&self.config, credentials, None)?;
        let mut session = self.session.lock();
        *session = Session { made: Instant::now(), expiry: session.expiry, ..new };
        Ok(())
    }
}

impl Session {
    fn new(config: &Config, credentials: Credentials, expiry: Option<Instant>) -> Result<Self> {
        let client = new_client(config, &credentials)?;
        let watch_client = new_client(config, &credentials)?;
        Ok(Self { client, watch_client, made: Instant::now(), credentials, expiry })
    }
}

fn fetch_credentials(config: &Config) -> Result<(Credentials, Option<Duration>)> {
    let url = without_user(&config.cluster_url);
    Credentials::fetch(&config.auth_info)
        .with_context(|| format!("cannot set up a client for {url}: its credentials cannot be had"))
}

fn after(lifetime: Option<Duration>) -> Option<Instant> {
    Instant::now().checked_add(lifetime?.max(FETCH_PAUSE))
}

fn new_client(config: &Config, credentials: &Credentials) -> Result<Client> {
    let url = without_user(&config.cluster_url);
    let mut config = config.clone();
    config.auth_info = credentials.given_to(&config.auth_info);
    let client = match config.proxy_url {
        Some(_) => Client::try_from(config),
        None => direct_client(config),
    };
    client.map_err(|error| anyhow!("cannot set up a client for {url}: {}", root_cause(&error)))
}

/// kube's own client leaves Nagle's algorithm on, which holds up the first request of each
/// connection by 40 ms. Each watch has a connection, and passes wait for it.
fn direct_client(config: Config) -> kube::Result<Client> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(config.connect_timeout);
    let http = legacy::Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .build(config.rustls_https_connector_with_connector(tcp)?);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(http);
    Ok(Client::new(service, config.default_namespace))
}

/// Returns the innermost cause, which says what happened, unless it would quote a credential
/// plugin's output or a proxy's password.
pub(super) fn root_cause(error: &(dyn Error + 'static)) -> String {
    let causes = || anyhow::Chain::new(error);
    let withheld = causes().find_map(|cause| match cause.downcast_ref() {
        Some(
            kube::Error::ProxyProtocolDisabled { .. }
            | kube::Error::ProxyProtocolUnsupported { .. },
        ) => Some("its kind of proxy is not supported"),
        _ if cause.is::<kube::client::AuthError>() => {
            Some("its credentials cannot be had; if a plugin gives them, run that to see why")
        }
        _ => None,
    });
    withheld.map_or_else(|| causes().last().unwrap_or(error).to_string(), str::to_owned)
}

fn without_user(url: &http::Uri) -> String {
    let user = url.authority().and_then(|authority| authority.as_str().rsplit_once('@'));
    url.to_string().replacen(&user.map(|(user, _)| format!("{user}@")).unwrap_or_default(), "", 1)
}
