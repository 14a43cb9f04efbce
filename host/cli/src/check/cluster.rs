//! Admission on the objects that a cluster holds. They are listed a page at a time and judged as
//! they arrive, so only the findings take up memory.

use std::collections::BTreeMap;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use rayon::prelude::*;
use serde_json::Value;
use trimtab_contract::admission::Phase;
use trimtab_contract::kinds::Kind;
use trimtab_contract::manifest::{ANY, Admits, Scope};
use trimtab_contract::{Object, Time};
use trimtab_core::engine::{Admission, AdmissionRequest, admission_request};
use trimtab_core::files::{Input, Origin};
use trimtab_core::plugin::Plugin;
use trimtab_core::text::counted;
use trimtab_kube::KubernetesStore;

use super::owners::ByOwner;
use super::results::CheckResults;
use super::tally::{Tally, admitting};
use super::verdicts::Verdicts;
use crate::problems;

/// How many objects may wait to be judged.
const BACKLOG: usize = 32;
const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);

pub struct Audit<'a> {
    pub store: &'a Arc<KubernetesStore>,
    pub plugins: &'a [Arc<Plugin>],
    /// The plugins with the earlier policies. Only what differs from their verdicts is reported.
    pub against: Option<&'a [Arc<Plugin>]>,
    /// The request's `userInfo`, if it is not the usual one.
    pub user: Option<Value>,
    /// The one namespace to audit.
    pub namespace: Option<&'a str>,
    pub now: Time,
}

/// Returns the cluster's objects of the kinds that the plugins take as policies.
pub fn own_policies(store: &KubernetesStore, plugins: &[Arc<Plugin>]) -> Result<Vec<Input>> {
    let wanted: Vec<_> = plugins.iter().flat_map(|plugin| &plugin.manifest.policy_kinds).collect();
    let mut policies = Vec::new();
    for kind in store.served_kinds()?.0 {
        if wanted.iter().any(|it| kind.id.is(&it.group, &it.kind)) {
            let listed = store.each_object(&kind, &kind.versions[0], None, |it| policies.push(it));
            listed.map_err(|why| anyhow!("cannot read the cluster's own policies: {why}"))?;
        }
    }
    let input = |(policy, line): (Object, _)| {
        Input::new(Origin { file: "the cluster's policies".into(), line }, policy.into())
    };
    policies.into_iter().zip(1..).map(input).collect()
}

impl Audit<'_> {
    pub fn run(&self) -> Result<CheckResults> {
        let (served, silent) = self.store.served_kinds()?;
        let tally = Tally::new(self.plugins, self.now);
        let mut problems = problems::in_configuration(self.plugins);
        problems.extend(tally.problems());
        let gathered = Mutex::new((tally, ByOwner::new(&served), problems));
        let failures = Mutex::new(BTreeMap::new());

        // A plugin's reads wait for the runtime, so no plugin may be called from within a listing.
        let (sender, receiver) = mpsc::sync_channel::<(&Kind, Object)>(BACKLOG);
        let (count, mut gaps) = std::thread::scope(|scope| {
            let lister = scope.spawn(|| self.list(&served, sender));
            receiver.into_iter().par_bridge().for_each(|(kind, object)| {
                let identity = identity_of(&object);
                let Verdicts { violations, undecided, calls } = match self.judge(kind, object) {
                    Ok(verdicts) => verdicts,
                    Err(why) => {
                        failures.lock().entry(why).or_insert(identity.reference());
                        return;
                    }
                };
                let (tally, by_owner, problems) = &mut *gathered.lock();
                tally.add(&calls);
                by_owner.add(&identity, violations);
                for mut problem in undecided {
                    problem.object = Some(identity.reference());
                    match problems.iter_mut().find(|known| known.message == problem.message) {
                        Some(known) => known.others += 1,
                        None => problems.push(problem),
                    }
                }
            });
            lister.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        let unjudged = failures.into_inner().into_iter();
        gaps.extend(
            unjudged.map(|(why, first)| format!("cannot judge {first} and its like: {why}")),
        );
        let is_wanted = |version: &&String| {
            let group = trimtab_contract::split_api_version(version).0;
            self.entries().any(|entry| entry.group == ANY || entry.group == group)
        };
        let unanswered = silent.iter().filter(is_wanted);
        gaps.extend(unanswered.map(|it| format!("cannot list {it}: its server does not answer")));

        let missing =
            self.namespace.filter(|name| count == 0 && self.lacks_namespace(&served, name));
        gaps.extend(missing.map(|name| format!("the cluster has no namespace {name}")));

        let (tally, by_owner, problems) = gathered.into_inner();
        let (objects, (judged, exceptions)) =
            (by_owner.finish(self.store, self.namespace), tally.finish());
        let is_comparison = self.against.is_some();
        Ok(CheckResults { count, objects, problems, judged, exceptions, is_comparison, gaps })
    }

    /// A user who may not list Namespaces is believed.
    fn lacks_namespace(&self, served: &[Arc<Kind>], name: &str) -> bool {
        let mut is_found = false;
        let kind = served.iter().find(|kind| kind.id.is("", "Namespace"));
        let scan = kind.map(|kind| self.store.scan(kind, None, |it| is_found |= it.name() == name));
        scan == Some(Ok(())) && !is_found
    }

    /// Sends each object that some plugin would validate. Returns their number, and what failed.
    fn list<'k>(
        &self,
        served: &'k [Arc<Kind>],
        sender: mpsc::SyncSender<(&'k Kind, Object)>,
    ) -> (usize, Vec<String>) {
        let (mut count, mut gaps, mut last_shown) = (0, Vec::new(), Instant::now());
        for kind in served.iter().filter(|kind| kind.namespaced || self.namespace.is_none()) {
            let Some(version) = self.version_to_judge(kind) else { continue };
            let before = count;
            let send = |object| {
                count += 1;
                if last_shown.elapsed() >= PROGRESS_INTERVAL {
                    tracing::info!("checking {}: {} so far", kind.plural, counted(count, "object"));
                    last_shown = Instant::now();
                }
                // The receiver goes only in a panic, which ends the command.
                _ = sender.send((kind, object));
            };
            match self.store.each_object(kind, version, self.namespace, send) {
                Ok(()) if count == before => {}
                Ok(()) => {
                    tracing::info!("listed {}: {}", kind.plural, counted(count - before, "object"))
                }
                Err(why) => gaps.push(format!("cannot list {}: {why}", kind.id)),
            }
        }
        (count, gaps)
    }

    /// Returns the entries that validate a creation.
    fn entries(&self) -> impl Iterator<Item = &Admits> {
        let plugins = admitting(self.plugins).chain(admitting(self.against.unwrap_or_default()));
        plugins.flat_map(|plugin| &plugin.manifest.admits).filter(|entry| {
            !entry.mutates && entry.operations.iter().any(|it| it == "CREATE" || it == ANY)
        })
    }

    /// Returns the first version of a kind that an entry takes, unless none is for that kind.
    fn version_to_judge<'k>(&self, kind: &'k Kind) -> Option<&'k str> {
        let scope = if kind.namespaced { Scope::Namespaced } else { Scope::Cluster };
        let names_it = |pattern: &String| {
            let resource = pattern.strip_suffix("/*").unwrap_or(pattern);
            resource == ANY || resource == kind.plural
        };
        let entries = self.entries().filter(|entry| {
            (entry.group == ANY || entry.group == kind.id.group)
                && entry.scope.is_none_or(|wanted| wanted == scope)
                && entry.resources.iter().any(names_it)
        });
        let entries: Vec<_> = entries.collect();
        let is_named = |version: &&String| entries.iter().any(|it| it.versions.contains(version));
        let version = kind.versions.iter().find(is_named).unwrap_or(&kind.versions[0]);
        (!entries.is_empty()).then_some(version)
    }

    /// A plugin that fails, as when it may not read a parameter, has found nothing about the object.
    fn judge(&self, kind: &Kind, object: Object) -> Result<Verdicts, String> {
        let mut request = admission_request(kind, None, Some(object));
        self.user.iter().for_each(|user| request["userInfo"] = user.clone());
        let json = request.to_string();
        let request = AdmissionRequest::parse(&json)?;
        let verdicts_of = |plugins| {
            let call = |plugin| {
                Admission::run_in(Phase::Auditing, self.store.clone(), plugin, &request, self.now)
            };
            let admissions: Vec<_> = admitting(plugins).filter_map(call).collect();
            match admissions.iter().find_map(|it| Some((it.plugin.name(), it.failure.as_ref()?))) {
                Some((plugin, failure)) => Err(format!("plugin {plugin} failed: {failure}")),
                None => Ok(Verdicts::of(admissions)),
            }
        };
        let mut verdicts = verdicts_of(self.plugins)?;
        if let Some(earlier) = self.against {
            verdicts.compare_with(verdicts_of(earlier)?);
        }
        Ok(verdicts)
    }
}

/// Returns as much of an object as says what it is and who owns it.
fn identity_of(object: &Object) -> Object {
    let mut identity = Object::from(
        serde_json::json!({"apiVersion": object.api_version(), "kind": object.kind()}),
    );
    for field in ["/metadata/name", "/metadata/namespace", "/metadata/ownerReferences"] {
        identity.set(field, object.at(field).clone());
    }
    identity
}
