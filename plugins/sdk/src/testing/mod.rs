//! Runs a plugin natively against objects in memory, for unit tests.
//!
//! The harness checks no grants. `trimtab test` runs the compiled plugin through the real engine.

use std::collections::BTreeMap;
use std::time::Duration;

use self::form::Form;
use self::source::{Outside, StoreSource};
use self::store::FakeStore;
use crate::{
    Action, Artifact, EndpointWrite, Failure, FetchError, Finalizer, GroupKind, Manifest, Object,
    ObjectKey, Outcome, Plugin, Refusal, Request, Response, Result, StagedAction, Time, Value,
    Verdict, decode,
};

mod actions;
mod form;
mod server;
mod source;
mod staged;
mod store;

/// Every harness's clock starts at 2030-01-01T00:00:00Z.
const START: Time = Time::from_unix_ms(1_893_456_000_000);
const MAX_ROUNDS: usize = 50;

/// A plugin with a fake cluster and a fake clock, for `cargo test`.
///
/// An apply merges lists by key, removes what the plugin stops sending, and without `force` is
/// refused if it would change another manager's field. A kind's schema is built in, or comes from a
/// CRD in the manifest or among the objects.
///
/// It enforces no grants and no limits, so keep a `trimtab test` case too. Methods take an object's
/// name as `name` or `namespace/name`, and all but [`find`](Self::find) panic if there is no such
/// object.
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
/// #     }
/// #     fn reconcile(&self, team: &Object, pass: &mut Pass) -> Result<()> {
/// #         pass.apply(json!({"apiVersion": "v1", "kind": "ConfigMap",
/// #             "metadata": {"name": team.name()}, "data": team["spec"]}));
/// #         Ok(())
/// #     }
/// # }
/// // `Teams` copies each Team's spec into a ConfigMap.
/// let mut harness = Harness::<Teams>::new(json!({}))?;
/// harness.put(json!({
///     "apiVersion": "acme.example/v1", "kind": "Team",
///     "metadata": {"namespace": "shop", "name": "web"}, "spec": {"lead": "ada"},
/// }));
/// harness.settle()?;
///
/// // Drift is repaired.
/// harness.edit("ConfigMap", "web", |map| map.set("/data/lead", "nobody"));
/// harness.settle()?;
/// assert_eq!(harness.object("ConfigMap", "shop/web")["data"]["lead"], "ada");
///
/// // The ConfigMap is garbage-collected with its Team.
/// harness.delete("Team", "web");
/// assert_eq!(harness.objects().count(), 0);
/// # Ok::<(), Failure>(())
/// ```
pub struct Harness<P> {
    plugin: P,
    manifest: Manifest,
    store: FakeStore,
    outside: Outside,
    refusals: BTreeMap<ObjectKey, Vec<Refusal>>,
}

impl<P: Plugin> Harness<P> {
    /// Configures the plugin, and checks its manifest as the host does.
    ///
    /// The cluster starts with no objects, and serves the built-in kinds and the manifest's CRDs.
    /// An object has only the fields that were written to it, and nothing is validated.
    pub fn new(config: Value) -> Result<Self> {
        Self::in_form(Form::AsWritten, config)
    }

    /// Is like [`new`](Self::new), but holds objects as an API server does.
    ///
    /// - Objects have their defaults, and lose the fields that their schema lacks.
    /// - They show the test their `managedFields`, which a plugin never sees.
    /// - A write by the plugin that makes an object invalid is refused as `Invalid`. What the test
    ///   puts is not validated, and a CRD's `x-kubernetes-validations` are not checked.
    /// - An apply or a create leaves `status` alone, if the kind has that subresource.
    ///
    /// It fails if the schema of a CRD in the manifest is malformed.
    ///
    /// ```
    /// # use trimtab_sdk::{prelude::*, testing::Harness};
    /// # struct Idle;
    /// # impl Plugin for Idle {
    /// #     type Config = NoConfig;
    /// #     fn new(_: NoConfig) -> Result<Self> { Ok(Self) }
    /// #     fn manifest(&self) -> Manifest { Manifest::new("idle", "1.0.0") }
    /// # }
    /// let mut harness = Harness::<Idle>::like_a_server(json!({}))?;
    /// harness.put(json!({
    ///     "apiVersion": "v1", "kind": "Service",
    ///     "metadata": {"namespace": "shop", "name": "web"}, "spec": {"ports": [{"port": 80}]},
    /// }));
    /// assert_eq!(harness.object("Service", "web")["spec"]["ports"][0]["protocol"], "TCP");
    /// # Ok::<(), Failure>(())
    /// ```
    pub fn like_a_server(config: Value) -> Result<Self> {
        Self::in_form(Form::Server, config)
    }

    fn in_form(form: Form, config: Value) -> Result<Self> {
        let plugin = P::new(decode(&config)?)?;
        let manifest = plugin.manifest();
        (manifest.check())
            .map_err(|why| Failure::invalid(format!("its manifest is invalid: {why}")))?;
        let mut store = FakeStore::new(&manifest.name, form, START);
        for crd in &manifest.crds {
            store.define(crd).map_err(Failure::invalid)?;
        }
        Ok(Self { plugin, manifest, store, outside: Outside::default(), refusals: BTreeMap::new() })
    }

    /// Returns the manifest that the plugin gave for this configuration.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Returns the time that calls get. It starts at 2030-01-01T00:00:00Z.
    pub fn now(&self) -> Time {
        self.store.now
    }

    /// Moves the clock forward. No timer fires, so call [`settle`](Self::settle) afterwards.
    pub fn advance(&mut self, by: Duration) {
        self.store.now = self.store.now + by;
    }

    /// Adds or replaces an object. Its kind becomes known, as namespaced if it has a namespace.
    ///
    /// The manager `kubectl-edit` takes the fields that this changes, unless the object brings
    /// `managedFields` of its own. After [`like_a_server`](Self::like_a_server), it panics on a CRD
    /// whose schema is malformed.
    #[track_caller]
    pub fn put(&mut self, object: impl Into<Object>) {
        let object = object.into();
        if let Err(malformed) = self.store.define(&object) {
            panic!("{malformed}");
        }
        self.store.put(object);
    }

    /// Changes an object, as someone else would, and takes the changed fields from the plugin.
    #[track_caller]
    pub fn edit(&mut self, kind: &str, name: &str, edit: impl FnOnce(&mut Object)) {
        let mut object = self.object(kind, name).clone();
        edit(&mut object);
        self.put(object);
    }

    /// Deletes an object, as a user would. Finalizers keep it, marked as being deleted.
    #[track_caller]
    pub fn delete(&mut self, kind: &str, name: &str) {
        let key = self.object(kind, name).key();
        self.store.delete(&key);
    }

    /// Makes reads and writes of a kind fail as `unavailable`, or work again.
    pub fn set_unavailable(&mut self, group: &str, kind: &str, unavailable: bool) {
        let kind = GroupKind::new(group, kind);
        match unavailable {
            true => self.store.unavailable.insert(kind),
            false => self.store.unavailable.remove(&kind),
        };
    }

    /// Sets the answer to fetches of a URL. An artifact that the URL gave earlier can still be
    /// fetched by its digest, as from the host's cache. Any other URL fails.
    pub fn serve(&mut self, url: &str, answer: std::result::Result<Artifact, FetchError>) {
        self.store.server.serve(url, answer);
    }

    /// Sets an endpoint's answer to a GET of this path. Any other path is unavailable.
    pub fn answer(&mut self, endpoint: &str, path: &str, response: Response) {
        self.outside.answers.insert((endpoint.into(), path.into()), response);
    }

    /// Sets the response that a write of this name gets. Any other gets an empty 200.
    pub fn respond_to(&mut self, name: &str, response: Response) {
        self.outside.responses.insert(name.into(), response);
    }

    /// Returns every write that was sent to an endpoint, in order.
    pub fn sent(&self) -> &[EndpointWrite] {
        &self.outside.sent
    }

    /// Returns the evictions, scalings, generated values and writes to endpoints that the last call
    /// asked for.
    pub fn staged(&self) -> Vec<StagedAction> {
        self.outside.staged().iter().map(|staged| staged.action.clone()).collect()
    }

    /// Returns every object, sorted by group, kind, namespace and name.
    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.store.objects.values()
    }

    /// Returns the first object of this kind and name. `name` may be `namespace/name`.
    pub fn find(&self, kind: &str, name: &str) -> Option<&Object> {
        let (namespace, name) = name.split_once('/').map_or((None, name), |(a, b)| (Some(a), b));
        self.objects().find(|object| {
            (object.kind(), object.name()) == (kind, name)
                && (namespace.is_none() || object.namespace() == namespace)
        })
    }

    /// Returns an object like [`find`](Self::find), but panics if there is none.
    #[track_caller]
    pub fn object(&self, kind: &str, name: &str) -> &Object {
        self.find(kind, name).unwrap_or_else(|| panic!("there is no {kind} {name}"))
    }

    /// Calls the plugin for one object, and writes nothing.
    #[track_caller]
    pub fn call(&self, kind: &str, name: &str) -> Result<Outcome> {
        self.call_for(self.object(kind, name))
    }

    /// Calls the plugin once for one object, and makes its writes.
    ///
    /// A rejected write is no error. As on a cluster, the next call sees it in
    /// [`Pass::refusals`](crate::Pass::refusals).
    #[track_caller]
    pub fn reconcile(&mut self, kind: &str, name: &str) -> Result<Outcome> {
        self.pass(&self.object(kind, name).clone())
    }

    /// Reconciles every subject until a round changes nothing, and returns the outcomes in order.
    ///
    /// It fails if a call does, or if objects are still changing after 50 rounds.
    pub fn settle(&mut self) -> Result<Vec<Outcome>> {
        let mut outcomes = Vec::new();
        for _ in 0..MAX_ROUNDS {
            let before = (self.store.objects.clone(), self.refusals.clone());
            // On a cluster, these are marks on the objects.
            let owners = self.store.owners.clone();
            let received = self.outside.received.clone();
            for key in before.0.keys() {
                let due = |object: &&Object| self.is_subject(object) || self.has_finalizer(object);
                if let Some(subject) = self.store.objects.get(key).filter(due).cloned() {
                    outcomes.push(self.pass(&subject)?);
                }
            }
            if (&before.0, &before.1) == (&self.store.objects, &self.refusals)
                && owners == self.store.owners
                && self.outside.received.iter().all(|(key, new)| received.get(key) == Some(new))
            {
                return Ok(outcomes);
            }
        }
        Err(Failure::invalid(format!("still changing after {MAX_ROUNDS} rounds")))
    }

    /// Calls the plugin with the `request` member of an AdmissionReview, and stores nothing.
    ///
    /// The plugin is called whether or not its manifest's `admits` match the request.
    pub fn admit(&self, request: &Value) -> Result<Verdict> {
        crate::admit(
            &self.plugin,
            &request.to_string(),
            self.now(),
            &self.source(&Object::default()),
        )
    }

    fn source<'a>(&'a self, subject: &'a Object) -> StoreSource<'a> {
        self.outside.staged().clear();
        StoreSource { store: &self.store, subject, outside: &self.outside }
    }

    fn call_for(&self, subject: &Object) -> Result<Outcome> {
        let request = Request {
            subject: self.store.form.for_plugin(subject),
            leaving: subject.is_deleting()
                || (self.has_finalizer(subject) && !self.is_subject(subject)),
            now: self.now(),
            refusals: self.refusals.get(&subject.key()).cloned().unwrap_or_default(),
        };
        crate::reconcile(&self.plugin, &request, &self.source(subject))
    }

    fn pass(&mut self, subject: &Object) -> Result<Outcome> {
        let outcome = self.call_for(subject)?;
        let staged = self.outside.staged().clone();
        staged.iter().try_for_each(|it| it.action.check()).map_err(Failure::invalid)?;
        self.outside.received.retain(|(of, _), _| *of != subject.key());
        let finalizer = self.finalizer();
        if outcome.finalizer == Finalizer::Hold {
            self.store.set_finalizer(&subject.key(), &finalizer, true);
        }
        let mut refusals = Vec::new();
        for (index, step) in (0..).zip(&outcome.steps) {
            let refused = |action: &Action| self.store.execute(subject, action).err();
            refusals.extend(step.iter().filter_map(refused));
            for it in staged.iter().filter(|it| it.step == index) {
                let (store, outside) = (&mut self.store, &mut self.outside);
                refusals.extend(staged::execute(store, outside, subject, &it.action).err());
            }
            if !refusals.is_empty() {
                break;
            }
        }
        if outcome.finalizer == Finalizer::Release && refusals.is_empty() {
            self.store.set_finalizer(&subject.key(), &finalizer, false);
        }
        self.refusals.insert(subject.key(), refusals);
        Ok(outcome)
    }

    fn is_subject(&self, object: &Object) -> bool {
        !object.is_deleting()
            && self.manifest.reconciles.iter().any(|subjects| {
                object.is(&subjects.group, &subjects.kind)
                    && subjects.selects(object.namespace(), object.name(), |key| object.label(key))
            })
    }

    fn has_finalizer(&self, object: &Object) -> bool {
        object.finalizers().any(|finalizer| finalizer == self.finalizer())
    }

    fn finalizer(&self) -> String {
        trimtab_contract::manifest::finalizer_of(&self.manifest.name)
    }
}
