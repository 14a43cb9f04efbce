//! `trimtab explain`.

use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, ensure};
use reqwest::Client;
use reqwest::header::HOST;
use reqwest::redirect::Policy;
use serde_json::json;
use trimtab_daemon::controller::EXPLAIN_ADDRESS;
use trimtab_daemon::controller::explain::{ExplainRequest, ExplainResponse};
use trimtab_daemon::http::Address;

use super::output::{Exit, print, print_data};
use crate::render::explain::write_explanations;

const TIMEOUT: Duration = Duration::from_secs(30);

/// Ask a running controller what it last did for an object, and why it runs next
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  trimtab explain bundle/platform
  kubectl exec -n trimtab-system POD -- trimtab explain application/shop -n shop -o json")]
pub struct Args {
    /// The subject, as in bundle/platform or databases.acme.example/orders
    #[arg(value_name = "KIND/NAME", value_parser = kind_and_name)]
    subject: (String, String),
    /// Its namespace [default: any]
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<String>,
    /// The controller's --explain-listen, or its --listen if that is on loopback
    #[arg(long, default_value = EXPLAIN_ADDRESS, value_name = "ADDR")]
    address: Address,
    /// What to print
    #[arg(short, long, value_enum, default_value = "text", value_name = "FORMAT")]
    output: ExplainFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ExplainFormat {
    Text,
    Json,
}

pub fn execute(args: Args) -> Result<Exit> {
    let Args { subject: (kind, name), namespace, address, output } = args;
    let request = ExplainRequest { kind: kind.into(), name, namespace };
    let response = ask(&address, &request).with_context(|| {
        format!("cannot ask a controller at {address} (it must not use TLS; see --explain-listen)")
    })?;
    if !response.working {
        tracing::warn!("this replica does not hold the {}: ask the one that does", response.lease);
    } else if response.subjects.is_empty() {
        tracing::error!(
            "there has been no pass for {}/{}: it does not exist, no running plugin reconciles it, \
             it is paused, or it is in another namespace or shard",
            request.kind,
            request.name
        );
    }
    match output {
        ExplainFormat::Json => print_data(|out| writeln!(out, "{:#}", json!(response.subjects))),
        ExplainFormat::Text => print(|out| write_explanations(out, &response)),
    }?;
    Ok(Exit::failed_if(response.subjects.is_empty()))
}

fn kind_and_name(text: &str) -> Result<(String, String)> {
    let parts = text.split_once('/').filter(|(kind, name)| !kind.is_empty() && !name.is_empty());
    let (kind, name) = parts.context("expected KIND/NAME, such as bundle/platform")?;
    Ok((kind.to_owned(), name.to_owned()))
}

fn ask(address: &Address, request: &ExplainRequest) -> Result<ExplainResponse> {
    #[expect(deprecated, reason = "ring is the one provider that is built in")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // A controller is asked directly and without TLS, so neither a proxy nor a root is wanted.
    let client = Client::builder().timeout(TIMEOUT).no_proxy().tls_certs_only([]);
    // A controller never redirects, so a redirect is reported and not followed.
    let client = client.redirect(Policy::none());
    let (client, url) = match address {
        Address::Tcp(address) => (client, format!("http://{address}/explain")),
        Address::Unix(path) => {
            (client.unix_socket(path.clone()), "http://localhost/explain".into())
        }
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        let post = client.build()?.post(url).header(HOST, "localhost").json(request);
        let response =
            post.send().await.map_err(|error| anyhow!("{}", Error::from(error).root_cause()))?;
        let status = response.status();
        ensure!(status.is_success(), "it answers {status}; is that its --explain-listen?");
        response.json().await.context("the answer is not a controller's")
    })
}
