//! Grants as they are shown to people and to programs.

use serde::Serialize;
use trimtab_contract::endpoints::{EndpointGrant, Method};
use trimtab_contract::manifest::{ANY, Grant, Verb};
use trimtab_contract::{GroupKind, Selector};

use super::{Grants, Permit};

#[derive(PartialEq, Serialize)]
pub struct ListedPermits {
    reads: Vec<ListedPermit>,
    writes: Vec<ListedPermit>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    fetches: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    impersonate: Vec<Grant>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    endpoints: Vec<EndpointGrant>,
    /// Whether it may both read the data of Secrets and reach outside the cluster.
    #[serde(rename = "maySendSecrets", skip_serializing_if = "std::ops::Not::not")]
    pub may_send_secrets: bool,
}

/// A permit in the notation of a manifest.
#[derive(PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct ListedPermit {
    #[serde(flatten)]
    grant: Grant,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    subject_only: bool,
    /// Whether it lists `namespaces`, and reaches only the subject's among them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    subject_namespace_only: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    reveals_secrets: bool,
}

impl ListedPermits {
    pub fn of(grants: &Grants) -> Self {
        let list = |permits: &[Permit]| permits.iter().map(ListedPermit::of).collect();
        let impersonate = grants.service_accounts.iter().map(|it| it.grant.clone()).collect();
        let (reads, writes) = (list(&grants.reads), list(&grants.writes));
        let (fetches, endpoints) = (grants.fetches, grants.endpoints.clone());
        let may_send_secrets =
            grants.reads.iter().any(|it| it.reveals_secrets) && (fetches || !endpoints.is_empty());
        Self { reads, writes, fetches, impersonate, endpoints, may_send_secrets }
    }

    pub fn lines(&self) -> Vec<String> {
        let accounts =
            self.impersonate.iter().map(|Grant { namespaces, names, selector, .. }| {
                format!("impersonate ServiceAccount{}", scope_words(namespaces, names, selector))
            });
        let permits = self.reads.iter().chain(&self.writes).map(ListedPermit::line);
        let fetches = self.fetches.then(|| "fetch from the prefixes under `sources`".into());
        let endpoints = self.endpoints.iter().map(|grant| {
            let methods: Vec<_> = grant.methods.iter().map(Method::to_string).collect();
            format!(
                "{} under {} at the endpoint {}",
                methods.join("/"),
                grant.path_prefix,
                grant.name
            )
        });
        let lines: Vec<_> = permits.chain(fetches).chain(endpoints).chain(accounts).collect();
        if lines.is_empty() { vec!["nothing but what it is called for".into()] } else { lines }
    }
}

impl ListedPermit {
    fn of(Permit { grant, confined, subject_only, reveals_secrets }: &Permit) -> Self {
        let subject_namespace_only = *confined && !grant.namespaces.is_empty();
        let mut grant = grant.clone();
        if !grant.verbs.is_empty() && !confined && grant.namespaces.is_empty() {
            grant.namespaces.push(ANY.into());
        }
        Self {
            grant,
            subject_only: *subject_only,
            subject_namespace_only,
            reveals_secrets: *reveals_secrets,
        }
    }

    fn line(&self) -> String {
        let Grant { group, kind, namespaces, names, selector, verbs, paths, .. } = &self.grant;
        let verbs: Vec<_> = verbs.iter().map(Verb::to_string).collect();
        let is_confined = !verbs.is_empty() && namespaces.is_empty() || self.subject_namespace_only;
        let verbs = if verbs.is_empty() { "read".into() } else { verbs.join("/") };
        let kind = match (group.as_str(), kind.as_str()) {
            (ANY, ANY) => "any kind".into(),
            _ => GroupKind::new(group, kind).to_string(),
        };
        clauses([
            Some(format!("{verbs} {kind}{}", scope_words(namespaces, names, selector))),
            (!paths.is_empty()).then(|| format!("at {}", paths.join(" and "))),
            self.subject_only.then(|| "the subject only".into()),
            (is_confined && !self.subject_only)
                .then(|| "within the subject's namespace if it has one".into()),
            self.reveals_secrets.then(|| "with its data".into()),
        ])
    }
}

pub fn scope_words(namespaces: &[String], names: &[String], selector: &Selector) -> String {
    let mut text = String::new();
    if !names.is_empty() {
        text += &format!(" named {}", names.join(" or "));
    }
    if !selector.is_empty() {
        text += &format!(" labelled {selector}");
    }
    if namespaces.iter().any(|namespace| namespace == ANY) {
        text += " anywhere";
    } else if !namespaces.is_empty() {
        text += &format!(" in {}", namespaces.join(" or "));
    }
    text
}

pub fn clauses(clauses: impl IntoIterator<Item = Option<String>>) -> String {
    clauses.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
