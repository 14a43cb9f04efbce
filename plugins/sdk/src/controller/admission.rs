//! The functions that judge or change objects under admission.

use trimtab_contract::kinds::guess_plural;

use super::error::Result;
use super::kind::KindId;
use crate::{ANY, AdmissionRequest, Admits, Grant, Manifest, Object, Review, Verb};

type Function<C> = Box<dyn Fn(&mut Object, &C, &mut Review) -> Result<()>>;

pub(super) struct AdmittedKind<C> {
    pub kind: KindId,
    /// The JSON pointers that the function may change. With none, it only judges.
    pub paths: Vec<String>,
    pub operations: Vec<String>,
    pub function: Function<C>,
}

impl<C> AdmittedKind<C> {
    pub fn add_to(&self, manifest: Manifest) -> Manifest {
        let KindId { group, version, kind, selector } = &self.kind;
        let admits = Admits::new(group, [guess_plural(kind)], &self.operations);
        let admits = admits.at_versions([version]).matching(selector.clone());
        if self.paths.is_empty() {
            return manifest.admits(admits);
        }
        let grant = Grant::new(group, kind).namespaces([ANY]).verbs([Verb::Mutate]);
        manifest.admits(admits.mutating()).writes(grant.paths(&self.paths))
    }
}

/// Calls the mutations and then the validations, each with the changes of those before it.
pub(super) fn admit<C>(all: &[AdmittedKind<C>], config: &C, review: &mut Review) -> Result<()> {
    let AdmissionRequest { operation, object, old_object, .. } =
        review.request().map_err(super::Error)?;
    // A request that was written for a test may leave out its operation.
    let usual = if old_object.is_null() { "CREATE" } else { "UPDATE" };
    let operation = if operation.is_empty() { usual } else { &operation };
    let called = all.iter().filter(|it| it.operations.iter().any(|it| it == operation));
    let (validations, mutations): (Vec<_>, Vec<_>) = called.partition(|it| it.paths.is_empty());
    let mut edited = if object.is_null() { &old_object } else { &object }.clone();
    for AdmittedKind { kind: of, function, .. } in mutations.into_iter().chain(validations) {
        // As for a webhook, an update cannot escape a selector by changing the labels.
        let is_selected =
            |state: &Object| state.is(&of.group, &of.kind) && of.selector.matches(state);
        if is_selected(&edited) || is_selected(&old_object) {
            function(&mut edited, config, review)?;
        }
    }
    if !object.is_null() {
        review.edit(&object, |object| *object = edited);
    }
    Ok(())
}
