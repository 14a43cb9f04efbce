//! The in-memory cluster that a case plays in, and what its steps do to it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;
use serde_json::json;
use trimtab_contract::manifest::ANY;
use trimtab_contract::patch::merge_diff;
use trimtab_contract::{GroupKind, Object, ObjectKey};
use trimtab_core::clock::Clock;
use trimtab_core::engine::{Engine, EngineOptions, merge_patched};
use trimtab_core::files::{self, Input};
use trimtab_core::hash::uid_from;
use trimtab_core::kind_name::ObjectName;
use trimtab_core::plugin::Plugin;
use trimtab_core::secrets::Secrets;
use trimtab_core::store::memory::MemoryStore;
use trimtab_core::store::{StoreReader, StoreWriter, fold_string_data};

use super::endpoints::{CaseWriter, ScriptedServices, ServiceState};
use super::format::{Case, Step, StepAction};

const NAMESPACE: &str = "default";

pub struct CaseCluster {
    pub store: Arc<MemoryStore>,
    pub clock: Clock,
    pub plugins: Vec<Arc<Plugin>>,
    pub services: Arc<ScriptedServices>,
    /// Each object as the case last gave it.
    applied: Mutex<HashMap<ObjectKey, Object>>,
}

impl CaseCluster {
    /// Makes a cluster with the objects that the case gives.
    pub fn new(case: &Case, plugins: &[Arc<Plugin>]) -> Result<Self> {
        let clock = Clock::stopped_at(case.now);
        let store = Arc::new(MemoryStore::new(clock.clone(), case.assume_ready));
        let mut services = ServiceState::default();
        services.script(&case.endpoints);
        let cluster = Self::of(store, clock, plugins, services);
        if let StepAction::Given(inputs) = &case.steps[0].action {
            files::seed(&cluster.store, plugins, inputs, NAMESPACE)?;
            let given = inputs.iter().map(|input| cluster.placed(input.object()));
            cluster.applied.lock().extend(given.map(|object| (object.key(), object)));
        }
        Ok(cluster)
    }

    fn of(
        store: Arc<MemoryStore>,
        clock: Clock,
        plugins: &[Arc<Plugin>],
        state: ServiceState,
    ) -> Self {
        let services = Arc::new(ScriptedServices(Mutex::new(state)));
        // A plugin that asks for no endpoint is granted none, so no case reaches a real one.
        let scripted = |plugin: &Arc<Plugin>| match plugin.manifest.endpoints.is_empty() {
            true => plugin.clone(),
            false => Arc::new(Plugin { services: Some(services.clone()), ..Plugin::clone(plugin) }),
        };
        let plugins = plugins.iter().map(scripted).collect();
        Self { store, clock, plugins, services, applied: Mutex::default() }
    }

    /// Returns a copy of the objects and the services, with another clock.
    pub fn fork(&self, clock: Clock) -> Self {
        let store = Arc::new(self.store.fork(clock.clone()));
        Self::of(store, clock, &self.plugins, self.services.0.lock().clone())
    }

    pub fn writer(&self) -> Arc<dyn StoreWriter> {
        Arc::new(CaseWriter(self.store.clone()))
    }

    /// Returns the engine of a host that has just started.
    pub fn start_engine(
        &self,
        reader: Arc<dyn StoreReader>,
        writer: Arc<dyn StoreWriter>,
        clock: Clock,
    ) -> Arc<Engine> {
        let options = EngineOptions { predictable_random: true, ..EngineOptions::default() };
        let engine = Engine::new(reader, writer, clock, options);
        engine.set_plugins(&self.plugins);
        engine
    }

    pub fn placed(&self, mut object: Object) -> Object {
        self.store.place(&mut object, NAMESPACE);
        fold_string_data(&mut object);
        object
    }

    /// Returns the key that an object would have. Unlike [`placed`](Self::placed), this adds no
    /// kind to the store.
    pub fn key_of(&self, object: &Object) -> ObjectKey {
        self.in_scope(object.key())
    }

    fn in_scope(&self, key: ObjectKey) -> ObjectKey {
        let namespaced = self.store.kind(&key.group_kind()).ok().is_none_or(|kind| kind.namespaced);
        let namespace = key.namespace.clone().unwrap_or_else(|| NAMESPACE.to_owned());
        ObjectKey { namespace: namespaced.then_some(namespace), ..key }
    }

    /// Finds the object that a case names. An unknown kind is an error, or else a misspelt one would
    /// always be absent.
    pub fn resolve(&self, text: &str) -> Result<ObjectKey> {
        let ObjectName { kind, namespace, name } = text.parse().map_err(anyhow::Error::msg)?;
        let served = self.store.kinds().into_iter().map(|it| (it.id.clone(), it.plural.clone()));
        let mut known: Vec<_> = served.collect();
        for manifest in self.plugins.iter().map(|plugin| &plugin.manifest) {
            let written = manifest.writes.iter().map(|it| (&it.group, &it.kind, &it.resource));
            let subjects = manifest.reconciles.iter().map(|it| (&it.group, &it.kind, &it.resource));
            for (group, kind, plural) in written.chain(subjects).filter(|it| it.0 != ANY) {
                known.push((GroupKind::new(group, kind), plural.clone().unwrap_or_default()));
            }
        }
        known.retain(|(id, plural)| kind.matches(id, plural));
        let is_exact = |id: &GroupKind| id.kind == kind.name;
        let has_exact = known.iter().any(|(id, _)| is_exact(id));
        let ids = known.into_iter().map(|(id, _)| id).filter(|id| is_exact(id) || !has_exact);
        let GroupKind { group, kind } = match &Vec::from_iter(BTreeSet::from_iter(ids))[..] {
            [] => bail!("`{text}`: no such kind is served, or written by the plugin"),
            [first, others @ ..] if others.is_empty() || first.group.is_empty() => first.clone(),
            [first, ..] => bail!("`{text}`: several groups have that kind; write `{first}`"),
        };
        Ok(self.in_scope(ObjectKey { group, kind, namespace, name }))
    }

    /// Makes a step's changes to objects, if it has any.
    pub fn act(&self, step: &Step) -> Result<()> {
        for key in self.must_exist(step)? {
            self.store.object(&key).with_context(|| format!("there is no {key}"))?;
        }
        match &step.action {
            StepAction::Apply(inputs) => inputs.iter().for_each(|input| self.apply(step, input)),
            StepAction::Patch(inputs) => {
                for patch in inputs.iter().map(|input| self.placed(input.object())) {
                    if let Some(live) = self.store.object(&patch.key()) {
                        self.store.put(merge_patched(&self.store.as_written(&live), &patch));
                    }
                }
            }
            StepAction::Delete(_) => {
                self.must_exist(step)?.iter().for_each(|key| _ = self.store.delete(key))
            }
            StepAction::Endpoints(script) => {
                let mut services = self.services.0.lock();
                services.script(script);
                services.has_news = true;
            }
            StepAction::Given(_) | StepAction::Advance(_) | StepAction::Admit(_) => {}
        }
        Ok(())
    }

    /// Acts before the plugins have settled, unless the step would then mean something else.
    pub fn act_early(&self, step: &Step) -> bool {
        let is_deleting = |input: &Input| {
            self.store.object(&self.key_of(&input.object())).is_some_and(|live| live.is_deleting())
        };
        let too_soon =
            matches!(&step.action, StepAction::Apply(inputs) if inputs.iter().any(is_deleting));
        !too_soon && self.act(step).is_ok()
    }

    /// Returns the values of the Secrets that exist or that the case has given.
    pub fn secrets(&self) -> Secrets {
        let mut secrets = Secrets::default();
        self.store.objects().iter().for_each(|(_, object)| secrets.learn_json(object.json()));
        self.applied.lock().values().for_each(|object| secrets.learn(object.clone().into()));
        secrets
    }

    /// Moves the store's counter on, so that later UIDs and resource versions come out otherwise.
    pub fn shift_uids(&self) {
        let metadata = json!({"namespace": "trimtab.dev", "name": "shift-uids"});
        let object =
            Object::from(json!({"apiVersion": "v1", "kind": "Event", "metadata": metadata}));
        self.store.put(object.clone());
        self.store.delete(&object.key());
    }

    /// Returns the names of the objects of one kind.
    pub fn names_of(&self, kind: &GroupKind) -> Vec<String> {
        let keys = self.store.objects().into_iter().map(|(key, _)| key);
        keys.filter(|key| kind.is(&key.group, &key.kind)).map(|key| key.to_string()).collect()
    }

    fn must_exist(&self, step: &Step) -> Result<Vec<ObjectKey>> {
        match &step.action {
            StepAction::Patch(inputs) => {
                Ok(inputs.iter().map(|one| self.key_of(&one.object())).collect())
            }
            StepAction::Delete(names) => names.iter().map(|name| self.resolve(name)).collect(),
            _ => Ok(Vec::new()),
        }
    }

    fn apply(&self, step: &Step, input: &Input) {
        let mut object = self.placed(input.object());
        let key = object.key();
        let before = self.applied.lock().insert(key.clone(), object.clone());
        match self.store.object(&key) {
            Some(live) => {
                let change = before.and_then(|before| merge_diff(&before, &object));
                let trimmed = merge_patched(
                    &self.store.as_written(&live),
                    &change.unwrap_or_else(|| json!({})),
                );
                object = merge_patched(&trimmed, &object);
            }
            // The store's own UID would depend on how many writes came first, which faults change.
            None if object.uid().is_empty() => {
                let seed = format!("{} {key} step {}", key.group, step.index);
                object.set("/metadata/uid", uid_from(seed));
            }
            None => {}
        }
        self.store.put(object);
    }
}
