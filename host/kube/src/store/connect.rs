//! Finds the cluster and the credentials for it.

use std::env;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context as _, anyhow, bail};
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use kube::{Client, Config};
use parking_lot::Mutex;

/// The way to one API server. Clones share their connections.
#[derive(Clone)]
pub struct Connection {
    config: Arc<Config>,
    /// The current client, and the time when it was made.
    client: Arc<Mutex<(Client, Instant)>>,
}

/// Follows kubectl's rules: the given file, else the files in `$KUBECONFIG`, else `~/.kube/config`,
/// else the Pod's ServiceAccount. It sends nothing, so the API server need not be up.
pub async fn connect(
    kubeconfig: Option<&Path>,
    context: Option<&str>,
) -> anyhow::Result<Connection> {
    // This fails only if a provider is installed already.
    #[expect(deprecated, reason = "ring is the one provider that is built in")]
    let _ = rustls::crypto::ring::default_provider().install_default();

    let files = kubeconfig.map_or_else(usual_files, |path| vec![path.to_owned()]);
    let mut config = match (files.is_empty(), context) {
        (false, _) => from_files(&files, context).await?,
        (true, Some(context)) => bail!("there is no kubeconfig to find the context `{context}` in"),
        (true, None) if env::var_os("KUBERNETES_SERVICE_HOST").is_none() => bail!(
            "no cluster is configured: pass --kubeconfig, set KUBECONFIG, write ~/.kube/config \
             or run in a Pod"
        ),
        (true, None) => Config::incluster().context("cannot use the Pod's ServiceAccount")?,
    };
    // The client's retries would go on after the Lease has lapsed, and repeat writes that may have
    // happened.
    config.default_retry = false;
    let config = Arc::new(config);
    let client = new_client(config.clone()).await?;
    Ok(Connection { config, client: Arc::new(Mutex::new((client, Instant::now()))) })
}

impl Connection {
    /// Returns a client that has no deadlines and no retries. Call this for each request, since the
    /// client is replaced after a connection goes silent.
    pub fn client(&self) -> Client {
        self.client.lock().0.clone()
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
        {
            let made = &mut self.client.lock().1;
            if *made > suspect_since {
                return;
            }
            *made = Instant::now();
        }
        match new_client(self.config.clone()).await {
            Ok(client) => *self.client.lock() = (client, Instant::now()),
            Err(error) => tracing::warn!("{error:#}"),
        }
    }
}

/// Builds a client on a blocking thread, because that may run a credential plugin.
async fn new_client(config: Arc<Config>) -> anyhow::Result<Client> {
    let url = without_user(&config.cluster_url);
    let client = tokio::task::spawn_blocking(move || Client::try_from(Config::clone(&config)));
    client
        .await?
        .map_err(|error| anyhow!("cannot set up a client for {url}: {}", root_cause(&error)))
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

fn usual_files() -> Vec<PathBuf> {
    match env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
        Some(list) => {
            let (found, mut missing): (Vec<_>, Vec<_>) =
                env::split_paths(&list).partition(|path| path.exists());
            // If no file exists, the first is kept so that reading it fails. Falling back could
            // reach a cluster that was not meant.
            missing.truncate(1);
            if found.is_empty() { missing } else { found }
        }
        None => {
            let default = env::home_dir().map(|home| home.join(".kube/config"));
            default.into_iter().filter(|path| path.exists()).collect()
        }
    }
}

async fn from_files(files: &[PathBuf], context: Option<&str>) -> anyhow::Result<Config> {
    let mut merged = Kubeconfig::default();
    for file in files {
        let read = Kubeconfig::read_from(file).and_then(|next| merged.merge(next));
        merged = read.map_err(|error| {
            let why = match error {
                KubeconfigError::ReadConfig(error, _) => error.to_string(),
                // The parser's own message quotes the file, credentials and all.
                KubeconfigError::Parse(error) => match error.location() {
                    Some(at) => format!("it is malformed at line {}", at.line()),
                    None => "it is malformed".to_owned(),
                },
                other => other.to_string(),
            };
            anyhow!("cannot read the kubeconfig {}: {why}", file.display())
        })?;
    }
    let known: Vec<_> = merged.contexts.iter().map(|context| context.name.as_str()).collect();
    let listed = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
    match context.or(merged.current_context.as_deref()).filter(|name| !name.is_empty()) {
        None => bail!("the kubeconfig has no current context: pass --context (it has {listed})"),
        Some(name) if !known.contains(&name) => {
            bail!("the kubeconfig has no context `{name}` (it has {listed})")
        }
        Some(_) => {}
    }
    let options = KubeConfigOptions { context: context.map(str::to_owned), ..Default::default() };
    let config = Config::from_custom_kubeconfig(merged, &options).await;
    config.map_err(|error| anyhow!("cannot use the kubeconfig: {error}"))
}
