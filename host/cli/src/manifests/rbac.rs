//! The rights that the controller and its plugins need.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::json;
use trimtab_contract::Object;
use trimtab_contract::kinds::{Kind, is_built_in};
use trimtab_contract::manifest::Subjects;
use trimtab_core::plugin::{Mode, Plugin};
use trimtab_core::rbac::{Kinds, Right, known_kinds, needs};
use trimtab_core::store::ScopeFilter;
use trimtab_daemon::controller::rights;
use trimtab_load::input;

use super::installation::Installation;
use super::{rbac_warnings, roles};

/// Returns the ServiceAccount and its roles, and logs what an operator should know about them.
///
/// The controller's flags may need `further` rights.
pub fn rbac(
    installation: &Installation,
    plugins: &[Arc<Plugin>],
    cluster_crds: &[PathBuf],
    further: Vec<Right>,
) -> Result<Vec<Object>> {
    let kinds = kinds(plugins, cluster_crds)?;
    let mut rights = BTreeSet::from_iter(further);
    rights.extend(rights::for_leases(&installation.namespace));
    for plugin in plugins {
        let needs = needs(plugin, &kinds, installation.confined_to());
        rbac_warnings::log(plugin, &needs);
        rights.extend(
            needs.rights.into_iter().chain(needs.for_impersonation).chain(needs.for_admission),
        );
        rights.extend(event_rights(installation, plugin));
    }
    let name = &installation.name;
    let mut objects = vec![installation.object("v1", "ServiceAccount", json!({}))];
    objects.extend(roles::granting(installation, name, name, &rights));
    if !installation.namespaced {
        objects.extend(roles::aggregated(installation, &tenant_kinds(plugins, &kinds)));
    }
    Ok(objects)
}

/// The files at `cluster_crds` give the true plurals and subresources of custom kinds.
pub(super) fn kinds(plugins: &[Arc<Plugin>], cluster_crds: &[PathBuf]) -> Result<Kinds> {
    let mut kinds = known_kinds(plugins);
    for crd in input::read_objects(cluster_crds)? {
        let is_crd = crd.reference.kind == "CustomResourceDefinition";
        ensure!(is_crd, "{}: {} is no CustomResourceDefinition", crd.origin, crd.reference);
        kinds.extend(Kind::from_crd(&crd.object()).map(|kind| (kind.id.clone(), kind)));
    }
    Ok(kinds)
}

/// Returns the plugins' own kinds whose objects give their authors no more than a ServiceAccount of
/// their namespace has.
fn tenant_kinds<'a>(plugins: &[Arc<Plugin>], kinds: &'a Kinds) -> Vec<&'a Kind> {
    let defined: BTreeSet<_> = (plugins.iter().flat_map(|plugin| &plugin.manifest.crds))
        .filter_map(|crd| Some(Kind::from_crd(crd)?.id))
        .collect();
    let is_safe = |kind: &&Kind| {
        let entries = plugins.iter().flat_map(|plugin| &plugin.manifest.reconciles);
        let mut entries = entries.filter(|of| kind.id.is(&of.group, &of.kind)).peekable();
        entries.peek().is_some() && entries.all(Subjects::always_impersonates)
    };
    let custom = defined.iter().filter(|id| !is_built_in(&id.group, &id.kind));
    custom.filter_map(|id| kinds.get(id)).filter(|kind| kind.namespaced).filter(is_safe).collect()
}

pub(super) fn event_rights(installation: &Installation, plugin: &Plugin) -> Vec<Right> {
    let subjects = plugin.manifest.reconciles.iter().filter(|_| plugin.mode != Mode::Observe);
    (subjects.flat_map(|of| ScopeFilter::each(&of.namespaces, &[])))
        .flat_map(|it| rights::for_events(installation.confined_to().or(it.namespace.as_deref())))
        .collect()
}
