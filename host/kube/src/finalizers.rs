//! Removes a plugin's finalizer from every object that holds it.
//!
//! The plugin may be gone, or may once have reconciled other kinds than it does now, so every kind
//! is searched.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::json;
use trimtab_contract::manifest::{FINALIZER_PREFIX, finalizer_of};
use trimtab_contract::{Object, ObjectRef};

use crate::search::{Found, Search};

pub struct Release<'a> {
    pub search: Search<'a>,
    pub plugin: &'a str,
    pub dry_run: bool,
}

pub struct Released {
    pub object: ObjectRef,
    /// Whether the object was being deleted and waited for this finalizer alone.
    pub is_deleted: bool,
}

#[derive(Default)]
pub struct ReleaseResult {
    pub released: Vec<Released>,
    /// The reasons why some object may still hold the finalizer.
    pub problems: Vec<String>,
    /// The other plugins whose finalizers were seen.
    pub other_plugins: BTreeSet<String>,
}

impl Release<'_> {
    pub fn run(&self) -> Result<ReleaseResult> {
        let mut outcome = ReleaseResult::default();
        let (holders, problems) = self.search.run(|object| {
            let plugins = object.finalizers().filter_map(|it| it.strip_prefix(FINALIZER_PREFIX));
            let (ours, theirs): (Vec<_>, Vec<_>) = plugins.partition(|p| *p == self.plugin);
            outcome.other_plugins.extend(theirs.into_iter().map(str::to_owned));
            !ours.is_empty()
        })?;
        outcome.problems = problems;
        for holder in &holders {
            match self.release(holder) {
                Ok(released) => outcome.released.extend(released),
                Err(error) => outcome.problems.push(format!("{error:#}")),
            }
        }
        Ok(outcome)
    }

    /// Removes the finalizer from one object. Returns `None` if either is already gone.
    fn release(&self, holder: &Found) -> Result<Option<Released>> {
        let finalizer = finalizer_of(self.plugin);
        let mut is_deleted = false;
        let mut patch = |object: &Object| {
            let (ours, kept): (Vec<_>, Vec<_>) = object.finalizers().partition(|f| *f == finalizer);
            is_deleted = kept.is_empty() && object.is_deleting();
            let body = json!({"metadata": {"finalizers": (!kept.is_empty()).then_some(kept)}});
            (!ours.is_empty()).then_some(body)
        };
        let is_released = match self.dry_run {
            true => patch(&holder.object.parse()).is_some(),
            false => holder.release(self.search.store, self.plugin, patch)?,
        };
        Ok(is_released.then(|| Released { object: holder.reference(), is_deleted }))
    }
}
