//! Finds the cluster and the user, by kubectl's rules.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context as _, Result, anyhow, bail};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use kube::Config;
use kube::config::{Cluster, Context, ExecAuthCluster, Kubeconfig, KubeconfigError};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject as _;

use super::proxy;

/// Reads the given file, else the files in `$KUBECONFIG`, else `~/.kube/config`, else the Pod's
/// ServiceAccount.
pub(super) fn load(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<Config> {
    let files = kubeconfig.map_or_else(usual_files, |path| vec![path.to_owned()]);
    match (files.is_empty(), context) {
        (false, _) => from_files(&files, context),
        (true, Some(context)) => bail!("there is no kubeconfig to find the context `{context}` in"),
        (true, None) if env::var_os("KUBERNETES_SERVICE_HOST").is_none() => bail!(
            "no cluster is configured: pass --kubeconfig, set KUBECONFIG, write ~/.kube/config \
             or run in a Pod"
        ),
        (true, None) => Config::incluster().context("cannot use the Pod's ServiceAccount"),
    }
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

fn from_files(files: &[PathBuf], context: Option<&str>) -> Result<Config> {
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
    let Some(name) = context.or(merged.current_context.as_deref()).filter(|name| !name.is_empty())
    else {
        bail!("the kubeconfig has no current context: pass --context (it has {listed})")
    };
    let chosen = merged.contexts.iter().find(|context| context.name == name);
    let Some(context) = chosen.and_then(|chosen| chosen.context.as_ref()) else {
        bail!("the kubeconfig has no context `{name}` (it has {listed})")
    };
    resolve(&merged, context).context("cannot use the kubeconfig")
}

/// kube's own loader is not used, because it fails on values of `NO_PROXY` that kubectl takes.
fn resolve(kubeconfig: &Kubeconfig, context: &Context) -> Result<Config> {
    let cluster = kubeconfig.clusters.iter().find(|cluster| cluster.name == context.cluster);
    let cluster = (cluster.and_then(|named| named.cluster.as_ref()))
        .with_context(|| format!("it has no cluster `{}`", context.cluster))?;
    let user = kubeconfig.auth_infos.iter().find(|user| Some(&user.name) == context.user.as_ref());
    let mut user = user.and_then(|named| named.auth_info.clone()).unwrap_or_default();
    user.token_file.take_if(|path| path.is_empty());
    if let Some(plugin) = user.exec.as_mut().filter(|plugin| plugin.provide_cluster_info) {
        plugin.cluster = Some(ExecAuthCluster::try_from(cluster)?);
    }

    let root_cert = authorities(cluster)?;
    let accept_invalid_certs = cluster.insecure_skip_tls_verify.unwrap_or(false);
    let server = given(&cluster.server).context("its cluster has no server")?;
    let scheme = match root_cert.is_some() || accept_invalid_certs {
        _ if server.contains("://") => "",
        true => "https://",
        false => "http://",
    };
    let url = format!("{scheme}{server}").parse().context("its server's URL is malformed")?;
    let proxy_url = proxy::choose(&url, given(&cluster.proxy_url), |name| env::var(name).ok())?;

    let mut config = Config::new(url);
    config.default_namespace = given(&context.namespace).unwrap_or("default").to_owned();
    config.root_cert = root_cert;
    config.accept_invalid_certs = accept_invalid_certs;
    config.tls_server_name = given(&cluster.tls_server_name).map(str::to_owned);
    config.proxy_url = proxy_url;
    config.auth_info = user;
    Ok(config)
}

fn authorities(cluster: &Cluster) -> Result<Option<Vec<Vec<u8>>>> {
    let pem =
        match (given(&cluster.certificate_authority_data), given(&cluster.certificate_authority)) {
            (Some(data), _) => (BASE64_STANDARD
                .decode(data.split_whitespace().collect::<String>()))
            .context("its certificate-authority-data is not base64")?,
            (None, Some(path)) => fs::read(path).with_context(|| format!("cannot read {path}"))?,
            (None, None) => return Ok(None),
        };
    let certificates = CertificateDer::pem_slice_iter(&pem).map(|der| der.map(|der| der.to_vec()));
    let certificates = certificates.collect::<Result<Vec<_>, _>>().ok().filter(|it| !it.is_empty());
    certificates.map(Some).context("its certificate authority is not PEM")
}

/// To kubectl, an empty string is the same as none.
fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}
