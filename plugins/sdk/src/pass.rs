//! The input of one reconcile call, and the builder of its outcome.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::Serialize;

use crate::{
    Action, Cluster, EndpointWrite, Event, Finalizer, Generated, GroupKind, Measure, Metric, Next,
    Object, ObjectKey, ObjectRef, Outcome, Ownership, ReadError, Refusal, Result, Staged,
    StagedAction, Time, patch,
};

/// The input of a reconcile call.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The object to reconcile.
    pub subject: Object,
    /// Whether to call `finalize` in place of `reconcile`.
    pub leaving: bool,
    /// The time of the call.
    pub now: Time,
    /// The writes that were rejected in the previous pass over this subject.
    pub refusals: Vec<Refusal>,
}

/// One reconcile call, which collects the writes that the plugin wants.
///
/// The host makes the writes after the call returns `Ok`, so a read never sees a write of the same
/// pass. If any write is beyond the manifest's grants, none is made.
///
/// ```
/// # use trimtab_sdk::{prelude::*, testing::Harness};
/// # struct Teams;
/// # impl Plugin for Teams {
/// #     type Config = NoConfig;
/// #     fn new(_: NoConfig) -> Result<Self> { Ok(Self) }
/// #     fn manifest(&self) -> Manifest {
/// #         Manifest::new("teams", "1.0.0").reconciles(Subjects::new("acme.example", "Team"))
/// #             .writes(Grant::new("", "ConfigMap").verbs([Verb::Apply]))
/// #             .writes(Grant::status("acme.example", "Team"))
/// #     }
/// fn reconcile(&self, team: &Object, pass: &mut Pass) -> Result<()> {
///     pass.apply(json!({
///         "apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": team.name()},
///     }));
///     // The status is written only if the ConfigMap was.
///     pass.then();
///     pass.edit(team, |team| team.set("/status/configMap", team.name().to_owned()));
///     Ok(())
/// }
/// # }
/// # let mut harness = Harness::<Teams>::new(json!({}))?;
/// # harness.put(json!({"apiVersion": "acme.example/v1", "kind": "Team",
/// #     "metadata": {"namespace": "shop", "name": "web"}}));
///
/// harness.set_unavailable("", "ConfigMap", true);
/// harness.reconcile("Team", "web")?;
/// assert!(harness.object("Team", "web")["status"].is_null());
///
/// harness.set_unavailable("", "ConfigMap", false);
/// harness.reconcile("Team", "web")?;
/// assert_eq!(harness.object("Team", "web")["status"]["configMap"], "web");
/// # Ok::<(), Failure>(())
/// ```
pub struct Pass<'a> {
    request: &'a Request,
    cluster: Cluster<'a>,
    outcome: Outcome,
    step: Vec<Action>,
    /// Whether the current step has a staged action, and so must keep its place even if empty.
    has_staged: bool,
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
            has_staged: false,
            pruned: BTreeSet::new(),
            kept: Vec::new(),
        }
    }

    /// Returns the time of the call, which stands still. A plugin has no other clock.
    pub fn now(&self) -> Time {
        self.request.now
    }

    /// Returns the writes that were rejected in the previous pass over this subject.
    ///
    /// Writes happen after a call returns, so this is where a plugin learns that one failed.
    pub fn refusals(&self) -> &'a [Refusal] {
        &self.request.refusals
    }

    /// Returns the reader of other objects. It does not borrow the pass, so keep it while you
    /// write.
    pub fn cluster(&self) -> Cluster<'a> {
        self.cluster
    }

    /// Adds an action to the current step, for options that the other methods do not offer.
    pub fn act(&mut self, action: Action) {
        self.step.push(action);
    }

    /// Ends the current step. What follows is written only if every earlier write succeeded.
    pub fn then(&mut self) {
        if std::mem::take(&mut self.has_staged) || !self.step.is_empty() {
            self.outcome.steps.push(std::mem::take(&mut self.step));
        }
    }

    /// Edits a copy of `object`, and sends the difference, if any, as a merge patch.
    ///
    /// It needs [`Verb::Patch`](crate::Verb::Patch). It returns the copy, for a later step to edit
    /// further.
    pub fn edit(&mut self, object: &Object, edit: impl FnOnce(&mut Object)) -> Object {
        let mut edited = object.clone();
        edit(&mut edited);
        if let Some(body) = patch::merge_diff(object, &edited) {
            self.act(Action::MergePatch { target: object.reference(), body });
        }
        edited
    }

    /// Applies an object that is garbage-collected with the subject, and repairs any drift.
    ///
    /// Give only the fields that you care about. With no namespace, the object goes in the
    /// subject's. An object that a later pass leaves out stays, unless you [`prune`](Self::prune)
    /// its kind.
    pub fn apply(&mut self, object: impl Into<Object>) {
        self.apply_as(Ownership::Dependent, object);
    }

    /// Applies an object like [`apply`](Self::apply), with a choice of who owns it.
    ///
    /// An object outside the subject's namespace needs [`Ownership::Tracked`] or
    /// [`Ownership::Shared`].
    pub fn apply_as(&mut self, ownership: Ownership, object: impl Into<Object>) {
        self.act(Action::Apply { object: object.into(), ownership, adopt: false, force: true });
    }

    /// Creates a dependent object once, and never changes it.
    ///
    /// The host fills each JSON pointer in `random_fields`, such as `/data/password`, with secret
    /// random text. Make passwords this way, since a plugin's own randomness is predictable.
    /// [`generate`](Self::generate) offers lengths, alphabets and key pairs.
    pub fn create(&mut self, object: impl Into<Object>, random_fields: &[&str]) {
        self.act(Action::Create {
            object: object.into(),
            ownership: Some(Ownership::Dependent),
            random_fields: random_fields.iter().map(|&field| field.to_owned()).collect(),
        });
    }

    /// Deletes the subject, or an object that this plugin owns. An absent object is no error.
    ///
    /// Any other object is left alone, unless [`Verb::DeleteUnowned`](crate::Verb::DeleteUnowned)
    /// is granted.
    pub fn delete(&mut self, target: ObjectRef) {
        self.act(Action::Delete { target, foreground: false });
    }

    /// Evicts a Pod. While its disruption budget forbids that, the reason of the refusal is
    /// `TooManyRequests`. It needs [`Verb::Evict`](crate::Verb::Evict).
    pub fn evict(&mut self, pod: ObjectRef, grace_period_seconds: Option<u32>) {
        self.stage(StagedAction::Evict { target: pod, grace_period_seconds });
    }

    /// Sets the replicas through `/scale`. It needs [`Verb::Scale`](crate::Verb::Scale).
    pub fn scale(&mut self, target: ObjectRef, replicas: u32) {
        self.stage(StagedAction::Scale { target, replicas });
    }

    /// Has the host add the values that a Secret lacks. The Secret exists, or this pass applies it.
    ///
    /// It needs [`Verb::Generate`](crate::Verb::Generate), and no grant to read that Secret's data.
    pub fn generate(&mut self, secret: ObjectRef, values: impl IntoIterator<Item = Generated>) {
        self.stage(StagedAction::Generate { target: secret, values: values.into_iter().collect() });
    }

    /// Has the host send a write to an outside service. The next pass finds the
    /// [response](Cluster::response_to). Send it only while the service is not yet as wanted.
    pub fn send(&mut self, write: EndpointWrite) {
        self.stage(StagedAction::Send(write));
    }

    #[inline(always)]
    fn stage(&mut self, action: StagedAction) {
        self.has_staged = true;
        self.cluster.stage(Staged { step: self.outcome.steps.len() as u32, action });
    }

    /// Returns whether the call has asked for a timer or a retry.
    pub(crate) fn is_waiting(&self) -> bool {
        self.outcome.next != Next::OnChange
    }

    /// Puts an action ahead of all others, so that no refusal holds it up.
    pub(crate) fn act_first(&mut self, action: Action) {
        self.outcome.steps.first_mut().unwrap_or(&mut self.step).insert(0, action);
    }

    /// Gives up ownership of an object and leaves it in place, so that it outlives the subject.
    pub fn release(&mut self, target: ObjectRef) {
        self.act(Action::Release { target });
    }

    /// Deletes the subject's objects of this kind that this pass has not applied, created, released
    /// or [kept](Self::keep).
    ///
    /// The deletions are the last step, wherever this is called. So returning `Ok` early after this
    /// call deletes whatever had not been applied yet.
    ///
    /// ```
    /// # use trimtab_sdk::{prelude::*, testing::Harness};
    /// # struct Teams;
    /// # impl Plugin for Teams {
    /// #     type Config = NoConfig;
    /// #     fn new(_: NoConfig) -> Result<Self> { Ok(Self) }
    /// #     fn manifest(&self) -> Manifest {
    /// #         Manifest::new("teams", "1.0.0").reconciles(Subjects::new("acme.example", "Team"))
    /// #             .writes(Grant::new("", "ConfigMap").verbs([Verb::Apply, Verb::Delete]))
    /// #     }
    /// fn reconcile(&self, team: &Object, pass: &mut Pass) -> Result<()> {
    ///     for name in team.items("/spec/maps") {
    ///         pass.apply(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}));
    ///     }
    ///     pass.prune("", "ConfigMap");
    ///     Ok(())
    /// }
    /// # }
    /// # let mut harness = Harness::<Teams>::new(json!({}))?;
    /// # harness.put(json!({"apiVersion": "acme.example/v1", "kind": "Team",
    /// #     "metadata": {"namespace": "shop", "name": "web"}}));
    ///
    /// for maps in [json!(["a", "b"]), json!(["b"])] {
    ///     harness.edit("Team", "web", |team| team.set("/spec/maps", maps));
    ///     harness.settle()?;
    /// }
    /// assert!(harness.find("ConfigMap", "a").is_none() && harness.find("ConfigMap", "b").is_some());
    /// # Ok::<(), Failure>(())
    /// ```
    pub fn prune(&mut self, group: &str, kind: &str) {
        self.pruned.insert(GroupKind::new(group, kind));
    }

    /// Spares an object from [`prune`](Self::prune) without applying it.
    pub fn keep(&mut self, target: &ObjectRef) {
        self.kept.push(target.key());
    }

    /// Asks for [`finalize`](crate::Plugin::finalize) to be called before the subject goes.
    ///
    /// The finalizer is added before the first step. It needs
    /// [`Subjects::with_finalizer`](crate::Subjects::with_finalizer) in the manifest.
    pub fn hold_finalizer(&mut self) {
        self.outcome.finalizer = Finalizer::Hold;
    }

    /// Removes the plugin's finalizer once every step has succeeded, which lets the subject go.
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

    /// Returns whether `time` has come. If it has not, asks to be called again when it does.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use trimtab_sdk::{prelude::*, testing::Harness};
    /// # struct Teams;
    /// # impl Plugin for Teams {
    /// #     type Config = NoConfig;
    /// #     fn new(_: NoConfig) -> Result<Self> { Ok(Self) }
    /// #     fn manifest(&self) -> Manifest {
    /// #         Manifest::new("teams", "1.0.0").reconciles(Subjects::new("acme.example", "Team"))
    /// #             .writes(Grant::new("acme.example", "Team").verbs([Verb::Delete]))
    /// #     }
    /// fn reconcile(&self, team: &Object, pass: &mut Pass) -> Result<()> {
    ///     let created = team.created().unwrap_or(pass.now());
    ///     if pass.has_reached(created + Duration::from_secs(60)) {
    ///         pass.delete(team.reference());
    ///     }
    ///     Ok(())
    /// }
    /// # }
    /// # let mut harness = Harness::<Teams>::new(json!({}))?;
    /// # harness.put(json!({"apiVersion": "acme.example/v1", "kind": "Team",
    /// #     "metadata": {"namespace": "shop", "name": "web"}}));
    ///
    /// harness.advance(Duration::from_secs(45));
    /// let outcome = harness.reconcile("Team", "web")?;
    /// assert_eq!(outcome.next, trimtab_sdk::Next::After(Duration::from_secs(15)));
    /// # Ok::<(), Failure>(())
    /// ```
    pub fn has_reached(&mut self, time: Time) -> bool {
        let reached = self.now() >= time;
        if !reached {
            self.requeue_after(time.since(self.now()));
        }
        reached
    }

    /// Counts the pass as a failure and asks for a retry with back-off.
    ///
    /// Unlike returning an error, this still makes the writes, so a status can say what is wrong.
    pub fn retry(&mut self, why: impl ToString) {
        self.outcome.next = Next::Retry(why.to_string());
    }

    /// Records a Normal Event on the subject. `reason` is one CamelCase word.
    pub fn event(&mut self, reason: &str, message: impl ToString) {
        self.push_event(false, reason, message.to_string());
    }

    /// Records a Warning Event on the subject. The pass still counts as a success.
    pub fn warn(&mut self, reason: &str, message: impl ToString) {
        self.push_event(true, reason, message.to_string());
    }

    /// Adds one to the counter that the host exports as `trimtab_custom_NAME_total`.
    pub fn count(&mut self, name: &str, labels: &[(&str, &str)]) {
        self.measure(name, labels, Measure::Add(1.0));
    }

    /// Adds to a counter or sets a gauge. The host keeps up to 20,000 series for each plugin.
    pub fn measure(&mut self, name: &str, labels: &[(&str, &str)], value: Measure) {
        let labels = labels.iter().map(|&(key, value)| (key.into(), value.into())).collect();
        self.outcome.metrics.push(Metric { name: name.to_owned(), labels, value });
    }

    /// Sets the findings that `trimtab call` shows, in place of any earlier ones.
    ///
    /// They are never written to the cluster. A [`Report`](crate::Report) is drawn as a tree.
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
