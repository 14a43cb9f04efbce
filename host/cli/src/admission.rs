//! Takes one request through admission plugins, as the API server would.

use std::sync::Arc;

use serde_json::Value;
use trimtab_contract::admission::Phase;
use trimtab_contract::kinds::Kind;
use trimtab_contract::{Object, Time, split_api_version};
use trimtab_core::engine::{Admission, AdmissionRequest, admission_request};
use trimtab_core::hash::uid_from;
use trimtab_core::plugin::Plugin;
use trimtab_core::store::memory::{MemoryStore, counts_generations};
use trimtab_core::store::{StoreReader, fold_string_data};
use trimtab_model::{FieldError, FieldErrorKind, Schemas, WrittenPart, carry_over, keep_allocated};

/// This stands for the five random characters that the server adds to a `generateName`.
const NAME_SUFFIX: &str = "xxxxx";
const MAX_NAME_PREFIX: usize = 58;

pub struct AdmissionChain {
    store: Arc<dyn StoreReader>,
    schemas: Schemas,
    plugins: Vec<Arc<Plugin>>,
    now: Time,
}

/// What became of a request.
pub struct Review {
    /// The calls, in order.
    pub admissions: Vec<Admission>,
    /// The request as validating plugins saw it.
    pub request: Value,
    /// The object as it was written, with what mutating plugins changed, if they did.
    pub mutated: Option<Object>,
    /// What the server itself would have against the object.
    pub errors: Vec<FieldError>,
    /// Those of the errors that make it invalid, and that it did not have before it was mutated.
    pub caused: Vec<FieldError>,
}

impl AdmissionChain {
    /// `store` answers the plugins' reads, and must already serve every CRD.
    pub fn new(store: &Arc<MemoryStore>, plugins: &[Arc<Plugin>], now: Time) -> Self {
        Self::over(store.clone(), store.schemas(), plugins, now)
    }

    /// Is like [`new`](Self::new), for a store of any kind.
    pub fn over(
        store: Arc<dyn StoreReader>,
        schemas: Schemas,
        plugins: &[Arc<Plugin>],
        now: Time,
    ) -> Self {
        let admitting = plugins.iter().filter(|plugin| !plugin.manifest.admits.is_empty());
        let plugins = admitting.cloned().collect();
        Self { store, schemas, plugins, now }
    }

    /// Reviews a CREATE of `new`, an UPDATE from `old` to `new`, or a DELETE of `old`. The objects
    /// must be [placed](MemoryStore::place).
    pub fn review(
        &self,
        kind: &Kind,
        mut old: Option<Object>,
        mut new: Option<Object>,
        user: Option<&Value>,
    ) -> Result<Review, String> {
        new.iter_mut().for_each(fold_string_data);
        let written = new.as_ref().filter(|_| self.may_mutate()).cloned();
        old.iter_mut().for_each(|old| _ = self.decode(old, None));
        let errors = new.as_mut().map(|new| self.decode(new, old.as_ref())).unwrap_or_default();
        let request = admission_request(kind, old.clone(), new);
        let mut review =
            Review { admissions: Vec::new(), request, mutated: None, errors, caused: Vec::new() };
        user.inspect(|user| review.request["userInfo"] = Value::clone(user));

        if let Some(written) = written {
            let before = review.errors.clone();
            self.mutate(&mut review, written, old.as_ref())?;
            let is_caused =
                |it: &&FieldError| it.kind == FieldErrorKind::Invalid && !before.contains(it);
            review.caused = review.errors.iter().filter(is_caused).cloned().collect();
        }
        if review.request["object"].is_object() {
            let object = self.prepared(kind, old.as_ref(), review.request["object"].take().into());
            if !object.name().is_empty() {
                review.request["name"] = object.name().into();
            }
            review.request["object"] = object.into();
        }
        let json = review.request.to_string();
        for plugin in &self.plugins {
            let admission = self.call(plugin, &json, Phase::Validating, &review.admissions)?;
            review.admissions.extend(admission);
        }
        Ok(review)
    }

    fn may_mutate(&self) -> bool {
        self.plugins.iter().flat_map(|plugin| &plugin.manifest.admits).any(|admits| admits.mutates)
    }

    /// Brings an object into the form that plugins see, and returns what is wrong with it.
    fn decode(&self, object: &mut Object, old: Option<&Object>) -> Vec<FieldError> {
        self.schemas.normalize(object);
        old.inspect(|old| keep_allocated(object, old));
        let errors = self.schemas.validate(object, old);
        if errors.iter().any(|error| error.kind == FieldErrorKind::UnknownField) {
            self.schemas.prune(object);
        }
        errors
    }

    /// Calls the mutating plugins in turn. Each sees the defaults of what the earlier ones added.
    fn mutate(
        &self,
        review: &mut Review,
        mut written: Object,
        old: Option<&Object>,
    ) -> Result<(), String> {
        let mut json = review.request.to_string();
        for plugin in &self.plugins {
            let admission = self.call(plugin, &json, Phase::Mutating, &[])?;
            if let Some(mut object) = admission.as_ref().and_then(|it| it.mutated.clone()) {
                carry_over(&mut written, &review.request["object"], &object);
                // The server validates only what the last mutation leaves.
                review.errors.retain(|error| error.kind == FieldErrorKind::UnknownField);
                review.errors.extend(self.decode(&mut object, old));
                review.mutated = Some(written.clone());
                review.request["object"] = object.into();
                json = review.request.to_string();
            }
            review.admissions.extend(admission);
        }
        Ok(())
    }

    /// Calls a plugin if it admits the request in this phase, unless it cannot tell the phases
    /// apart and has already seen the object in one of the `earlier` calls.
    fn call(
        &self,
        plugin: &Arc<Plugin>,
        json: &str,
        phase: Phase,
        earlier: &[Admission],
    ) -> Result<Option<Admission>, String> {
        let request = AdmissionRequest::parse(json)?;
        let mut since_last_change = earlier.iter().rev().take_while(|it| it.mutated.is_none());
        if !plugin.manifest.separates_phases
            && since_last_change.any(|call| Arc::ptr_eq(&call.plugin, plugin))
        {
            return Ok(None);
        }
        Ok(Admission::run_in(phase, self.store.clone(), plugin, &request, self.now))
    }

    /// Does what the server does between mutation and validation.
    fn prepared(&self, kind: &Kind, old: Option<&Object>, mut object: Object) -> Object {
        let version = split_api_version(object.api_version()).1;
        // A Node is created with its status, and a kind without a schema may have no subresource.
        let is_new_node = old.is_none() && kind.id.is("", "Node");
        if kind.has_status_subresource(version)
            && self.schemas.find(&object).is_some()
            && !is_new_node
        {
            object = WrittenPart::AllButStatus.replaced(old.unwrap_or(&Object::default()), object);
            self.schemas.normalize(&mut object);
        }
        if let Some(prefix) =
            object.text("/metadata/generateName").filter(|_| object.name().is_empty())
        {
            let prefix = &prefix[..prefix.floor_char_boundary(MAX_NAME_PREFIX)];
            object.set("/metadata/name", format!("{prefix}{NAME_SUFFIX}"));
        }
        let generation = old.map_or(1, |old| {
            let content = |object| {
                let fields = Value::as_object(object).into_iter().flatten();
                fields.filter(|(name, _)| *name != "metadata")
            };
            let is_changed = !content(old).eq(content(&object));
            old.generation().unwrap_or(1).saturating_add(is_changed.into())
        });
        let inherited = |field: &str| old.and_then(|old| old["metadata"].get(field).cloned());
        let metadata = [
            ("uid", inherited("uid").or_else(|| Some(uid_from(object.key().to_string()).into()))),
            (
                "creationTimestamp",
                inherited("creationTimestamp").or(Some(self.now.to_string().into())),
            ),
            ("resourceVersion", inherited("resourceVersion")),
            ("generation", counts_generations(&kind.id).then(|| generation.into())),
        ];
        for (field, value) in metadata {
            if let Some(value) = value.filter(|_| object["metadata"][field].is_null()) {
                object.set(&format!("/metadata/{field}"), value);
            }
        }
        object
    }
}
