//! What a manifest asks for, in lines that can be compared between versions.

use std::collections::BTreeSet;

use trimtab_contract::endpoints::EndpointGrant;
use trimtab_contract::manifest::{Grant, Manifest};
use trimtab_contract::{GroupKind, Selector};
use trimtab_core::hash::sha256_hex;

/// Lists one verb a line, so that a verb which is added to an entry stands out alone.
pub fn asks(manifest: &Manifest) -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    for of in &manifest.reconciles {
        let subjects = Grant::new(&of.group, &of.kind).namespaces(&of.namespaces).names(&of.names);
        let subjects = objects_of(&subjects.matching(of.selector.clone()));
        lines.extend(of.finalizer.then(|| format!("hold a finalizer on {subjects}")));
        lines.extend(of.impersonate.iter().map(|it| {
            let unless = if it.optional { ", if there is one" } else { "" };
            format!("act for {subjects} as the ServiceAccount at {}{unless}", it.path)
        }));
        lines.insert(format!("reconcile {subjects}"));
    }
    lines.extend(manifest.reads.iter().map(|grant| format!("read {}", objects_of(grant))));
    for grant in &manifest.writes {
        lines.extend(grant.verbs.iter().map(|verb| format!("{verb} {}", objects_of(grant))));
    }
    lines.extend(manifest.fetches.then(|| "fetch sources".to_owned()));
    for EndpointGrant { name, methods, path_prefix, .. } in &manifest.endpoints {
        lines.extend(methods.iter().map(|it| format!("{it} under {path_prefix} at {name}")));
    }
    for entry in &manifest.admits {
        let how = if entry.mutates { "admit and change" } else { "admit" };
        let operations = entry.operations.join(", ");
        let mut labels = labelled(&entry.selector);
        labels.extend(entry.scope.map(|scope| format!(" of scope {scope:?}")));
        if !entry.namespace_selector.is_empty() {
            labels += &format!(" in namespaces{}", labelled(&entry.namespace_selector));
        }
        let resources = entry.resources.iter().map(|name| GroupKind::new(&entry.group, name));
        lines.extend(resources.map(|resource| format!("{how} {operations} of {resource}{labels}")));
    }
    let digest = |crd: &serde_json::Value| sha256_hex(crd.to_string())[..8].to_owned();
    let crds = manifest.crds.iter();
    lines.extend(crds.map(|crd| format!("define {} (content {})", crd.name(), digest(crd))));
    lines
}

fn objects_of(grant: &Grant) -> String {
    let listed = |word: &str, list: &[String]| match list {
        [] => String::new(),
        _ => format!(" {word} {}", list.join(", ")),
    };
    [
        GroupKind::new(&grant.group, &grant.kind).to_string(),
        listed("named", &grant.names),
        listed("in", &grant.namespaces),
        labelled(&grant.selector),
        listed("at", &grant.paths),
    ]
    .concat()
}

fn labelled(selector: &Selector) -> String {
    if selector.is_empty() { String::new() } else { format!(" with {selector}") }
}
