//! Builds the plugin's manifest. RBAC is derived from it, so each grant follows from a setting.

use trimtab_sdk::prelude::*;
use trimtab_sdk::{ANY, Operator, Requirement, patch, serde_json};

use crate::config::Config;
use crate::{application, kappnav, multi_cluster};

pub fn for_config(config: &Config) -> Manifest {
    let crd: Value = serde_json::from_str(include_str!("application/crd.json"))
        .expect("the embedded definition is JSON");
    let (group, kind) = (application::GROUP, application::KIND);
    // A pass that read the status that it wrote would write the same, so that write starts none.
    let mut manifest = Manifest::new("app-state", env!("CARGO_PKG_VERSION"))
        .crd(crd)
        .reconciles(Subjects::new(group, kind).resource("applications").skip_status_echo())
        .writes(Grant::status(group, kind).resource("applications"));
    manifest.reads.extend(components(config));
    if config.add_owner_ref {
        let adopt = |grant: Grant| grant.verbs([Verb::Patch]).paths(["/metadata/ownerReferences"]);
        manifest.writes.extend(components(config).into_iter().map(adopt));
    }
    if config.multi_cluster_apps {
        manifest = with_multi_cluster_apps(manifest);
    }
    if config.kappnav().is_some() {
        manifest = with_kappnav(manifest, config);
    }
    manifest
}

fn components(config: &Config) -> Vec<Grant> {
    let Some(kinds) = &config.component_kinds else { return vec![Grant::any_kind()] };
    let grants = kinds.iter().map(|entry| {
        let mut grant = Grant::new(&entry.group, &entry.kind);
        grant.resource.clone_from(&entry.resource);
        grant
    });
    grants.collect()
}

fn with_multi_cluster_apps(manifest: Manifest) -> Manifest {
    let (group, kind) = (multi_cluster::GROUP, multi_cluster::KIND);
    let write = Grant::new(group, kind).resource("multiclusterapps").verbs([Verb::Patch]);
    manifest
        .reconciles(Subjects::new(group, kind).resource("multiclusterapps"))
        .reads(Grant::new("project.cattle.io", "App").resource("apps"))
        .writes(write.paths(["/spec/targets/*/state", "/status/conditions"]))
}

fn with_kappnav(mut manifest: Manifest, config: &Config) -> Manifest {
    let annotate = |grant: Grant| {
        let path = |key| format!("/metadata/annotations/{}", patch::escape(key));
        grant.verbs([Verb::Patch]).paths(kappnav::ANNOTATIONS.map(path))
    };
    let labelled = Selector::new([Requirement::new(kappnav::AUTO_CREATE, Operator::Exists, [])])
        .expect("the label's key is valid");
    for kind in kappnav::AUTO_CREATE_KINDS {
        manifest = manifest
            .reconciles(Subjects::new("apps", kind).matching(labelled.clone()))
            .writes(annotate(Grant::new("apps", kind)));
    }
    // Components may be cluster-scoped, or in another namespace.
    let anywhere = |grant: Grant| annotate(grant.namespaces([ANY]));
    manifest.writes.extend(components(config).into_iter().map(anywhere));
    let settings = kappnav::config_map(config);
    manifest
        .writes(annotate(
            Grant::new(application::GROUP, application::KIND).resource("applications"),
        ))
        .reads(Grant::new("", "ConfigMap").namespaces(settings.namespace).names([settings.name]))
}
