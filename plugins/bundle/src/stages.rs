//! Interleaves an application's hooks with its ordinary objects, and says what each has to wait for.

use std::collections::BTreeSet;

use trimtab_sdk::{Action, IGNORE_DRIFT_ANNOTATION, ObjectKey, ObjectRef, ReadError, Standing};

use crate::apply_order::ApplyOrder;
use crate::catalog::DesiredObject;
use crate::context::Context;
use crate::finding::Finding;
use crate::hooks::{self, HookPhase, HookRecord, Listing, PhaseProgress, Presence, Runner};
use crate::live::{self, Live};
use crate::spec::{Application, Protected};
use crate::status::Phase;
use crate::sync_state::{Pending, SyncState};
use crate::{adoption, keep};

pub struct Observed<'a> {
    pub key: &'a ObjectKey,
    pub order: ApplyOrder,
    /// Argo CD's sync wave. Namespaces and CRDs come before every wave.
    pub wave: i64,
    pub sync: SyncState,
    /// Whether it is another's, and the host is sure to refuse it.
    pub is_off_limits: bool,
}

/// How far an application has come through its hooks and its objects.
#[derive(Default)]
pub struct Stages {
    pub actions: Vec<Action>,
    /// There is a finding for each hook that is next.
    pub findings: Vec<Finding>,
    /// The hook that comes before every object, bar a Namespace or a CRD that is missing.
    first_hook: Option<ObjectKey>,
    prerequisite: Option<ObjectKey>,
    /// The first built-in object that has not landed, with its wave.
    built_in: Option<(i64, ObjectKey)>,
    /// The first object or hook that holds up later waves, with its own.
    wave: Option<(i64, ObjectKey)>,
}

impl<'a> Observed<'a> {
    /// Returns the objects in the order in which they are applied.
    pub fn all(keys: &'a [ObjectKey], context: &Context) -> Vec<Self> {
        let observe = |key| {
            let order = ApplyOrder::of(key);
            let DesiredObject { rendered, owner, .. } = &context.catalog.objects[key];
            let wave = match order {
                ApplyOrder::Prerequisite => i64::MIN,
                _ => hooks::sync_wave(rendered.head()),
            };
            let sync = SyncState::of(key, context);
            let is_off_limits = matches!(&sync, SyncState::NeedsApply(Pending::Foreign(live))
                if !owner.adopt && !adoption::was_left_by_us(rendered.head(), live)
                    || adoption::other_owner(live, context.catalog.former_owners(owner)).is_some());
            Self { key, order, wave, sync, is_off_limits }
        };
        let mut objects: Vec<_> = keys.iter().map(observe).collect();
        objects.sort_by_key(|object| (object.wave, object.order));
        objects
    }

    fn is_missing_prerequisite(&self) -> bool {
        self.order == ApplyOrder::Prerequisite
            && matches!(self.sync, SyncState::NeedsApply(Pending::Absent) | SyncState::Unhealthy(_))
    }
}

impl Stages {
    pub fn new(objects: &[Observed]) -> Self {
        let unsettled = objects.iter().find(|object| !object.sync.is_settled());
        let prerequisite = unsettled.filter(|object| object.order == ApplyOrder::Prerequisite);
        let mut built_in = objects.iter().filter(|object| object.order == ApplyOrder::BuiltIn);
        let placed = |object: &Observed| (object.wave, object.key.clone());
        Self {
            prerequisite: prerequisite.map(|object| object.key.clone()),
            built_in: built_in.find(|object| !object.sync.has_landed()).map(placed),
            wave: unsettled.map(placed),
            ..Self::default()
        }
    }

    /// Advances the application's hooks. While it is `held`, none starts.
    pub fn run_hooks(
        &mut self,
        context: &Context,
        application: &Application,
        objects: &[Observed],
        record: &mut Option<HookRecord>,
        held: bool,
    ) {
        let Listing { revision, hooks, .. } = &context.catalog.hooks[&*application.name];
        if record.is_none() && hooks.iter().all(|hook| hook.phases.is_empty()) {
            return;
        }
        let runner = Runner { context, name: &application.name, application: Some(application) };
        let presence = || presence(context, application, objects);
        let is_recorded = record.is_some();
        let record = match runner.operation(record.clone(), revision, hooks, presence) {
            Ok(next) => record.insert(next),
            Err(error) => {
                self.first_hook = hooks.first().map(|hook| hook.object.key());
                let key = self.first_hook.clone().unwrap_or_else(|| context.bundle.key());
                return self.findings.push(Finding::unreadable(&key, error));
            }
        };
        // A revision that waits for other applications is not the one that would be uninstalled.
        if !held || record.done {
            record.store_delete_hooks(hooks, application.reads_secrets());
        }
        runner.refresh(record);
        let mut namespaces = hooks.iter().map(|it| awaited_namespace(&it.object.key(), context));
        // As in Helm, no hook runs against an installation that is somebody else's.
        let held = held || objects.iter().any(|object| object.is_off_limits);
        let may_start = !held
            && !record.done
            && !objects.iter().any(Observed::is_missing_prerequisite)
            && namespaces.all(|awaited| awaited.is_none());
        let [pre, post] = record.phases();

        let mut before = runner.advance(record, pre, hooks, may_start.then_some(i64::MAX));
        if before.is_over() && !is_recorded && !record.done && record.runs.is_empty() {
            let is_new = |_: &_| has_new_version(context, application, objects);
            before.findings.extend(runner.unrecordable(record, hooks).filter(is_new));
        }
        self.first_hook = before.findings.first().map(|finding| finding.key.clone());
        if !self.take(before) {
            return;
        }
        if !held && !objects.iter().any(Observed::is_missing_prerequisite) {
            record.open();
        }
        let objects_wave = self.wave.as_ref().map(|(wave, _)| *wave);
        let up_to = may_start.then_some(objects_wave.unwrap_or(i64::MAX));
        let among = runner.advance(record, HookPhase::Sync, hooks, up_to);
        let hook = among.weight.zip(among.findings.first().map(|finding| finding.key.clone()));
        self.wave = self.wave.take().into_iter().chain(hook).min();
        if !self.take(among) {
            return;
        }
        // A hook may well disturb the objects, so their health counts only until the first starts.
        let is_due = objects_wave.is_none() || record.has_begun(post);
        let after = runner.advance(record, post, hooks, (may_start && is_due).then_some(i64::MAX));
        if self.take(after)
            && !record.done
            && !held
            && objects.iter().all(|it| it.sync.has_landed())
        {
            record.finish();
        }
    }

    /// Returns whether the phase is over.
    fn take(&mut self, mut phase: PhaseProgress) -> bool {
        self.actions.append(&mut phase.actions);
        self.findings.append(&mut phase.findings);
        self.findings.is_empty()
    }

    /// Returns what a new version of the object has to wait for within its application.
    pub fn awaited_by(&self, object: &Observed) -> Option<&ObjectKey> {
        // The refusal says whose the object is, which is what the user needs to know.
        if object.is_off_limits {
            return None;
        }
        let first_hook = self.first_hook.as_ref().filter(|_| !object.is_missing_prerequisite());
        if object.order == ApplyOrder::Prerequisite {
            return first_hook;
        }
        let wave = self.wave.as_ref().filter(|(wave, _)| *wave < object.wave);
        let built_in = (self.built_in.as_ref())
            .filter(|(wave, _)| object.order == ApplyOrder::Webhook && *wave <= object.wave);
        first_hook.or(self.prerequisite.as_ref()).or(wave.or(built_in).map(|(_, key)| key))
    }
}

/// Returns the object's Namespace, if the Bundle has yet to create it.
pub fn awaited_namespace(key: &ObjectKey, context: &Context) -> Option<ObjectKey> {
    let namespace = ObjectKey {
        group: String::new(),
        kind: "Namespace".to_owned(),
        namespace: None,
        name: key.namespace.clone()?,
    };
    let wanted = context.catalog.objects.get(&namespace)?;
    let is_absent = || context.cluster.compare(wanted.rendered.head()) == Ok(Standing::Absent);
    (*wanted.is_absent.get_or_init(is_absent)).then_some(namespace)
}

fn presence(
    context: &Context,
    application: &Application,
    objects: &[Observed],
) -> Result<Presence, ReadError> {
    let (mut any_own, mut any_claimed, mut found) = (false, false, Vec::new());
    let (mut any_foreign, mut all_as_wanted) = (false, application.adopt);
    for Observed { key, sync, .. } in objects {
        let desired = &context.catalog.objects[*key];
        let wanted = desired.rendered.head();
        all_as_wanted &= match sync {
            SyncState::NeedsApply(Pending::Foreign(live)) => {
                adoption::is_as_wanted(&desired.rendered.whole(), live)
            }
            _ => sync.has_landed(),
        };
        let is_lasting = Protected::of(key).is_some() || keep::annotation(wanted).is_some();
        if is_lasting || desired.owner.name != application.name {
            continue;
        }
        let live = match live::find(context.cluster, &wanted.reference()) {
            Err(ReadError::Denied(_)) => continue,
            live => live?,
        };
        any_own |= matches!(live, Live::Own(_));
        found.push(
            matches!(live, Live::Own(_)) || application.adopt && matches!(live, Live::Foreign),
        );
        if let SyncState::NeedsApply(Pending::Foreign(live)) = sync {
            any_foreign = true;
            any_claimed |=
                adoption::is_claimed_by(live, context.catalog.former_owners(application));
        }
    }
    Ok(Presence {
        any_own,
        any_absent: found.contains(&false),
        installed: any_claimed || !found.is_empty() && !found.contains(&false),
        taken_over_as_is: any_foreign && all_as_wanted,
        landed: objects.iter().all(|object| object.sync.has_landed()),
        has_new_version: has_new_version(context, application, objects),
    })
}

/// Goes by the live objects, since the status of release 0.1 does not say what was applied.
fn has_new_version(context: &Context, application: &Application, objects: &[Observed]) -> bool {
    let before = context.before.record(&application.name);
    let was_ready = before.filter(|it| matches!(it.state, Phase::Ready | Phase::Pruning));
    let existed: BTreeSet<_> =
        was_ready.iter().flat_map(|it| &it.inventory).map(ObjectRef::key).collect();
    objects.iter().any(|Observed { key, sync, .. }| match sync {
        SyncState::NeedsApply(Pending::Absent) => !existed.contains(*key),
        SyncState::NeedsApply(Pending::Outdated(_)) => {
            let mut wanted = context.catalog.objects[*key].rendered.whole().into_owned();
            wanted.set_annotation(IGNORE_DRIFT_ANNOTATION, "true");
            context.cluster.compare(&wanted) != Ok(Standing::Current)
        }
        _ => false,
    })
}
