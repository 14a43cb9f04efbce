//! An object as stores keep it: compact JSON, and the little that is needed without parsing it.

use std::fmt;
use std::sync::Arc;

use serde_json::{Value, json};
use trimtab_contract::{GroupKind, Object, ObjectKey, Selector};

use super::mark::{self, Mark};
use super::write::{Precondition, field_manager};
use crate::secrets::digest_values;

/// While this annotation is `"true"`, plugins are not called for the object and do not write to it.
pub const PAUSE_ANNOTATION: &str = "trimtab.dev/paused";
/// With a plugin's name, this annotation says which installation added that plugin's finalizer.
pub const INSTALLATION_PREFIX: &str = "installation.trimtab.dev/";

const JSON: usize = 0;
const NAMESPACE: usize = 1;
const NAME: usize = 2;
const UID: usize = 3;
const RESOURCE_VERSION: usize = 4;
const FINALIZERS: usize = 5;
const APPLIED_FIELDS: usize = 6;
const INSTALLATIONS: usize = 7;
/// Keys and values alternate from here on.
const LABELS: usize = 8;

#[derive(Clone)]
pub struct CachedObject {
    /// The fields above, end to end. A cache holds many thousands, so they share one allocation.
    text: Box<str>,
    ends: Box<[u32]>,
    mark: Option<Box<Mark>>,
    /// The JSON that the memory store was last given, if that was not in the server's form.
    pub(crate) written: Option<Arc<str>>,
    deleting: bool,
    paused: bool,
    has_digests: bool,
}

impl CachedObject {
    /// Drops `metadata.managedFields`, which is often half of an object, and keeps only the set of
    /// fields that the plugin in the ownership mark has applied.
    pub fn new(mut object: Object) -> Self {
        let managed_fields = object.remove("/metadata/managedFields");
        let mark = object.annotation(mark::ANNOTATION);
        let mark = mark.and_then(|text| Mark::parse(text, &object.key())).map(Box::new);
        let applied_fields = (mark.as_ref().zip(managed_fields))
            .map(|(mark, entries)| fields_applied_by(&field_manager(&mark.plugin), &entries))
            .unwrap_or_default();
        let json = serde_json::to_string(&object).expect("a JSON value always serialises");
        let finalizers = object.finalizers().collect::<Vec<_>>().join(" ");
        let annotations = object.at("/metadata/annotations").as_object().into_iter().flatten();
        let installation = |(key, value): (&String, &Value)| {
            Some(format!("{}={} ", key.strip_prefix(INSTALLATION_PREFIX)?, value.as_str()?))
        };
        let installations: String = annotations.filter_map(installation).collect();
        let fixed = [
            &json,
            object.namespace().unwrap_or_default(),
            object.name(),
            object.uid(),
            object.text("/metadata/resourceVersion").unwrap_or_default(),
            &finalizers,
            &applied_fields,
            &installations,
        ];
        let labels = object.labels().flat_map(|(key, value)| [key, value]);
        let fields: Vec<&str> = fixed.into_iter().chain(labels).collect();
        let ends = fields.iter().scan(0, |end, field| {
            *end += u32::try_from(field.len()).expect("objects are far smaller than 4 GiB");
            Some(*end)
        });
        Self {
            text: fields.concat().into(),
            ends: ends.collect(),
            mark,
            written: None,
            deleting: object.is_deleting(),
            paused: object.annotation(PAUSE_ANNOTATION) == Some("true"),
            has_digests: false,
        }
    }

    /// Is like [`new`](Self::new), but a Secret has digests in place of its values unless
    /// `is_revealed` says that they are needed. That is asked of its metadata alone.
    pub fn of_secret(mut secret: Object, is_revealed: impl FnOnce(&Self) -> bool) -> Self {
        if is_revealed(&Self::identity(secret.namespace(), secret.name(), &secret)) {
            return Self::new(secret);
        }
        digest_values(&mut secret);
        Self { has_digests: true, ..Self::new(secret) }
    }

    /// Returns a stand-in with all that a grant selects by: a namespace, a name and the labels.
    pub fn identity(namespace: Option<&str>, name: &str, labelled: &Value) -> Self {
        let labels = &labelled["metadata"]["labels"];
        let metadata = json!({"namespace": namespace, "name": name, "labels": labels});
        Self::new(json!({"metadata": metadata}).into())
    }

    /// Returns whether this is a Secret with digests in place of its values.
    pub fn has_digests(&self) -> bool {
        self.has_digests
    }

    pub fn json(&self) -> &str {
        self.field(JSON)
    }

    pub fn parse(&self) -> Object {
        // Nesting is the only way to fail, and every way in bounds it below the parser's limit.
        serde_json::from_str(self.json()).expect("it was serialised from a value")
    }

    /// Returns the object without the metadata that changes with every write or every run.
    pub fn comparable(&self) -> Object {
        let mut object = self.parse();
        for field in ["uid", "resourceVersion", "generation", "creationTimestamp"] {
            object.remove(&format!("/metadata/{field}"));
        }
        mark::drop_hash(&mut object);
        object
    }

    pub fn namespace(&self) -> Option<&str> {
        Some(self.field(NAMESPACE)).filter(|namespace| !namespace.is_empty())
    }

    pub fn name(&self) -> &str {
        self.field(NAME)
    }

    pub fn uid(&self) -> &str {
        self.field(UID)
    }

    pub fn resource_version(&self) -> &str {
        self.field(RESOURCE_VERSION)
    }

    pub fn key(&self, kind: &GroupKind) -> ObjectKey {
        ObjectKey {
            group: kind.group.clone(),
            kind: kind.kind.clone(),
            namespace: self.namespace().map(str::to_owned),
            name: self.name().to_owned(),
        }
    }

    pub fn precondition(&self) -> Precondition {
        Precondition {
            uid: self.uid().to_owned(),
            resource_version: self.resource_version().to_owned(),
        }
    }

    pub fn labels(&self) -> impl Iterator<Item = (&str, &str)> {
        (LABELS..self.ends.len()).step_by(2).map(|at| (self.field(at), self.field(at + 1)))
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels().find_map(|(found, value)| (found == key).then_some(value))
    }

    pub fn matches(&self, selector: &Selector) -> bool {
        selector.matches_labels(|key| self.label(key))
    }

    pub fn has_finalizer(&self, name: &str) -> bool {
        self.field(FINALIZERS).split(' ').any(|finalizer| finalizer == name)
    }

    /// Returns the installation that added this plugin's finalizer, if that is recorded.
    pub fn installation_of(&self, plugin: &str) -> Option<&str> {
        let mut entries = self.field(INSTALLATIONS).split(' ');
        entries.find_map(|entry| entry.strip_prefix(plugin)?.strip_prefix('='))
    }

    /// Returns the ownership mark, if it was written for this very object.
    pub fn mark(&self) -> Option<&Mark> {
        self.mark.as_deref()
    }

    /// Returns the `fieldsV1` that the marked plugin owns by its applies, or `None` if the object
    /// came without `managedFields`. It is an empty map if that plugin has no entry.
    pub fn applied_fields(&self) -> Option<Value> {
        serde_json::from_str(self.field(APPLIED_FIELDS)).ok()
    }

    pub fn is_deleting(&self) -> bool {
        self.deleting
    }

    pub fn is_paused(&self) -> bool {
        self.paused
    }

    fn field(&self, index: usize) -> &str {
        let start = index.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.text[start as usize..self.ends[index] as usize]
    }
}

/// Leaves out the content, which may be a Secret's.
impl fmt::Debug for CachedObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let namespace = self.namespace().unwrap_or_default();
        write!(f, "{namespace}/{}@{}", self.name(), self.resource_version())
    }
}

fn fields_applied_by(manager: &str, managed_fields: &Value) -> String {
    let own = managed_fields.as_array().into_iter().flatten().find(|entry| {
        entry["manager"] == manager
            && entry["operation"] == "Apply"
            && entry["subresource"].is_null()
    });
    own.map_or_else(|| "{}".to_owned(), |entry| entry["fieldsV1"].to_string())
}
