//! Decides whether a revision is an install, an upgrade, a rollback, or in place already.

use std::collections::BTreeSet;

use trimtab_sdk::{Cluster, Object, ObjectKey, ReadError, Standing, patch};

use super::hook::{Hook, HookPhase};
use super::record::{HookRecord, Operation, RunState};
use super::runner::Runner;
use crate::catalog::Catalog;
use crate::render::{INSTALLED_BY, JOB_TTL};
use crate::spec::Protected;
use crate::status::{Phase, Record, Status};

/// How much there is of an application's ordinary objects, bar those that outlive an uninstall.
pub struct Presence {
    pub any_own: bool,
    pub any_absent: bool,
    /// Whether they all exist, or one has the marker of an owner that is adopted from.
    pub installed: bool,
    /// Whether every ordinary object is ours, and as wanted.
    pub landed: bool,
    /// Whether an ordinary object is new or changed, as opposed to having drifted.
    pub has_new_version: bool,
    /// Whether they are all there as wanted, and some have yet to be adopted.
    pub taken_over_as_is: bool,
}

impl Runner<'_> {
    /// Returns the record for a revision. `presence` is asked only if the status does not tell.
    pub fn operation(
        &self,
        old: Option<HookRecord>,
        revision: &str,
        hooks: &[Hook],
        presence: impl FnOnce() -> Result<Presence, ReadError>,
    ) -> Result<HookRecord, ReadError> {
        let starts_afresh = old
            .as_ref()
            .is_some_and(|old| old.operation == Operation::Delete || old.is_undecided());
        let Some(mut record) = old.filter(|_| !starts_afresh) else {
            let before = self.context.before.installed(self.name);
            return self.first(before.filter(|_| !starts_afresh), revision, hooks, &presence()?);
        };
        if record.revision != revision {
            let operation = match record.operation {
                _ if record.finished.iter().any(|it| it == revision) => {
                    if presence()?.any_absent {
                        Operation::Restore
                    } else {
                        Operation::Rollback
                    }
                }
                // Until one revision has got through, the install hooks have work to do.
                Operation::Install if !record.done => Operation::Install,
                _ => Operation::Upgrade,
            };
            record.begin(operation, revision);
        }
        Ok(record)
    }

    fn first(
        &self,
        before: Option<&Record>,
        revision: &str,
        hooks: &[Hook],
        presence: &Presence,
    ) -> Result<HookRecord, ReadError> {
        let was_ready = before.is_some_and(|it| matches!(it.state, Phase::Ready | Phase::Pruning));
        let exists = presence.installed || was_ready || before.is_some() && presence.any_own;
        let mut record = HookRecord { retry: self.retry_request(), ..HookRecord::default() };
        record.begin(if exists { Operation::Upgrade } else { Operation::Install }, revision);
        // The former owner has run the hooks of this revision.
        if presence.taken_over_as_is {
            record.finish();
            return Ok(record);
        }
        let Some(before) = before else {
            // The status was lost, as in a restore from a backup.
            if presence.any_own && presence.landed {
                record.finish();
            }
            return Ok(record);
        };

        if presence.has_new_version {
            return Ok(record);
        }

        // Release 0.1 applied hooks as ordinary objects, so those that it lists have been started
        // for the version that it applied.
        let listed: BTreeSet<_> = before.inventory.iter().map(|target| target.key()).collect();
        let mut is_unchanged = was_ready;
        let [pre, post] = record.phases();
        for hook in hooks.iter().filter(|hook| hook.phases.iter().any(|it| !it.is_delete())) {
            let is_listed = listed.contains(&hook.object.key()) && !hook.is_also_ordinary;
            let standing = standing_as_ordinary(&hook.object, self.context.cluster)?;
            is_unchanged &= is_listed && matches!(standing, Standing::Current | Standing::Absent);
            for phase in [pre, HookPhase::Sync, post] {
                if is_listed && standing == Standing::Current && hook.phases.contains(&phase) {
                    record.enter(phase, hook, RunState::Running).id.clear();
                }
            }
        }
        if is_unchanged {
            record.runs.clear();
            record.finish();
        }
        Ok(record)
    }
}

fn standing_as_ordinary(hook: &Object, cluster: Cluster) -> Result<Standing, ReadError> {
    let mut object = hook.clone();
    object.remove(JOB_TTL);
    match cluster.compare(&object) {
        Ok(Standing::Outdated) => {
            object.remove(&format!("/metadata/annotations/{}", patch::escape(INSTALLED_BY)));
            cluster.compare(&object)
        }
        Err(ReadError::UnknownKind) => Ok(Standing::Absent),
        standing => standing,
    }
}

/// Lets an application that was renamed go on where it was.
pub fn inherit(records: &mut [Record], before: &Status, catalog: &Catalog) {
    let is_new = |name: &str| before.installed(name).is_none();
    let unwanted = |old: &&Record| !catalog.contents.contains_key(old.name.as_str());
    for old in before.applications.iter().filter(unwanted) {
        let keys = old.inventory.iter().map(|target| target.key());
        let keys = keys.filter(|key: &ObjectKey| Protected::of(key).is_none());
        let heirs: BTreeSet<_> =
            keys.filter_map(|key| Some(&catalog.owner_of(&key)?.name)).collect();
        for heir in records.iter_mut().filter(|it| heirs.contains(&it.name) && is_new(&it.name)) {
            heir.applied.clone_from(&old.applied);
            heir.hooks.clone_from(&old.hooks);
        }
    }
}
