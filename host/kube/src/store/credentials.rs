//! Credentials that change while the process runs: an exec plugin's, or a token file's.
//!
//! kube runs a plugin three times for each client, renews neither certificates nor refused tokens,
//! and fails on a token file that ends in a newline. So it is handed only the results.

use std::fs;
use std::io::{self, ErrorKind, IsTerminal as _};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, ensure};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use http::HeaderValue;
use jiff::Timestamp;
use kube::config::{AuthInfo, ExecConfig, ExecInteractiveMode};
use secrecy::ExposeSecret as _;
use serde::Deserialize;
use serde_json::json;

/// A token file is read again this often, as client-go does.
const TOKEN_FILE_LIFETIME: Duration = Duration::from_secs(60);

/// The status of an `ExecCredential`. It has no `Debug`, so that no log can show it.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Credentials {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<String>,
}

impl Credentials {
    /// Reads the token file or runs the plugin, and returns for how long the result holds. It
    /// blocks.
    pub fn fetch(user: &AuthInfo) -> Result<(Self, Option<Duration>)> {
        let written = || {
            let token = user.token.as_ref().map(|token| token.expose_secret().trim().to_owned());
            Self { token, ..Self::default() }
        };
        let (credentials, lifetime) = match (&user.token_file, &user.exec) {
            (Some(path), _) => match fs::read_to_string(path) {
                Err(_) if user.token.is_some() => (written(), Some(TOKEN_FILE_LIFETIME)),
                text => {
                    let text =
                        text.with_context(|| format!("cannot read the token file {path}"))?;
                    ensure!(!text.trim().is_empty(), "the token file {path} is empty");
                    let token = Some(text.trim().to_owned());
                    (Self { token, ..Self::default() }, Some(TOKEN_FILE_LIFETIME))
                }
            },
            (None, Some(plugin)) if user.token.is_none() => run(plugin)?,
            _ => (written(), None),
        };
        let is_sendable =
            credentials.token.iter().all(|token| HeaderValue::try_from(token).is_ok());
        ensure!(is_sendable, "the token has characters that a header cannot hold");
        Ok((credentials, lifetime))
    }

    /// Returns the user with these credentials in place of their source.
    pub fn given_to(&self, user: &AuthInfo) -> AuthInfo {
        let mut user = AuthInfo { token_file: None, exec: None, ..user.clone() };
        user.token = self.token.clone().map(Into::into);
        if let (Some(certificate), Some(key)) =
            (&self.client_certificate_data, &self.client_key_data)
        {
            let encoded = |pem| BASE64_STANDARD.encode(format!("{pem}\n"));
            user.client_certificate_data = Some(encoded(certificate));
            user.client_key_data = Some(encoded(key).into());
        }
        user
    }
}

/// No error quotes the plugin's arguments or its output, since either may hold a credential. What
/// it writes to its standard error is meant for the user, and passes through.
fn run(plugin: &ExecConfig) -> Result<(Credentials, Option<Duration>)> {
    #[derive(Deserialize)]
    struct ExecCredential {
        status: Credentials,
    }

    let program = plugin.command.as_deref().context("the credential plugin has no command")?;
    let name = format!("the credential plugin {program}");
    let is_interactive =
        plugin.interactive_mode != Some(ExecInteractiveMode::Never) && io::stdin().is_terminal();
    let mut spec = json!({"interactive": is_interactive});
    if let Some(cluster) = &plugin.cluster {
        spec["cluster"] = json!(cluster);
    }
    let request = json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec});
    let variables = plugin.env.iter().flatten();
    let output = Command::new(program)
        .args(plugin.args.iter().flatten())
        .envs(variables.filter_map(|variable| variable.get("name").zip(variable.get("value"))))
        .env("KUBERNETES_EXEC_INFO", request.to_string())
        .stdin(if is_interactive { Stdio::inherit() } else { Stdio::null() })
        .stderr(Stdio::inherit())
        .output();
    let output = output.map_err(|error| match (error.kind(), &plugin.install_hint) {
        (ErrorKind::NotFound, Some(hint)) => anyhow!("{name} is not installed: {}", hint.trim()),
        (ErrorKind::NotFound, None) => anyhow!("{name} is not installed"),
        _ => anyhow!("cannot run {name}: {error}"),
    })?;
    ensure!(output.status.success(), "{name} failed with {}", output.status);

    let answer = str::from_utf8(&output.stdout).ok().and_then(|text| {
        let yaml = || Some(trimtab_yaml::documents(text).next()?.ok()?.value);
        serde_json::from_value(serde_json::from_str(text).ok().or_else(yaml)?).ok()
    });
    let ExecCredential { mut status } =
        answer.with_context(|| format!("{name} did not print an ExecCredential"))?;
    for field in
        [&mut status.token, &mut status.client_certificate_data, &mut status.client_key_data]
    {
        field.take_if(|text| text.is_empty());
    }
    let has_certificate =
        status.client_certificate_data.is_some() && status.client_key_data.is_some();
    ensure!(status.token.is_some() || has_certificate, "{name} gave no token and no certificate");
    let expiry = status.expiration_timestamp.take().map(|text| text.parse::<Timestamp>());
    let expiry = expiry.transpose().map_err(|_| anyhow!("{name} gave a malformed expiry"))?;
    let left = |expiry| Timestamp::now().duration_until(expiry).try_into().unwrap_or_default();
    Ok((status, expiry.map(left)))
}
