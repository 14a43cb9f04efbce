//! One reconcile call: what it was given, and the outcome that it builds.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::Serialize;

use crate::{
    Action, Cluster, Event, Finalizer, GroupKind, Measure, Metric, Next, Object, ObjectKey,
    ObjectRef, Outcome, Ownership, ReadError, Refusal, Result, Time, patch,
};

/// The input of a reconcile call.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub subject: Object,
    pub leaving: bool,
    pub now: Time,
    pub refusals: Vec<Refusal>,
}

/// Collects what a plugin wants done. Nothing is written unless the call returns `Ok`.
pub struct Pass<'a> {
    request: &'a Request,
    cluster: Cluster<'a>,
    outcome: Outcome,
    step: Vec<Action>,
    pruned: BTreeSet<GroupKind>,
    kept: Vec<ObjectKey>,
}

impl<'a> Pass<'a> {
    pub(crate) fn new(request: &'a Request, cluster: Cluster<'a>) -> Self {
        Self {
            request,
            cluster,
            outcome: Outcome::default(),
            step: Vec::new(),
            pruned: BTreeSet::new(),
            kept: Vec::new(),
        }
    }

    pub fn now(&self) -> Time {
        self.request.now
    }

    /// What the store refused in the previous pass over this subject.
    pub fn refusals(&self) -> &'a [Refusal] {
        &self.request.refusals
    }

    pub fn cluster(&self) -> Cluster<'a> {
        self.cluster
    }

    /// Adds any action to the current step.
    pub fn act(&mut self, action: Action) {
        self.step.push(action);
    }

    /// Ends the current step. What follows is written only if all before it succeeded.
    pub fn then(&mut self) {
        if !self.step.is_empty() {
            self.outcome.steps.push(std::mem::take(&mut self.step));
        }
    }

    /// Edits a copy of `object` and patches in the difference, if there is one. Returns the copy,
    /// for a later step to edit further.
    pub fn edit(&mut self, object: &Object, edit: impl FnOnce(&mut Object)) -> Object {
        let mut edited = object.clone();
        edit(&mut edited);
        if let Some(body) = patch::merge_diff(object, &edited) {
            self.act(Action::MergePatch { target: object.reference(), body });
        }
        edited
    }

    /// Keeps an object as given, repairs its drift, and lets it go with the subject.
    pub fn apply(&mut self, object: impl Into<Object>) {
        self.apply_as(Ownership::Dependent, object);
    }

    pub fn apply_as(&mut self, ownership: Ownership, object: impl Into<Object>) {
        self.act(Action::Apply { object: object.into(), ownership, adopt: false, force: true });
    }

    /// Creates a dependent object once, and never changes it. The host fills each of the JSON
    /// pointers in `random_fields` with secret random text.
    pub fn create(&mut self, object: impl Into<Object>, random_fields: &[&str]) {
        self.act(Action::Create {
            object: object.into(),
            ownership: Some(Ownership::Dependent),
            random_fields: random_fields.iter().map(|&field| field.to_owned()).collect(),
        });
    }

    /// Deletes the subject, or an object that this plugin owns.
    pub fn delete(&mut self, target: ObjectRef) {
        self.act(Action::Delete { target, foreground: false });
    }

    /// Gives up ownership and leaves the object in place.
    pub fn release(&mut self, target: ObjectRef) {
        self.act(Action::Release { target });
    }

    /// As the last step, deletes the subject's objects of this kind that this pass has not
    /// applied, created, released or [kept](Self::keep).
    pub fn prune(&mut self, group: &str, kind: &str) {
        self.pruned.insert(GroupKind::new(group, kind));
    }

    /// Spares an object from [`prune`](Self::prune) without applying it.
    pub fn keep(&mut self, target: &ObjectRef) {
        self.kept.push(target.key());
    }

    /// Asks for [`finalize`](crate::Plugin::finalize) to be called before the subject goes.
    pub fn hold_finalizer(&mut self) {
        self.outcome.finalizer = Finalizer::Hold;
    }

    /// Lets the subject go once every step has succeeded.
    pub fn release_finalizer(&mut self) {
        self.outcome.finalizer = Finalizer::Release;
    }

    /// Asks to be called again even if nothing changes. The earliest such request wins.
    pub fn requeue_after(&mut self, delay: Duration) {
        self.outcome.next = match std::mem::take(&mut self.outcome.next) {
            Next::OnChange => Next::After(delay),
            Next::After(earlier) => Next::After(earlier.min(delay)),
            retry @ Next::Retry(_) => retry,
        };
    }

    /// Whether `time` has come. If it has not, asks to be called again when it does.
    pub fn has_reached(&mut self, time: Time) -> bool {
        let reached = self.now() >= time;
        if !reached {
            self.requeue_after(time.since(self.now()));
        }
        reached
    }

    /// Writes the steps, but counts the pass as a failure and calls again with back-off.
    pub fn retry(&mut self, why: impl ToString) {
        self.outcome.next = Next::Retry(why.to_string());
    }

    /// A Normal Event on the subject. `reason` is one CamelCase word.
    pub fn event(&mut self, reason: &str, message: impl ToString) {
        self.push_event(false, reason, message.to_string());
    }

    /// A Warning Event on the subject.
    pub fn warn(&mut self, reason: &str, message: impl ToString) {
        self.push_event(true, reason, message.to_string());
    }

    /// Adds one to a counter.
    pub fn count(&mut self, name: &str, labels: &[(&str, &str)]) {
        self.measure(name, labels, Measure::Add(1.0));
    }

    pub fn measure(&mut self, name: &str, labels: &[(&str, &str)], value: Measure) {
        let labels = labels.iter().map(|&(key, value)| (key.into(), value.into())).collect();
        self.outcome.metrics.push(Metric { name: name.to_owned(), labels, value });
    }

    /// Findings for whoever asked, such as a [`Report`](crate::Report). Never stored.
    pub fn report(&mut self, report: impl Serialize) -> Result<()> {
        self.outcome.report = Some(serde_json::to_value(report)?);
        Ok(())
    }

    fn push_event(&mut self, warning: bool, reason: &str, message: String) {
        self.outcome.events.push(Event { warning, reason: reason.to_owned(), message });
    }

    pub(crate) fn finish(mut self) -> Result<Outcome> {
        self.then();
        if !self.pruned.is_empty() {
            self.delete_unwanted()?;
            self.then();
        }
        Ok(self.outcome)
    }

    fn delete_unwanted(&mut self) -> Result<()> {
        let not_a_patch = |action: &&Action| {
            !matches!(action, Action::JsonPatch { .. } | Action::MergePatch { .. })
        };
        let named = self.outcome.actions().filter(not_a_patch).map(|action| action.target().key());
        let wanted: BTreeSet<_> = named.chain(std::mem::take(&mut self.kept)).collect();
        for kind in std::mem::take(&mut self.pruned) {
            let owned = match self.cluster.owned(&kind.group, &kind.kind) {
                // An optional kind that is not installed has no objects.
                Err(ReadError::UnknownKind) => continue,
                owned => owned?,
            };
            for object in owned {
                let key = object.key();
                let is_wanted = match object.namespace() {
                    // The host ignores a namespace that was given to a cluster-scoped object.
                    None => wanted.iter().any(|other| {
                        (&other.group, &other.kind, &other.name)
                            == (&key.group, &key.kind, &key.name)
                    }),
                    Some(namespace) => {
                        wanted.contains(&key)
                            || (Some(namespace) == self.request.subject.namespace()
                                && wanted.contains(&ObjectKey { namespace: None, ..key }))
                    }
                };
                if !is_wanted && !object.is_deleting() {
                    self.delete(object.reference());
                }
            }
        }
        Ok(())
    }
}
