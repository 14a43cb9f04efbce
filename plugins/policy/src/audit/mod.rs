//! Keeps a Report for each stored object that fails, and for no other.
//!
//! A pass judges its subject as if it were created now. The host repeats it when the subject, its
//! Namespace, a parameter or the policies change, so nothing is scanned by the clock.

mod quota;
mod report;

use trimtab_contract::kinds::Kind;
use trimtab_sdk::prelude::*;
use trimtab_sdk::{ANY, ConfigWarning, Phase, ReadError, Standing};

use self::quota::Quota;
use crate::call::Call;
use crate::findings::Findings;
use crate::matching::{fits, has_creations};
use crate::policy_set::PolicySet;
use crate::request::Request;
use crate::warnings::Warnings;
use crate::workloads::makers_of;

/// A wildcard leaves these out. The first two change all the time, and reading the third is a right
/// that nobody should be given by accident.
const ONLY_BY_NAME: [&str; 3] = ["Event", "Lease", "Secret"];

pub struct Audit {
    /// The kinds that are audited, each with the version to judge it at.
    kinds: Vec<(Kind, String)>,
    quota: Quota,
    has_definitions: bool,
}

impl Audit {
    pub fn new(
        set: &PolicySet,
        most: usize,
        has_definitions: bool,
        warnings: &mut Warnings,
    ) -> Self {
        let mut kinds = Vec::<(Kind, String)>::new();
        for policy in set.policies.iter().filter(|it| !it.mutates() && it.is_audited()) {
            for entry in set.admits(policy).into_iter().filter(has_creations) {
                for resource in entry.resources.iter().filter_map(|it| whole_resource(it)) {
                    let is_named = |kind: &&Kind| {
                        let is_wild = resource == ANY && !ONLY_BY_NAME.contains(&&*kind.id.kind);
                        fits(&entry.group, &kind.id.group)
                            && kind.id.group != report::GROUP
                            && (is_wild || kind.plural == resource)
                    };
                    let named: Vec<_> = set.versions.kinds.iter().filter(is_named).collect();
                    if named.is_empty() {
                        let warning = ConfigWarning::new(format!(
                            "policy `{}` is not audited on `{resource}` of {:?}; add their CRD to the policies",
                            policy.name, entry.group
                        ));
                        warnings.0.extend(Some(warning).filter(|new| !warnings.0.contains(new)));
                    }
                    for kind in named {
                        if kinds.iter().all(|(known, _)| known.id != kind.id) {
                            let version = entry.versions.iter().find(|it| kind.serves(it));
                            kinds
                                .push((kind.clone(), version.unwrap_or(&kind.versions[0]).clone()));
                        }
                    }
                }
            }
        }
        Self { kinds, quota: Quota::new(most), has_definitions }
    }

    pub fn declare(&self, manifest: &mut Manifest) {
        for (kind, version) in &self.kinds {
            // Otherwise whoever writes an object could keep it out of the audit.
            let subjects = Subjects::new(&kind.id.group, &kind.id.kind).include_paused();
            manifest.reconciles.push(subjects.resource(&kind.plural).at_version(version));
        }
        for (kind, plural) in report::KINDS {
            let ours = Subjects::new(report::GROUP, kind).matching(report::selector());
            manifest.reconciles.push(ours.resource(plural));
            let grant = Grant::new(report::GROUP, kind).resource(plural).namespaces([ANY]);
            manifest.writes.push(grant.verbs([Verb::Apply, Verb::Delete]));
            manifest.crds.extend(self.has_definitions.then(|| report::definition(kind, plural)));
        }
    }

    pub fn reconcile(&self, set: &PolicySet, subject: &Object, pass: &mut Pass) -> Result<()> {
        if subject.group() == report::GROUP {
            return self.remove_if_abandoned(subject, pass);
        }
        let mut findings = self.judge(set, subject, pass)?;
        self.drop_inherited(set, subject, &mut findings, pass)?;
        let target = report::reference(subject);
        let existing = match pass.cluster().get(&target) {
            Err(ReadError::UnknownKind) if findings.violations.is_empty() => None,
            Err(ReadError::UnknownKind) => {
                return Err(Failure::invalid(format!(
                    "the cluster serves no {} of {}; apply `trimtab manifests crds`",
                    target.kind,
                    report::GROUP
                )));
            }
            found => found?,
        };
        let group = match findings.violations.is_empty() {
            true => None,
            false => self.quota.place(&target, existing.as_ref(), pass.cluster())?,
        };
        if let Some(group) = group {
            let wanted = report::of(subject, &findings.violations, group);
            if pass.cluster().compare(&wanted)? != Standing::Current {
                for result in wanted.items("/results") {
                    let policy = result["policy"].as_str().unwrap_or_default();
                    pass.count("reported_violations", &[("policy", policy)]);
                }
            }
            pass.apply(wanted);
            return Ok(());
        }
        if !findings.violations.is_empty() {
            pass.count("reports_withheld", &[]);
        }
        existing.into_iter().for_each(|_| pass.delete(target.clone()));
        Ok(())
    }

    fn audited(&self, group: &str, kind: &str) -> Option<&(Kind, String)> {
        self.kinds.iter().find(|(known, _)| known.id.is(group, kind))
    }

    fn judge(&self, set: &PolicySet, object: &Object, pass: &mut Pass) -> Result<Findings> {
        let mut findings = Findings::new(set.shows_values);
        let Some((kind, version)) = self.audited(object.group(), object.kind()) else {
            return Ok(findings);
        };
        let of_kind = json!({"group": kind.id.group, "version": version, "kind": kind.id.kind});
        let resource = json!({"group": kind.id.group, "version": version, "resource": kind.plural});
        let mut request = json!({
            "operation": "CREATE", "name": object.name(), "object": object, "dryRun": false,
            "kind": of_kind, "requestKind": of_kind, "resource": resource, "requestResource": resource,
            "userInfo": {"username": "trimtab", "groups": ["system:authenticated"]},
            "options": {"apiVersion": "meta.k8s.io/v1", "kind": "CreateOptions"},
        });
        // A request for a Namespace names it as its namespace too.
        let namespace = object.namespace().or(object.is("", "Namespace").then(|| object.name()));
        namespace.into_iter().for_each(|namespace| request["namespace"] = namespace.into());
        let json = Phase::Auditing.added_to(&request.to_string());
        let request = Request::parse(&json)?;
        let call = Call::new(set, &request, pass.cluster(), pass.now());
        call.validate(&request, &mut findings)?;
        call.excuse(&request, &mut findings);
        for used in set.exceptions.iter().filter(|it| findings.excepted.contains(&it.name)) {
            pass.has_reached(used.expires);
        }
        Ok(findings)
    }

    /// Leaves to a workload's Report what its Pods, ReplicaSets and Jobs have from its template.
    fn drop_inherited(
        &self,
        set: &PolicySet,
        subject: &Object,
        findings: &mut Findings,
        pass: &mut Pass,
    ) -> Result<()> {
        for (maker, name) in makers_of(subject) {
            if findings.violations.is_empty() || self.audited(maker.group, maker.kind).is_none() {
                continue;
            }
            let target = ObjectRef::new(format!("{}/v1", maker.group), maker.kind, name);
            if let Some(workload) = pass.cluster().get(&target)? {
                let theirs = self.judge(set, &workload, pass)?.violations;
                findings
                    .violations
                    .retain(|(own, _)| theirs.iter().all(|(it, _)| it.rule != own.rule));
            }
        }
        Ok(())
    }

    /// No pass comes for an object that has gone, or whose kind no policy matches any more.
    fn remove_if_abandoned(&self, report: &Object, pass: &mut Pass) -> Result<()> {
        let Some(mut scope) = report::scope(report) else { return Ok(()) };
        let live = match self.audited(scope.group(), &scope.kind) {
            Some((kind, version)) => {
                scope.api_version = kind.api_version(version);
                pass.cluster().get(&scope)?
            }
            None => None,
        };
        if live.is_none_or(|live| report::reference(&live).name != report.name()) {
            pass.delete(report.reference());
        }
        Ok(())
    }
}

/// Returns the resource of a pattern that covers the objects themselves, and not only a subresource.
fn whole_resource(pattern: &str) -> Option<&str> {
    let (resource, subresource) = crate::matching::split(pattern);
    fits(subresource, "").then_some(resource)
}
