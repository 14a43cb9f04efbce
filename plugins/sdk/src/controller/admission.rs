//! The functions that judge or change objects under admission.

use super::error::Result;
use super::kind::KindId;
use crate::{ANY, Admits, Manifest, Object, Review, Verb};

type Function<C> = Box<dyn Fn(&mut Object, &C, &mut Review) -> Result<()>>;

pub(super) struct AdmittedKind<C> {
    pub kind: KindId,
    /// The JSON pointers that the function may change. With none, it only judges.
    pub paths: Vec<String>,
    pub function: Function<C>,
}

impl<C> AdmittedKind<C> {
    pub fn add_to(&self, manifest: Manifest) -> Manifest {
        let KindId { group, version, kind, selector } = &self.kind;
        let known = trimtab_contract::kinds::built_in().find(|known| known.id.is(group, kind));
        let plural =
            known.map_or_else(|| trimtab_contract::kinds::guess_plural(kind), |it| it.plural);
        let admits = Admits::new(group, [plural], ["CREATE", "UPDATE"]);
        let admits = admits.at_versions([version]).matching(selector.clone());
        if self.paths.is_empty() {
            return manifest.admits(admits);
        }
        let grant = crate::Grant::new(group, kind).namespaces([ANY]).verbs([Verb::Mutate]);
        manifest.admits(admits.mutating()).writes(grant.paths(&self.paths))
    }
}

/// Calls the functions in the order of their declaration, each with the changes of those before it.
pub(super) fn admit<C>(all: &[AdmittedKind<C>], config: &C, review: &mut Review) -> Result<()> {
    let object = review.request().map_err(super::Error)?.object;
    let mut edited = object.clone();
    for AdmittedKind { kind: of, function, .. } in all {
        if object.is(&of.group, &of.kind) && of.selector.matches(&object) {
            function(&mut edited, config, review)?;
        }
    }
    review.edit(&object, |object| *object = edited);
    Ok(())
}
