//! Admission on objects that were handed in.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use rayon::prelude::*;
use trimtab_contract::admission::{Severity, Violation};
use trimtab_contract::{Object, ObjectRef, Time};

use super::input::{Input, Origin};
use super::seed::{ensure_text_metadata, prepare};
use crate::clock::Clock;
use crate::engine::{Admission, admission_request};
use crate::plugin::Plugin;
use crate::secrets::Masked;
use crate::store::StoreReader;
use crate::store::memory::MemoryStore;

/// Fewer objects are not worth a thread.
const MIN_OBJECTS_PER_THREAD: usize = 64;

/// What the plugins said of one object.
pub struct CheckResult {
    pub origin: Origin,
    /// The object's reference, with its namespace. The name is its `generateName` if it has no
    /// other.
    pub reference: ObjectRef,
    /// Whether any plugin admits such an object.
    pub reviewed: bool,
    /// The violations, each with its plugin's name.
    pub violations: Vec<(String, Masked<Violation>)>,
    /// The object as mutating plugins left it, if they changed it.
    pub mutated: Option<Object>,
}

impl CheckResult {
    pub fn is_denied(&self) -> bool {
        self.violations.iter().any(|(_, violation)| violation.severity == Severity::Deny)
    }
}

/// Reviews each input as a CREATE. The inputs also answer reads: of two with one name, the last.
pub fn check(
    plugins: &[Arc<Plugin>],
    inputs: &[Input],
    namespace: &str,
    now: Time,
) -> Result<Vec<CheckResult>> {
    let memory = Arc::new(MemoryStore::new(Clock::stopped_at(now), false));
    prepare(&memory, plugins, inputs);
    warn_of_guessed_kinds(&memory, plugins, inputs);
    let placed = |input: &Input| {
        let mut object = input.object();
        memory.place(&mut object, namespace);
        object
    };
    for input in inputs.iter().filter(|input| may_be_read(plugins, input)) {
        memory.put(placed(input));
    }

    let store: Arc<dyn StoreReader> = memory.clone();
    let review = |input: &Input| {
        let object = placed(input);
        let origin = input.origin.clone();
        ensure_text_metadata(&object, &origin)?;
        let mut reference = object.reference();
        if reference.name.is_empty() {
            reference.name = object.text("/metadata/generateName").unwrap_or_default().into();
        }
        let mut request = admission_request(&memory.learn(&object), None, Some(object));
        let admissions = Admission::run_all(&store, plugins, &mut request, now)
            .map_err(|why| anyhow!("{origin}: {why}"))?;
        let is_mutated = admissions.iter().any(|admission| admission.mutated.is_some());
        let reviewed = !admissions.is_empty();
        let mut violations = Vec::new();
        for Admission { plugin, violations: reported, .. } in admissions {
            // A plugin that both mutates and validates may say the same thing twice.
            let reported = reported.into_iter().map(|it| (plugin.name().to_owned(), it));
            let new: Vec<_> = reported.filter(|it| !violations.contains(it)).collect();
            violations.extend(new);
        }
        let mutated = is_mutated.then(|| request["object"].take().into());
        Ok(CheckResult { origin, reference, reviewed, violations, mutated })
    };

    // Of several bad inputs, the first is reported, whichever thread finishes first.
    let results: Vec<_> =
        inputs.par_iter().with_min_len(MIN_OBJECTS_PER_THREAD).map(review).collect();
    results.into_iter().collect()
}

/// Storing an object costs about as much as reviewing it, and most are of kinds that nobody reads.
fn may_be_read(plugins: &[Arc<Plugin>], input: &Input) -> bool {
    let kind = input.reference.key().group_kind();
    let mut admitting = plugins.iter().filter(|plugin| !plugin.manifest.admits.is_empty());
    !input.reference.name.is_empty() && admitting.any(|plugin| plugin.grants.may_read(&kind))
}

/// A rule goes by plural and scope, so a wrong guess at either would let an object through
/// unjudged.
fn warn_of_guessed_kinds(store: &MemoryStore, plugins: &[Arc<Plugin>], inputs: &[Input]) {
    let kinds: BTreeSet<_> =
        inputs.iter().map(|input| input.reference.key().group_kind()).collect();
    for kind in kinds.iter().filter(|kind| store.kind(kind).is_err()) {
        let mut rules = plugins.iter().flat_map(|plugin| &plugin.manifest.admits);
        if rules.any(|admits| admits.group == kind.group) {
            let plural = trimtab_contract::kinds::guess_plural(&kind.kind);
            tracing::warn!(
                "{kind} is taken to be namespaced and called {plural}; give its CRD with -f"
            );
        }
    }
}
