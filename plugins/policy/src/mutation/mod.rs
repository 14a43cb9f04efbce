//! Runs the mutating policies on a request's object, in the API server's order of events.

mod json_patch;

use std::collections::BTreeSet;

use trimtab_cel::Arena;
use trimtab_model::{Schemas, carry_over};
use trimtab_sdk::json_patch::{PatchOperation, diff};
use trimtab_sdk::{Object, Result, Severity, Value};

use crate::call::Call;
use crate::evaluate::Evaluation;
use crate::exceptions::Identity;
use crate::findings::Findings;
use crate::policy::Policy;
use crate::request::{MAX_OBJECT_BYTES, Request, raw};
use crate::spec::{PatchType, Reason};
use crate::versions::inconvertible;

pub struct Mutated {
    pub received: Object,
    /// The same object in the model's normal form.
    before: Object,
    pub after: Object,
}

impl Mutated {
    /// Makes the policies' changes in the object as it was received, and none of the model's.
    pub fn carry_over(&self, received: &mut Object) {
        carry_over(received, &self.before, &self.after);
    }
}

/// One run of a policy's mutations.
#[derive(PartialEq)]
struct Invocation {
    policy: usize,
    binding: usize,
    params: Option<String>,
}

enum PatchError {
    /// The policy's `failurePolicy` decides what follows.
    Failed(String),
    /// The API server fails the request, whatever the policy says.
    Undecodable(String),
}

struct Mutator<'m> {
    call: &'m Call<'m>,
    request: &'m Request<'m>,
    findings: &'m mut Findings,
    object: Object,
}

/// Returns the object as the policies leave it, unless that is as it was.
pub fn mutate(call: &Call, request: &Request, findings: &mut Findings) -> Result<Option<Mutated>> {
    mutate_as(call, request, request, findings)
}

/// This is [`mutate`], where exceptions go by the object of another request, `excusable`.
pub fn mutate_as(
    call: &Call,
    request: &Request,
    excusable: &Request,
    findings: &mut Findings,
) -> Result<Option<Mutated>> {
    if !call.set.has_mutations {
        return Ok(None);
    }
    let positions = call.set.covering(request, Policy::mutates);
    if positions.is_empty() || !request.object().is_object() {
        return Ok(None);
    }
    let received = Object::from(request.object().clone());
    let mut before = received.clone();
    call.set.versions.schemas.normalize(&mut before);
    let identity = Identity::of(excusable, &call.set.versions.kinds);

    let mut mutator = Mutator { call, request, findings, object: before.clone() };
    let (mut again, mut is_patched) = (Vec::new(), false);
    for invocation in mutator.invocations(&positions)? {
        if !mutator.is_excused(&invocation, &identity)
            && let Some(patched) = mutator.invoke(&invocation)?
        {
            is_patched |= patched;
            again.extend(call.set.policies[invocation.policy].is_reinvoked.then_some(invocation));
        }
    }
    // Any patch leads to one more round, even a policy's own. The API server tests every policy's
    // conditions in it, so one can fail there that runs only once.
    if is_patched {
        for invocation in mutator.invocations(&positions)? {
            if again.contains(&invocation) {
                mutator.invoke(&invocation)?;
            } else if !mutator.is_excused(&invocation, &identity) {
                mutator.test_conditions(&invocation);
            }
        }
    }
    let after = mutator.object;
    Ok((after != before).then_some(Mutated { received, before, after }))
}

impl Mutator<'_> {
    /// Selectors go by the object as a round finds it.
    fn invocations(&mut self, positions: &[usize]) -> Result<Vec<Invocation>> {
        let (json, arena, mut found) = (raw(&self.object), Arena::default(), Vec::new());
        let request = self.request.with_object(&json);
        let inputs = self.call.inputs(&request, positions, &arena);
        for &at in positions {
            let mut evaluation =
                Evaluation::new(&self.call.set.policies[at], &inputs, self.findings);
            evaluation.for_each_binding(self.call.cluster, |_, binding, params| {
                found.push(Invocation { policy: at, binding, params: params.map(str::to_owned) });
            })?;
            evaluation.finish();
        }
        Ok(found)
    }

    fn is_excused(&mut self, invocation: &Invocation, identity: &Identity) -> bool {
        let Call { set, now, .. } = self.call;
        let policy = &set.policies[invocation.policy].name;
        let found =
            set.exceptions.iter().find(|it| *now < it.expires && it.covers(policy, identity));
        found.inspect(|exception| self.findings.note_exception(&exception.name)).is_some()
    }

    fn test_conditions(&mut self, invocation: &Invocation) {
        let policy = &self.call.set.policies[invocation.policy];
        if policy.conditions.is_empty() || !policy.matcher.other_versions(self.request).is_empty() {
            return;
        }
        let (json, arena) = (raw(&self.object), Arena::default());
        let request = self.request.with_object(&json);
        let inputs = self.call.inputs(&request, &[invocation.policy], &arena);
        let mut evaluation = Evaluation::new(policy, &inputs, self.findings);
        evaluation.conditions_hold(invocation.params.as_deref());
        evaluation.finish();
    }

    /// Returns whether any patch applied, unless the match conditions do not hold.
    fn invoke(&mut self, invocation: &Invocation) -> Result<Option<bool>> {
        let (policy, versions) =
            (&self.call.set.policies[invocation.policy], &self.call.set.versions);
        let named = policy.matcher.other_versions(self.request);
        if named.is_empty() {
            return Ok(self.run(invocation, self.request));
        }
        let Some(version) = versions.first_served(self.request, &named) else { return Ok(None) };
        let own_version = self.object.api_version().to_owned();
        let api_version = format!("{}/{version}", self.object.group());
        let converted = versions.schemas.convert(&self.object, &api_version);
        let Some((json, object)) = versions.convert(self.request, version).zip(converted) else {
            self.findings.note(policy, false, Some(inconvertible(version)));
            return Ok(self.run(invocation, self.request));
        };
        let original = std::mem::replace(&mut self.object, object);
        let outcome = self.run(invocation, &Request::parse(&json)?);
        let back = versions.schemas.convert(&self.object, &own_version);
        self.object = back.filter(|_| outcome == Some(true)).unwrap_or(original);
        Ok(outcome)
    }

    /// Each mutation sees what the last one left, with its defaults.
    fn run(&mut self, invocation: &Invocation, request: &Request) -> Option<bool> {
        let (policy, mut is_patched) = (&self.call.set.policies[invocation.policy], false);
        for (at, mutation) in policy.mutations.iter().enumerate() {
            let (json, arena) = (raw(&self.object), Arena::default());
            let request = request.with_object(&json);
            let inputs = self.call.inputs(&request, &[invocation.policy], &arena);
            let mut evaluation = Evaluation::new(policy, &inputs, self.findings);
            let params = invocation.params.as_deref();
            if at == 0 && !evaluation.conditions_hold(params) {
                evaluation.finish();
                return None;
            }
            let patch = evaluation.patch(&mutation.program, params);
            let schemas = &self.call.set.versions.schemas;
            match patch.map(|patch| patched(schemas, &self.object, mutation.patch_type, &patch)) {
                None => {}
                Some(Ok(object)) => (self.object, is_patched) = (object, true),
                Some(Err(PatchError::Failed(why))) => {
                    evaluation.error(&[Severity::Deny], &why, None)
                }
                Some(Err(PatchError::Undecodable(why))) => {
                    self.findings.add_violation(
                        policy,
                        &[Severity::Deny],
                        &why,
                        Reason::Invalid,
                        None,
                    );
                    self.findings.note(policy, true, None);
                    return None;
                }
            }
            evaluation.finish();
        }
        Some(is_patched)
    }
}

fn patched(
    schemas: &Schemas,
    object: &Object,
    patch_type: PatchType,
    patch: &Value,
) -> Result<Object, PatchError> {
    let failed = |doing: &str, why| PatchError::Failed(format!("{doing}: {why}"));
    let mut result = match patch_type {
        PatchType::ApplyConfiguration => (schemas.apply_configuration(object, patch))
            .map_err(|why| failed("error applying patch", why))?,
        PatchType::JsonPatch => json_patch::apply(object, patch, MAX_OBJECT_BYTES)
            .map_err(|why| failed("JSON Patch", why))?,
    };
    if patch_type == PatchType::ApplyConfiguration {
        result.set("/apiVersion", object.api_version());
        result.set("/kind", object.kind());
    }
    for field in ["/apiVersion", "/kind", "/metadata/namespace"] {
        if result.at(field) != object.at(field) && !result.at(field).is_null() {
            return Err(PatchError::Undecodable(format!("a mutation may not change {field}")));
        }
    }
    if result.kind().is_empty() || result.api_version().is_empty() {
        return Err(PatchError::Undecodable("the patched object has no apiVersion or kind".into()));
    }
    if result.to_string().len() > MAX_OBJECT_BYTES {
        let why = format!("the patched object is larger than {} MiB", MAX_OBJECT_BYTES >> 20);
        return Err(PatchError::Undecodable(why));
    }
    // A newer cluster has fields that the model lacks, so those that came with the object stay.
    let known = unknown_fields(schemas, object);
    if let Some(added) = unknown_fields(schemas, &result).difference(&known).next() {
        if trimtab_contract::kinds::is_built_in(object.group(), object.kind()) {
            let why = format!("strict decoding error: unknown field \"{added}\"");
            return Err(PatchError::Undecodable(why));
        }
        if known.is_empty() {
            schemas.prune(&mut result);
        }
    }
    schemas.normalize(&mut result);
    Ok(result)
}

/// Returns their paths without indexes, which a patch may shift.
fn unknown_fields(schemas: &Schemas, object: &Object) -> BTreeSet<String> {
    let mut pruned = object.clone();
    schemas.prune(&mut pruned);
    let path = |removal: PatchOperation| {
        let keys = removal.path().as_str().split('/').skip(1);
        Vec::from_iter(keys.filter(|key| key.parse::<usize>().is_err())).join(".")
    };
    diff(object, &pruned).0.into_iter().map(path).collect()
}
