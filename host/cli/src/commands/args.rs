//! Flags that several commands share.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use tokio::time::timeout;
use trimtab_contract::manifest::is_plugin_name;
use trimtab_contract::{Time, parse_duration};
use trimtab_core::clock::Clock;
use trimtab_daemon::http::{Access, Address, Identity};
use trimtab_kube::KubernetesStore;
use trimtab_load::PluginSources;

use super::logging::LogArgs;
use crate::builtins;
use crate::problems::{Problem, ensure_valid_configuration};

#[derive(clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub struct GlobalArgs {
    /// The configuration file
    #[arg(short, long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Load every *.wasm in this folder; may be repeated
    #[arg(long, global = true, value_name = "DIR")]
    pub plugin_dir: Vec<PathBuf>,
    #[command(flatten)]
    pub log: LogArgs,
}

impl GlobalArgs {
    pub fn sources(&self) -> PluginSources {
        PluginSources {
            config_file: self.config.clone(),
            plugin_dirs: self.plugin_dir.clone(),
            ..builtins::sources()
        }
    }
}

#[derive(clap::Args)]
pub struct FileArgs {
    /// Files, folders (read recursively), or - for standard input
    #[arg(short = 'f', long = "filename", required = true, num_args = 1.., value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// The namespace of objects that name none
    #[arg(short, long, default_value = "default", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub namespace: String,
    /// The time that plugins see, in RFC 3339 [default: the present]
    #[arg(long, value_name = "TIME")]
    pub now: Option<Time>,
}

impl FileArgs {
    pub fn clock(&self) -> Clock {
        Clock::stopped_at_or_now(self.now)
    }
}

#[derive(Clone, Copy, clap::Args)]
pub struct StrictArgs {
    /// Fail on all that a cluster would refuse, drop or leave undecided, and do not only warn
    #[arg(long = "strict")]
    pub enabled: bool,
}

impl StrictArgs {
    /// Returns whether these problems fail the command. An invalid configuration is bad input.
    pub fn fails_on(self, problems: &[Problem]) -> Result<bool> {
        if self.enabled {
            ensure_valid_configuration(problems)?;
        }
        Ok(self.enabled && !problems.is_empty())
    }
}

#[derive(clap::Args)]
pub struct TemplateArgs {
    /// Also judge the template of each Deployment, StatefulSet, DaemonSet, Job and CronJob as a Pod
    #[arg(long)]
    pod_templates: bool,
}

impl TemplateArgs {
    /// Returns the sources of the plugins, with these policies for those that take any.
    pub fn sources(&self, policies: &[PathBuf], global: &GlobalArgs) -> PluginSources {
        let mut sources = PluginSources { policies: policies.to_vec(), ..global.sources() };
        sources
            .policy_settings
            .extend(self.pod_templates.then(|| ("podTemplates".into(), true.into())));
        sources
    }
}

#[derive(clap::Args)]
pub struct ClusterArgs {
    /// The kubeconfig file [default: as kubectl, then the Pod's ServiceAccount]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig context [default: the current one]
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,
}

impl ClusterArgs {
    /// Connects to the cluster, and fails at once unless the API server answers.
    pub fn open(
        &self,
        runtime: &tokio::runtime::Runtime,
        options: trimtab_kube::StoreOptions,
    ) -> Result<KubernetesStore> {
        Ok(self.connect(runtime, options)?.0)
    }

    /// Is like [`open`](Self::open), and also returns the connection.
    pub fn connect(
        &self,
        runtime: &tokio::runtime::Runtime,
        options: trimtab_kube::StoreOptions,
    ) -> Result<(KubernetesStore, trimtab_kube::Connection)> {
        self.connect_within(Duration::MAX, runtime, options)
    }

    /// A credential plugin that takes longer than `limit` goes on, and the runtime waits for it when
    /// it is dropped.
    pub fn connect_within(
        &self,
        limit: Duration,
        runtime: &tokio::runtime::Runtime,
        options: trimtab_kube::StoreOptions,
    ) -> Result<(KubernetesStore, trimtab_kube::Connection)> {
        let connecting = trimtab_kube::connect(self.kubeconfig.as_deref(), self.context.as_deref());
        let connection = (runtime.block_on(async { timeout(limit, connecting).await }))
            .map_err(|_| anyhow!("the kubeconfig's credential plugin did not answer in time"))??;
        let url = connection.url();
        let store = KubernetesStore::new(connection.clone(), runtime.handle().clone(), options);
        store.served_kinds().with_context(|| format!("cannot use the cluster at {url}"))?;
        Ok((store, connection))
    }
}

/// The command must have an argument group `tls`, of the flags that turn TLS on.
#[derive(clap::Args)]
pub struct AccessArgs {
    /// The PEM certificate; it is read again when it changes
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Let in clients whose certificate this CA has signed
    #[arg(long, value_name = "FILE", requires = "tls")]
    pub client_ca: Option<PathBuf>,
    /// Let in clients that send this file's content as a bearer token
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Let in anyone, even beyond loopback
    #[arg(long, conflicts_with_all = ["client_ca", "token_file"])]
    allow_unauthenticated: bool,
    /// How long to go on answering after SIGTERM, while a Service still sends requests [default: 5s
    /// with TLS, else 0s]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    shutdown_delay: Option<Duration>,
}

impl AccessArgs {
    pub fn identity(&self) -> Option<Identity> {
        let (certificate, key) = self.tls_cert.clone().zip(self.tls_key.clone())?;
        Some(Identity::Files { certificate, key })
    }

    pub fn shutdown_delay(&self, uses_tls: bool) -> Duration {
        self.shutdown_delay.unwrap_or(Duration::from_secs(if uses_tls { 5 } else { 0 }))
    }

    /// Returns who may call plugins at this address, or `None` if that would be anyone and the user
    /// has not allowed it.
    pub fn at(&self, address: &Address, uses_tls: bool) -> Result<Option<Access>> {
        let (client_ca, token_file) = (self.client_ca.as_deref(), self.token_file.as_deref());
        let access = Access::new(address, uses_tls, client_ca, token_file)?;
        let is_meant = address.is_local() || access.authenticates() || self.allow_unauthenticated;
        Ok(is_meant.then_some(access))
    }

    /// Is like [`at`](Self::at), for a command that is of no use unless plugins can be called.
    pub fn required_at(&self, address: &Address, uses_tls: bool) -> Result<Access> {
        self.at(address, uses_tls)?.with_context(|| {
            format!(
                "anyone who reaches {address} could call the plugins; give --token-file or \
                 --client-ca, or else --allow-unauthenticated"
            )
        })
    }
}

pub fn dns_label(text: &str) -> Result<String> {
    ensure!(is_plugin_name(text), "it must be at most 63 lower-case letters, digits and hyphens");
    Ok(text.to_owned())
}

pub fn base_url(text: &str) -> Result<String> {
    let url: http::Uri = text.parse()?;
    let host = url.authority().context("it needs a scheme and a host")?;
    ensure!(url.scheme_str() == Some("https"), "the API server calls only https");
    ensure!(
        !host.as_str().contains('@') && !text.contains(['?', '#']),
        "it may have no user, query or fragment"
    );
    Ok(text.trim_end_matches('/').to_owned())
}
