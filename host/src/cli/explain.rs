//! `trimtab explain`.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use http::{Request, header};
use http_body_util::BodyExt;
use hyper_util::rt::TokioIo;
use serde_json::json;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, UnixStream};
use trimtab_contract::outcome::Report;
use trimtab_contract::{Time, format_duration};

use super::{Status, print, print_data};
use crate::controller::EXPLAIN_ADDRESS;
use crate::controller::explain::{Answer, Explanation, Lines, Question};
use crate::render::tree::write_report;
use crate::render::{BOLD, DIM, plain, styled};
use crate::server::Address;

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

pub fn execute(args: Args) -> Result<Status> {
    let Args { subject: (kind, name), namespace, address, output } = args;
    let question = Question { kind, name, namespace };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let answer = runtime
        .block_on(async { tokio::time::timeout(TIMEOUT, ask(&address, &question)).await? })
        .with_context(|| {
            format!(
                "cannot ask a controller at {address} (it must not use TLS; see --explain-listen)"
            )
        })?;
    if !answer.working {
        tracing::warn!("this replica does not hold the {}: ask the one that does", answer.lease);
    } else if answer.subjects.is_empty() {
        tracing::error!(
            "there has been no pass for {}/{}: it does not exist, no running plugin reconciles it, \
             it is paused, or it is in another namespace or shard",
            question.kind,
            question.name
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
    Ok(Status::failed_if(answer.subjects.is_empty()))
}

fn kind_and_name(text: &str) -> Result<(String, String)> {
    let parts = text.split_once('/').filter(|(kind, name)| !kind.is_empty() && !name.is_empty());
    let (kind, name) = parts.context("expected KIND/NAME, such as bundle/platform")?;
    Ok((kind.to_owned(), name.to_owned()))
}

async fn ask(address: &Address, question: &Question) -> Result<Answer> {
    match address {
        Address::Tcp(address) => exchange(TcpStream::connect(address).await?, question).await,
        Address::Unix(path) => exchange(UnixStream::connect(path).await?, question).await,
    }
}

async fn exchange(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    question: &Question,
) -> Result<Answer> {
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    let request = Request::post("/explain")
        .header(header::HOST, "localhost")
        .header(header::CONTENT_TYPE, "application/json");
    let response = sender.send_request(request.body(json!(question).to_string())?).await?;
    if !response.status().is_success() {
        bail!("it answers {}; is that its --explain-listen?", response.status());
    }
    let body = response.into_body().collect().await?.to_bytes();
    serde_json::from_slice(&body).context("the answer is not a controller's")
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
    match serde_json::from_str::<Report>(report.get()) {
        Ok(tree) => writeln!(out).and_then(|()| write_report(out, &tree)),
        Err(_) => row(out, "Report", report.get()),
    }
}
