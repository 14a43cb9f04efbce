//! Sorts the configured objects into policies with their bindings, and exceptions.

use std::collections::BTreeMap;

use trimtab_sdk::Object;

use crate::catalog::Catalog;
use crate::checks::{fields, foreign, resources, types, validation};
use crate::exceptions::{self, Exception};
use crate::mutating_spec::{MutatingBindingSpec, MutatingSpec};
use crate::policy::{Binding, Policy};
use crate::request::MAX_OBJECT_BYTES;
use crate::spec::{
    BINDING, BindingSpec, GROUP, KINDS, MUTATING_BINDING, MUTATING_POLICY, POLICY, PolicySpec,
    read_spec,
};
use crate::warnings::{Report, Warnings, hint};
use crate::{kyverno, standards};

const OWN_API_VERSION: &str = "trimtab.dev/v1alpha1";

#[derive(Default)]
pub struct Loaded {
    /// The policies, sorted by name. Some may have no binding.
    pub policies: Vec<Policy>,
    pub exceptions: Vec<Exception>,
    /// One line for each object that could not be loaded.
    pub errors: Vec<String>,
}

struct Loader<'l> {
    catalog: &'l Catalog<'l>,
    warnings: &'l mut Warnings,
    loaded: Loaded,
}

pub fn load(catalog: &Catalog, warnings: &mut Warnings) -> Loaded {
    let mut loader = Loader { catalog, warnings, loaded: Loaded::default() };
    let mut built_in = Vec::new();
    let configured: Vec<_> = (catalog.objects.iter())
        .filter(|object| loader.attempt(object, |_, _| refuse_unsupported(object)).is_some())
        .collect();
    for level in loader.distinct(&configured, |it| is_own(it, standards::KIND)) {
        built_in.extend(loader.attempt(level, |_, _| standards::expand(level)).unwrap_or_default());
    }
    let objects: Vec<_> = configured.into_iter().chain(&built_in).collect();

    loader.load_bound(&objects, POLICY, BINDING);
    loader.load_bound(&objects, MUTATING_POLICY, MUTATING_BINDING);
    for object in loader.distinct(&objects, kyverno::is_policy) {
        let policy =
            loader.attempt(object, |catalog, report| load_kyverno(object, catalog, report));
        loader.loaded.policies.extend(policy);
    }
    loader.loaded.policies.sort_by(|a, b| a.name.cmp(&b.name));
    loader.load_exceptions(&objects);
    foreign::check(catalog.objects, loader.warnings);
    loader.loaded
}

impl Loader<'_> {
    fn attempt<T>(
        &mut self,
        object: &Object,
        load: impl FnOnce(&Catalog, &mut Report) -> Result<T, String>,
    ) -> Option<T> {
        let outcome = load(self.catalog, &mut self.warnings.about(object));
        let describe = |error: String| {
            format!("{} `{}`: {}", object.kind(), object.name(), error.replace('\n', " "))
        };
        outcome.map_err(|error| self.loaded.errors.push(describe(error))).ok()
    }

    /// Returns the wanted objects by name. One may be repeated, but not contradicted.
    fn distinct<'o>(
        &mut self,
        objects: &[&'o Object],
        is_wanted: impl Fn(&Object) -> bool,
    ) -> Vec<&'o Object> {
        let mut named = BTreeMap::new();
        for object in objects.iter().copied().filter(|object| is_wanted(object)) {
            if named.entry(kyverno::qualified_name(object)).or_insert(object)["spec"]
                != object["spec"]
            {
                let (kind, name) = (object.kind(), object.name());
                self.loaded
                    .errors
                    .push(format!("{kind} `{name}` is given twice, with different specs"));
            }
        }
        named.into_values().collect()
    }

    fn load_bound(&mut self, objects: &[&Object], policy_kind: &str, binding_kind: &str) {
        let mut policies = BTreeMap::new();
        let sources = self.distinct(objects, |it| it.is(GROUP, policy_kind));
        for object in &sources {
            let policy =
                self.attempt(object, |catalog, report| load_policy(object, catalog, report));
            policies.insert(object.name(), policy);
        }
        for object in self.distinct(objects, |it| it.is(GROUP, binding_kind)) {
            self.attempt(object, |catalog, report| bind(object, &mut policies, catalog, report));
        }
        for (object, policy) in sources.into_iter().zip(policies.into_values()) {
            if policy.as_ref().is_some_and(|policy| policy.bindings.is_empty()) {
                self.warnings.about(object).has_no_effect("it has no binding");
            }
            self.loaded.policies.extend(policy);
        }
    }

    fn load_exceptions(&mut self, objects: &[&Object]) {
        for object in self.distinct(objects, |it| is_own(it, exceptions::KIND)) {
            let Some(exception) = self.attempt(object, |_, _| Exception::new(object)) else {
                continue;
            };
            let names: Vec<_> = self.loaded.policies.iter().map(|it| &*it.name).collect();
            // With no policy at all, the cluster's own may be still to come.
            if !names.is_empty() {
                exception.check(&names, &self.catalog.kinds, &mut self.warnings.about(object));
            }
            self.loaded.exceptions.push(exception);
        }
    }
}

fn is_own(object: &Object, kind: &str) -> bool {
    object.kind() == kind && object.api_version() == OWN_API_VERSION
}

fn load_policy(object: &Object, catalog: &Catalog, report: &mut Report) -> Result<Policy, String> {
    let spec: PolicySpec = match object.kind() {
        MUTATING_POLICY => read_spec::<MutatingSpec>(object)?.try_into()?,
        _ => read_spec(object)?,
    };
    validation::check_object(object, catalog, report);
    validation::check_policy(&spec, report);
    resources::check("spec.matchConstraints", &spec.match_constraints, catalog, report);
    let policy = Policy::new(object.name(), spec, catalog)?;
    types::check(&policy, report);
    fields::check(&policy, catalog, report);
    // A wrong verdict can be looked into, but a wrong change is stored.
    if policy.mutates() { report.first_refusal().map_or(Ok(policy), Err) } else { Ok(policy) }
}

/// The API server never sees such a policy, so its checks do not apply.
fn load_kyverno(object: &Object, catalog: &Catalog, report: &mut Report) -> Result<Policy, String> {
    let (spec, binding) = kyverno::read(object, report)?;
    resources::check("spec.matchConstraints", &spec.match_constraints, catalog, report);
    let mut policy = Policy::new(&binding.policy_name, spec, catalog).map_err(kyverno::explain)?;
    fields::check(&policy, catalog, report);
    policy.bind(Binding::new(binding, None, catalog)?);
    Ok(policy)
}

/// A policy that could not be loaded is `None`.
fn bind(
    object: &Object,
    policies: &mut BTreeMap<&str, Option<Policy>>,
    catalog: &Catalog,
    report: &mut Report,
) -> Result<(), String> {
    let spec: BindingSpec = match object.kind() {
        MUTATING_BINDING => read_spec::<MutatingBindingSpec>(object)?.try_into()?,
        _ => read_spec(object)?,
    };
    validation::check_object(object, catalog, report);
    validation::check_binding(&spec, report);
    resources::check("spec.matchResources", &spec.match_resources, catalog, report);
    let wanted = spec.policy_name.clone();
    match policies.get_mut(&*wanted) {
        Some(Some(policy)) => policy.bind(Binding::new(spec, policy.param_kind.as_ref(), catalog)?),
        Some(None) => _ = Binding::new(spec, None, catalog)?,
        None => {
            let hint = hint(&wanted, policies.keys().copied());
            report.has_no_effect(format!("no policy `{wanted}` is loaded{hint}"));
        }
    }
    Ok(())
}

/// Refuses a misspelt group or kind. Its author expects the object to be enforced, so it must not
/// pass as an unrelated one.
fn refuse_unsupported(object: &Object) -> Result<(), String> {
    let (group, kind) = (object.group(), object.kind());
    let is_native = KINDS.contains(&kind);
    let is_own_kind =
        [exceptions::KIND, standards::KIND].contains(&kind) && !group.contains("kyverno");
    if is_native && group != GROUP {
        Err(format!("apiVersion must be {GROUP}/v1"))
    } else if is_own_kind && !is_own(object, kind) {
        Err(format!("apiVersion must be {OWN_API_VERSION}"))
    } else if group == GROUP && !is_native && !kind.ends_with("WebhookConfiguration") {
        Err(format!("this kind is not supported, only {}", KINDS.join(", ")))
    } else if !(is_native || is_own_kind || kyverno::is_policy(object)) {
        Ok(())
    } else if object.name().is_empty() {
        Err("it has no metadata.name".into())
    } else if object.to_string().len() > MAX_OBJECT_BYTES {
        Err(format!("it is larger than the limit of {} MiB", MAX_OBJECT_BYTES >> 20))
    } else {
        Ok(())
    }
}
