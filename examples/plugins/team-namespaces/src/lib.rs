//! Gives each Namespace that is labelled `example.com/team` a quota, a RoleBinding for the team's
//! group and a copy of the registry's pull Secret. They go when the label does.

use std::collections::BTreeMap;

use serde::Deserialize;
use trimtab_sdk::prelude::*;

const TEAM_LABEL: &str = "example.com/team";
const RBAC: &str = "rbac.authorization.k8s.io";
const ROLE: &str = "edit";
/// The name of each child.
const NAME: &str = "team";
const CHILDREN: [(&str, &str); 3] = [("", "ResourceQuota"), (RBAC, "RoleBinding"), ("", "Secret")];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct TeamNamespaces {
    quota: BTreeMap<String, String>,
    pull_secret: Place,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Place {
    namespace: String,
    name: String,
}

impl Plugin for TeamNamespaces {
    type Config = Self;

    fn new(config: Self) -> Result<Self> {
        Ok(config)
    }

    fn manifest(&self) -> Manifest {
        let Place { namespace, name } = &self.pull_secret;
        // Seeing every Namespace, it notices a label's removal with no finalizer to block deletion.
        let mut manifest = Manifest::new("team-namespaces", env!("CARGO_PKG_VERSION"))
            .reconciles(Subjects::new("", "Namespace"))
            .reads(Grant::new("", "Secret").namespaces([namespace]).names([name]))
            .writes(Grant::new(RBAC, "ClusterRole").names([ROLE]).verbs([Verb::Bind]));
        for (group, kind) in CHILDREN {
            let children = Grant::new(group, kind).names([NAME]);
            manifest = manifest.writes(children.verbs([Verb::Apply, Verb::Delete]));
        }
        manifest
    }

    fn reconcile(&self, namespace: &Object, pass: &mut Pass) -> Result<()> {
        for (group, kind) in CHILDREN {
            pass.prune(group, kind);
        }
        let Some(team) = namespace.label(TEAM_LABEL) else { return Ok(()) };
        let metadata = json!({"namespace": namespace.name(), "name": NAME});

        pass.apply(json!({
            "apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata,
            "spec": {"hard": self.quota},
        }));
        // Nobody is let in before the quota is there.
        pass.then();
        pass.apply(json!({
            "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding",
            "metadata": metadata,
            "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": ROLE},
            "subjects": [{"apiGroup": RBAC, "kind": "Group", "name": format!("team:{team}")}],
        }));

        let Place { namespace: home, name } = &self.pull_secret;
        let source = ObjectRef::new("v1", "Secret", name).in_namespace(home);
        match pass.cluster().get(&source)? {
            Some(secret) => pass.apply(json!({
                "apiVersion": "v1", "kind": "Secret", "metadata": metadata,
                "type": secret["type"], "data": secret["data"],
            })),
            None => {
                // Pods go on pulling with the copy while the source is being replaced.
                pass.keep(&ObjectRef::new("v1", "Secret", NAME).in_namespace(namespace.name()));
                pass.warn("NoPullSecret", format!("{source} does not exist"));
            }
        }
        Ok(())
    }
}

trimtab_sdk::export!(TeamNamespaces);
