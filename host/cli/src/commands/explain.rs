//! `trimtab explain`.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::Client;
use reqwest::header::HOST;
use serde_json::json;
use trimtab_contract::{Time, format_duration};
use trimtab_daemon::controller::EXPLAIN_ADDRESS;
use trimtab_daemon::controller::explain::{ExplainRequest, ExplainResponse, Explanation, Lines};
use trimtab_daemon::http::Address;

use super::{Exit, print, print_data};
use crate::render::{BOLD, DIM, plain, styled, tree};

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
    output: Output,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    Text,
    Json,
}

pub fn execute(args: Args) -> Result<Exit> {
    let Args { subject: (kind, name), namespace, address, output } = args;
    let query = ExplainRequest { kind: kind.into(), name, namespace };
    let answer = ask(&address, &query).with_context(|| {
        format!("cannot ask a controller at {address} (it must not use TLS; see --explain-listen)")
    })?;
    if !answer.working {
        tracing::warn!("this replica does not hold the {}: ask the one that does", answer.lease);
    } else if answer.subjects.is_empty() {
        tracing::error!(
            "there has been no pass for {}/{}: it does not exist, no running plugin reconciles it, \
             it is paused, or it is in another namespace or shard",
            query.kind,
            query.name
        );
    }
    match output {
        Output::Json => print_data(|out| writeln!(out, "{:#}", json!(answer.subjects))),
        Output::Text => print(|out| {
            answer.subjects.iter().enumerate().try_for_each(|(position, explanation)| {
                write!(out, "{}", if position == 0 { "" } else { "\n" })?;
                write_explanation(out, explanation, answer.now)
            })
        }),
    }?;
    Ok(Exit::failed_if(answer.subjects.is_empty()))
}

fn kind_and_name(text: &str) -> Result<(String, String)> {
    let parts = text.split_once('/').filter(|(kind, name)| !kind.is_empty() && !name.is_empty());
    let (kind, name) = parts.context("expected KIND/NAME, such as bundle/platform")?;
    Ok((kind.to_owned(), name.to_owned()))
}

fn ask(address: &Address, query: &ExplainRequest) -> Result<ExplainResponse> {
    #[expect(deprecated, reason = "ring is the one provider that is built in")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // A controller is asked directly and without TLS, so neither a proxy nor a root is wanted.
    let client = Client::builder().timeout(TIMEOUT).no_proxy().tls_certs_only([]);
    let (client, url) = match address {
        Address::Tcp(address) => (client, format!("http://{address}/explain")),
        Address::Unix(path) => {
            (client.unix_socket(path.clone()), "http://localhost/explain".into())
        }
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        let request = client.build()?.post(url).header(HOST, "localhost").json(query);
        let response = request.send().await?;
        let status = response.status();
        ensure!(status.is_success(), "it answers {status}; is that its --explain-listen?");
        response.json().await.context("the answer is not a controller's")
    })
}

fn write_explanation(out: &mut dyn Write, explanation: &Explanation, now: Time) -> io::Result<()> {
    let Explanation { plugin, subject, last_pass: pass, last_writes, report, next_pass } =
        explanation;
    let span =
        |from: Time, to: Time| format_duration(Duration::from_secs(to.since(from).as_secs()));
    let row = |out: &mut dyn Write, title: &str, text: &str| {
        writeln!(out, "  {}{}", styled(DIM, format!("{title:11}")), plain(text))
    };
    let rows = |out: &mut dyn Write, title: &str, lines: &Lines| {
        let titles = [title].into_iter().chain(std::iter::repeat(""));
        titles.zip(lines.iter()).try_for_each(|(title, line)| row(out, title, line))
    };

    writeln!(out, "{}", styled(BOLD, format!("{subject} ({plugin})")))?;
    let ago = span(pass.at, now);
    row(out, "Last pass", &format!("{ago} ago, took {}ms: {}", pass.duration_ms, pass.result))?;
    row(out, "Cause", &pass.cause)?;
    rows(out, "Problems", &pass.problems)?;
    rows(out, "Read", &pass.reads)?;
    if let Some(last) = last_writes {
        row(
            out,
            if last.sent { "Wrote" } else { "Planned" },
            &format!("{} ago", span(last.at, now)),
        )?;
        rows(out, "", &last.writes)?;
    }
    let next = next_pass.as_ref().map(|next| format!("in {}: {}", span(now, next.at), next.cause));
    row(out, "Next pass", next.as_deref().unwrap_or("when it, or anything that it read, changes"))?;
    let Some(report) = report else { return Ok(()) };
    match tree::parse_report(report) {
        Some(tree) => writeln!(out).and_then(|()| tree::write_report(out, &tree)),
        None => row(out, "Report", report.get()),
    }
}
