//! Limits a pass to the rights of the ServiceAccount that its subject names, or else the plugin's
//! own.
//!
//! The API server judges the writes. Reads come from a cache that all subjects share, so the host
//! must ask about each before it looks, or the answer would tell what exists.

use trimtab_contract::cluster::ReadError;
use trimtab_contract::kinds::Kind;
use trimtab_contract::outcome::{Event, Finalizer, Outcome};
use trimtab_contract::{GroupKind, ObjectKey};

use super::{Subject, View};
use crate::guest::{CallError, CallErrorKind};
use crate::plugin::Plugin;
use crate::rbac::Right;
use crate::store::{ServiceAccount, WatchScope};

/// Returns the account that a subject names, or why it cannot be acted for.
pub(super) fn named_account(
    plugin: &Plugin,
    subject: &Subject,
) -> Result<Option<ServiceAccount>, String> {
    let kind = subject.key.group_kind();
    let Some(impersonation) = plugin.entries_for(&kind).find_map(|of| of.impersonate.as_ref())
    else {
        return Ok(None);
    };
    let object = subject.object.parse();
    let named = object.at(&impersonation.path);
    if named.is_null() && impersonation.optional {
        return Ok(None);
    }
    let text = named.as_str().unwrap_or_default();
    let (parts, form) = match &subject.key.namespace {
        Some(namespace) => (Some((namespace.as_str(), text)), "in its own namespace"),
        None => (text.split_once('/'), "as NAMESPACE/NAME"),
    };
    // A colon would let a name reach into another part of the username.
    let is_name = |name: &str| {
        !name.is_empty()
            && name.bytes().all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'))
    };
    let field = impersonation.path[1..].replace('/', ".");
    match parts.filter(|(namespace, name)| is_name(namespace) && is_name(name)) {
        Some((namespace, name)) => {
            Ok(Some(ServiceAccount { namespace: namespace.into(), name: name.into() }))
        }
        None => Err(format!("{field} must name a ServiceAccount {form}")),
    }
}

impl View {
    pub(super) fn service_account(&self) -> Option<&ServiceAccount> {
        self.account.as_ref().ok()?.as_ref().or(self.plugin.service_account.as_ref())
    }

    /// Returns what stands in for the plugin's call, if it may not see its subject or cannot act as
    /// the subject's account.
    pub(super) fn in_place_of_call(&self, leaving: bool) -> Option<Result<Outcome, CallError>> {
        if let Err(error) = self.authorize_call() {
            self.read_log.lock().met_outage |= matches!(error, ReadError::Unavailable(_));
            return Some(Err(CallErrorKind::Transient.because(error)));
        }
        let account = match &self.account {
            Ok(account) => account.as_ref()?,
            Err(why) => return Some(Err(CallErrorKind::Invalid.because(why))),
        };
        // RBAC goes on honouring the bindings of an account that was deleted.
        let why = format!("{account} does not exist, so nothing is changed or deleted");
        Some(match self.exists(account) {
            Ok(true) => return None,
            // The account is often the first to go with its namespace, which must not be held up.
            Ok(false) if leaving => Ok(Outcome {
                finalizer: Finalizer::Release,
                events: vec![Event {
                    warning: true,
                    reason: "ServiceAccountNotFound".into(),
                    message: why,
                }],
                ..Outcome::default()
            }),
            Ok(false) => Err(CallErrorKind::Invalid.because(why)),
            Err(error) => {
                self.read_log.lock().met_outage |= matches!(error, ReadError::Unavailable(_));
                Err(CallErrorKind::Transient.because(format!("cannot act as {account}: {error}")))
            }
        })
    }

    /// The controller's rights must not lend a plugin with its own account what that one lacks.
    fn authorize_call(&self) -> Result<(), ReadError> {
        let Some(own) = &self.plugin.service_account else { return Ok(()) };
        let Subject { kind, key, .. } = self.subject()?;
        self.ask(own, right("list", kind, key.namespace.as_deref(), Some(&key.name)))?;
        let named = self.account.iter().flatten();
        named.map(ServiceAccount::impersonation).try_for_each(|right| self.ask(own, right))
    }

    fn exists(
        &self,
        ServiceAccount { namespace, name }: &ServiceAccount,
    ) -> Result<bool, ReadError> {
        let filter = self.plugin.grants.impersonating(namespace, name).ok_or_else(|| {
            ReadError::Denied("the plugin's `grants` do not list it under `impersonate`".into())
        })?;
        if self.store.authorizer().is_none() {
            return Ok(true);
        }
        let scope =
            WatchScope { filter, ..self.scope(&GroupKind::new("", "ServiceAccount"), None)? };
        let GroupKind { group, kind } = scope.kind.id.clone();
        let key = ObjectKey { group, kind, namespace: Some(namespace.clone()), name: name.clone() };
        Ok(self.fetch_as_host(&scope, &key)?.is_some_and(|account| !account.is_deleting()))
    }

    /// Fails unless the account may read this object. The subject needs no right, and nor does its
    /// CRD, which discovery shows to everyone.
    pub(super) fn authorize_get(&self, kind: &Kind, key: &ObjectKey) -> Result<(), ReadError> {
        let is_public = |subject: &Subject| {
            subject.key == *key
                || kind.id.is("apiextensions.k8s.io", "CustomResourceDefinition")
                    && key.name == format!("{}.{}", subject.kind.plural, subject.kind.id.group)
        };
        let is_controller = self.account == Ok(None) && self.plugin.service_account.is_none();
        match is_controller || self.subject().is_ok_and(is_public) {
            true => Ok(()),
            false => self.authorize("get", kind, key.namespace.as_deref(), Some(&key.name)),
        }
    }

    /// Fails unless the account, if there is one, may use this verb.
    pub(super) fn authorize(
        &self,
        verb: &'static str,
        kind: &Kind,
        namespace: Option<&str>,
        name: Option<&str>,
    ) -> Result<(), ReadError> {
        let named = self.account.as_ref().map_err(|why| ReadError::Denied(why.clone()))?;
        match (named, &self.plugin.service_account) {
            (Some(account), _) => self.ask(account, right(verb, kind, namespace, name)),
            // Its role is generated, and has what a watch takes.
            (None, Some(own)) => self.ask(own, right("list", kind, namespace, name)),
            (None, None) => Ok(()),
        }
    }

    fn ask(&self, account: &ServiceAccount, right: Right) -> Result<(), ReadError> {
        let Some(authorizer) = self.store.authorizer() else { return Ok(()) };
        // One answer about many objects serves many reads. A tenant seldom has all namespaces.
        let on_all = Right { name: None, ..right.clone() };
        let is_own = self.plugin.service_account.as_ref() == Some(account);
        let anywhere = is_own.then(|| Right { namespace: None, ..on_all.clone() });
        for wider in anywhere.iter().chain([&on_all, &right]) {
            if authorizer.allows(account, wider)? {
                return Ok(());
            }
        }
        Err(ReadError::Denied(format!("{account} may not {right}")))
    }
}

fn right(verb: &'static str, kind: &Kind, namespace: Option<&str>, name: Option<&str>) -> Right {
    let right = Right::new(verb, &kind.id.group, &kind.plural).in_namespace(namespace);
    Right { name: name.map(str::to_owned), ..right }
}
