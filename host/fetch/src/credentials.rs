//! The credentials that Docker's `config.json` has for a registry.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use docker_credential::{CredentialRetrievalError as Error, DockerCredential, get_credential};
use oci_client::secrets::RegistryAuth;

/// The name under which `docker login` keeps the default registry's credentials.
const DOCKER_HUB: (&str, &str) = ("docker.io", "https://index.docker.io/v1/");
/// The user name that goes with an identity token at the registries that hand them out.
const TOKEN_USER: &str = "00000000-0000-0000-0000-000000000000";

pub(super) struct Credentials {
    pub auth: RegistryAuth,
    /// The advice that the user gets if the registry refuses access.
    pub if_refused: String,
}

impl Credentials {
    /// Looks up a host's credentials. If the file or a helper fails, access is anonymous, since the
    /// plugin may well be public.
    pub fn of(host: &str) -> Self {
        let found = get_credential(host).or_else(|error| match host == DOCKER_HUB.0 {
            true => get_credential(DOCKER_HUB.1),
            false => Err(error),
        });
        let auth = match found {
            Ok(DockerCredential::UsernamePassword(user, secret)) => {
                RegistryAuth::Basic(user, secret)
            }
            Ok(DockerCredential::IdentityToken(token)) => {
                RegistryAuth::Basic(TOKEN_USER.into(), token)
            }
            Err(error) => {
                let why = why_none(&error);
                let if_refused =
                    format!("{why}; log in with `docker login {host}` or `oras login`");
                return Self { auth: RegistryAuth::Anonymous, if_refused };
            }
        };
        Self {
            auth,
            if_refused: "the credentials from Docker's config.json do not allow it".into(),
        }
    }

    /// Returns each form in which a registry could echo the credentials.
    pub fn secrets(&self) -> Vec<String> {
        match &self.auth {
            RegistryAuth::Basic(user, secret) => {
                vec![STANDARD.encode(format!("{user}:{secret}")), secret.clone()]
            }
            _ => Vec::new(),
        }
    }
}

fn why_none(error: &Error) -> String {
    match error {
        Error::NoCredentialConfigured | Error::ConfigNotFound => {
            "Docker's config.json has no credentials for it".into()
        }
        Error::ConfigReadError => "Docker's config.json is missing or is not valid".into(),
        Error::CredentialDecodingError | Error::CredentialMismatchError => {
            "its entry in Docker's config.json is not valid".into()
        }
        Error::HelperCommunicationError | Error::MalformedHelperResponse => {
            "the credential helper in Docker's config.json is missing or broken".into()
        }
        // What the helper printed may hold the secret.
        Error::HelperFailure { helper, .. } => format!("{helper} gave no credentials"),
    }
}
