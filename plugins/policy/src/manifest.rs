//! What the plugin asks of the host in order to judge requests.

use trimtab_sdk::{
    ANY, Admits, Exception, Grant, Manifest, PolicyKind, ReinvocationPolicy, Untried, Verb,
};

use crate::matching::{self, fits, has_creations, includes};
use crate::policy::Policy;
use crate::policy_set::PolicySet;
use crate::workloads::WORKLOADS;
use crate::{kyverno, spec};

const UNTRIED: &str = "Pod rules were not tried on the templates of these workloads; give \
                       --pod-templates to judge each as a Pod";
const NEVER_TRIED: &str = "Pod rules are never tried on the templates of these workloads";

pub fn of(set: &PolicySet) -> Manifest {
    let mut manifest = Manifest::new("policy", env!("CARGO_PKG_VERSION"))
        .takes_policies("policies")
        .may_admit_nothing();
    let (mutating, validating): (Vec<_>, Vec<_>) = set.policies.iter().partition(|it| it.mutates());
    manifest.separates_phases = true;
    manifest.rules.clone_from(&set.names);
    manifest.admits = matching::merge(validating.iter().flat_map(|policy| set.admits(policy)));
    manifest.admits.extend(mutating_admits(&mutating));
    manifest.reads = distinct(set.policies.iter().flat_map(Policy::reads));
    manifest.writes = distinct(mutating.iter().flat_map(|policy| mutation_grants(set, policy)));

    let native = spec::KINDS.map(|kind| (spec::GROUP, kind));
    let kinds = native.into_iter().chain(kyverno::KINDS.map(|kind| (kyverno::GROUP, kind)));
    manifest.policy_kinds =
        kinds.map(|(group, kind)| PolicyKind { group: group.into(), kind: kind.into() }).collect();
    let exceptions = set.exceptions.iter();
    manifest.exceptions =
        exceptions.map(|it| Exception { name: it.name.clone(), expires: it.expires }).collect();

    manifest.untried = untried(set, &validating);
    manifest
}

/// Returns the kinds with a Pod template that some policy on Pods does not judge.
fn untried(set: &PolicySet, policies: &[&Policy]) -> Vec<Untried> {
    let on_pods = policies.iter().filter(|it| it.admits_of_pods().any(|pods| has_creations(&pods)));
    let admitted: Vec<_> = on_pods.map(|policy| set.admits(policy)).collect();
    let kinds = WORKLOADS.iter().map(|it| {
        (it.group, it.kind, it.plural, if it.is_written_by_users() { UNTRIED } else { NEVER_TRIED })
    });
    let kinds = kinds.chain([("", "ReplicationController", "replicationcontrollers", NEVER_TRIED)]);
    let missed = kinds.filter(|(group, _, plural, _)| {
        admitted.iter().any(|entries| !entries.iter().any(|it| includes(it, group, plural)))
    });
    missed
        .map(|(group, kind, _, message)| Untried {
            group: group.into(),
            kind: kind.into(),
            message: message.into(),
        })
        .collect()
}

/// Each call runs every mutating policy, so a request must lead to one call. The entries name no
/// versions, which would split them over webhooks, and allow a second call only if all policies do.
fn mutating_admits(policies: &[&Policy]) -> Vec<Admits> {
    let at_any_version = policies.iter().flat_map(|policy| policy.admits()).map(|mut entry| {
        entry.versions.clear();
        entry
    });
    let mut entries = matching::merge(at_any_version);
    for entry in &mut entries {
        entry.mutates = true;
        if !policies.iter().all(|policy| policy.is_reinvoked) {
            entry.reinvocation_policy = ReinvocationPolicy::Never;
        }
    }
    entries
}

fn mutation_grants(set: &PolicySet, policy: &Policy) -> Vec<Grant> {
    let mut grants = Vec::new();
    for entry in policy.admits() {
        for resource in &entry.resources {
            let mut kinds = set.versions.kinds.iter();
            let known = kinds.find(|it| it.id.group == entry.group && it.plural == *resource);
            grants.push(match known {
                Some(kind) => Grant::new(&kind.id.group, &kind.id.kind),
                // The object of a subresource may be of another group, as a Scale is.
                None if resource.contains('/') || fits(&entry.group, ANY) => Grant::any_kind(),
                None => Grant::new(&entry.group, ANY),
            });
        }
    }
    // The host allows these only to a grant that names them.
    let fields = ["name", "ownerReferences"].into_iter().filter(|it| policy.mutations_mention(it));
    let paths: Vec<_> = fields.map(|field| format!("/metadata/{field}")).collect();
    if !paths.is_empty() {
        grants.extend(Vec::from_iter(grants.iter().map(|it| it.clone().paths(&paths))));
    }
    grants.into_iter().map(|grant| grant.verbs([Verb::Mutate])).collect()
}

fn distinct(grants: impl Iterator<Item = Grant>) -> Vec<Grant> {
    let mut kept = Vec::new();
    for grant in grants {
        if !kept.contains(&grant) {
            kept.push(grant);
        }
    }
    kept
}
