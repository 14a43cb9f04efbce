//! The objects as one pass would leave them, going by its dry run.

use std::collections::BTreeMap;
use std::sync::Arc;

use trimtab_contract::cluster::ReadError;
use trimtab_contract::endpoints::EndpointWrite;
use trimtab_contract::{Object, ObjectKey, ObjectRef, patch};
use trimtab_core::engine::{Pass, WriteRecord, merge_patched};
use trimtab_core::secrets::{Masked, Secrets};
use trimtab_core::store::{CachedObject, field_manager};
use trimtab_model::{ManagedFields, Schemas, WriteOptions, WrittenPart};

use crate::plan::waiting_report;

/// Fetches an object with its `metadata.managedFields`, which stores do not cache.
pub type ManagedFieldsLookup<'a> = &'a (dyn Fn(&ObjectRef) -> Result<Object, ReadError> + Sync);

/// Returns the schemas that hold for an API version, such as `apps/v1`.
pub type SchemaLookup<'a> = &'a (dyn Fn(&str) -> Schemas + Sync);

#[derive(Default)]
pub struct Plan {
    pub changes: BTreeMap<ObjectKey, PlannedChange>,
    /// Each write to an endpoint in words, with the whole of it for comparing.
    pub requests: Vec<(Masked<String>, EndpointWrite)>,
    pub problems: Vec<Masked<String>>,
    /// The subject's state, if its plugin holds writes back until that changes.
    pub waiting: Option<Masked<String>>,
    /// The values to mask wherever the changes are shown.
    pub secrets: Secrets,
}

/// An object before and after a pass. Both sides stay serialised, since a fleet's worth of changes
/// is held until all can be sorted.
#[derive(Clone)]
pub struct PlannedChange {
    pub before: Option<Arc<CachedObject>>,
    pub after: Option<Arc<CachedObject>>,
}

/// What a change does to its object. Effects are shown in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    Delete,
    Create,
    Update,
}

impl Plan {
    pub(super) fn of(
        pass: &Pass,
        managed_fields: ManagedFieldsLookup,
        schemas: SchemaLookup,
    ) -> Self {
        let writes = pass.requests.iter().map(|request| request.write.clone());
        let requests = pass.describe_requests().into_iter().zip(writes).collect();
        let waiting = waiting_report(pass).map(|report| report.map(|it| it.state.clone()));
        let mut plan = Self { requests, problems: pass.problems(), waiting, ..Self::default() };
        for written in &pass.writes {
            let untouched =
                || PlannedChange { before: written.before.clone(), after: written.before.clone() };
            let change = plan.changes.entry(written.target.key()).or_insert_with(untouched);
            let WriteRecord { before, after, applied, target, .. } = written;
            let predicted = match (&change.after, before, after, applied) {
                (Some(current), Some(_), Some(_), Some(applied)) => {
                    let owners = managed_fields(target).unwrap_or_else(|error| {
                        let why =
                            format!("cannot tell what an apply removes from {target}: {error}");
                        plan.problems.push(pass.secrets().mask(why));
                        Object::default()
                    });
                    let manager = field_manager(pass.plugin.name());
                    predict_apply(
                        &schemas(&target.api_version),
                        current,
                        applied,
                        &manager,
                        &owners,
                    )
                }
                // The dry run's copy of the object may still have fields that an apply removes.
                (Some(current), Some(before), Some(after), None) => {
                    let body = patch::merge_diff(&before.parse(), &after.parse());
                    body.map_or_else(|| current.parse(), |b| merge_patched(&current.parse(), &b))
                }
                _ => {
                    change.after.clone_from(after);
                    continue;
                }
            };
            change.after = Some(Arc::new(CachedObject::new(predicted)));
        }
        plan.changes.retain(|_, change| change.before.is_some() || change.after.is_some());
        if !plan.changes.is_empty() {
            plan.secrets = pass.secrets();
        }
        plan
    }
}

/// Predicts the object after an apply. `owners` has the live object's `metadata.managedFields`.
///
/// Asking the server for a dry run would be exact, but needs the right to write, and calls every
/// admission webhook. Where no schema is known, the field sets stand in for one.
fn predict_apply(
    schemas: &Schemas,
    current: &CachedObject,
    sent: &Object,
    manager: &str,
    owners: &Object,
) -> Object {
    let mut managed = ManagedFields::from_value(owners.at("/metadata/managedFields"));
    let implied = managed.implied_schema(sent);
    let schema = schemas.find(sent).unwrap_or(&implied);
    let options = WriteOptions { schema, manager, part: WrittenPart::Whole };
    let live = current.parse();
    if managed.is_empty() && current.mark().is_some() {
        managed = ManagedFields::presumed(options, &live, sent);
    }
    managed.apply(options, &live, sent, true).expect("a forced apply has no conflicts")
}

impl PlannedChange {
    pub fn effect(&self) -> Effect {
        match (&self.before, &self.after) {
            (_, None) => Effect::Delete,
            (None, _) => Effect::Create,
            _ => Effect::Update,
        }
    }
}
