//! Kubernetes objects and the ways to name one.

use std::fmt;
use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{DecodeError, Time, decode};

/// Splits `apps/v1` into group and version. The core group is empty.
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

/// Returns whether `name` can be one segment of a request's path, as the names of all kinds must.
///
/// Any other name would address something else, even if it were percent-encoded.
pub fn is_path_segment(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains(['/', '%'])
}

/// A kind, whatever its version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct GroupKind {
    /// The API group, which is empty for the core group.
    pub group: String,
    /// The kind as objects spell it, such as `Deployment`.
    pub kind: String,
}

impl GroupKind {
    /// Pairs a group with a kind, and checks neither.
    pub fn new(group: impl Into<String>, kind: impl Into<String>) -> Self {
        Self { group: group.into(), kind: kind.into() }
    }

    /// Returns whether this is the given kind. Case matters.
    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind == kind && self.group == group
    }
}

impl fmt::Display for GroupKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.group.as_str() {
            "" => f.write_str(&self.kind),
            group => write!(f, "{}.{group}", self.kind),
        }
    }
}

/// An object's identity. It has no version and no UID, so it outlives upgrades and restores.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ObjectKey {
    /// The API group, which is empty for the core group.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub group: String,
    /// The kind as objects spell it, such as `Deployment`.
    pub kind: String,
    /// The object's namespace, which is `None` for a cluster-scoped object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The object's `metadata.name`.
    pub name: String,
}

impl ObjectKey {
    /// Returns the object's kind together with its group.
    pub fn group_kind(&self) -> GroupKind {
        GroupKind::new(&self.group, &self.kind)
    }
}

impl fmt::Display for ObjectKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_identity(f, &self.kind, self.namespace.as_deref(), &self.name)
    }
}

/// A reference to an object at one version of its kind, as the target of a read or an action.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ObjectRef {
    /// The group and version, such as `apps/v1`, or `v1` for the core group.
    pub api_version: String,
    /// The kind as objects spell it, such as `Deployment`.
    pub kind: String,
    /// The object's namespace. `None` means the subject's, and a cluster-scoped kind ignores it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The object's `metadata.name`.
    pub name: String,
}

impl ObjectRef {
    /// Refers to a cluster-scoped object, or to one in the subject's namespace.
    pub fn new(
        api_version: impl Into<String>,
        kind: impl Into<String>,
        name: impl Into<String>,
    ) -> Self {
        Self {
            api_version: api_version.into(),
            kind: kind.into(),
            namespace: None,
            name: name.into(),
        }
    }

    /// Refers to the object in this namespace instead of the subject's.
    #[must_use]
    pub fn in_namespace(mut self, namespace: impl Into<String>) -> Self {
        self.namespace = Some(namespace.into());
        self
    }

    /// Returns the group in `api_version`, which is empty for the core group.
    pub fn group(&self) -> &str {
        split_api_version(&self.api_version).0
    }

    /// Returns the version in `api_version`, such as `v1`.
    pub fn version(&self) -> &str {
        split_api_version(&self.api_version).1
    }

    /// Returns the identity without the version, for comparing references across versions.
    pub fn key(&self) -> ObjectKey {
        ObjectKey {
            group: self.group().to_owned(),
            kind: self.kind.clone(),
            namespace: self.namespace.clone(),
            name: self.name.clone(),
        }
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_identity(f, &self.kind, self.namespace.as_deref(), &self.name)
    }
}

fn write_identity(
    f: &mut fmt::Formatter<'_>,
    kind: &str,
    namespace: Option<&str>,
    name: &str,
) -> fmt::Result {
    match namespace {
        Some(namespace) => write!(f, "{kind} {namespace}/{name}"),
        None => write!(f, "{kind} {name}"),
    }
}

/// A Kubernetes object as JSON. Accessors never fail: what is missing reads as empty.
///
/// It dereferences to [`Value`], so `object["spec"]["replicas"]` works too.
///
/// ```
/// use trimtab_contract::Object;
///
/// let mut web = Object::from(serde_json::json!({"metadata": {"name": "web"}}));
/// web.set("/spec/replicas", 3);
/// assert_eq!((web.name(), web.namespace()), ("web", None));
/// assert_eq!(web.read::<u32>("/spec/replicas"), Ok(3));
/// assert_eq!(web.read::<bool>("/spec/replicas").unwrap_err().path, "spec.replicas");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Object(Value);

impl Object {
    /// Returns the JSON without copying it.
    pub fn into_value(self) -> Value {
        self.0
    }

    /// Returns `apiVersion`, such as `apps/v1`.
    pub fn api_version(&self) -> &str {
        self.0["apiVersion"].as_str().unwrap_or_default()
    }

    /// Returns the group in `apiVersion`, which is empty for the core group.
    pub fn group(&self) -> &str {
        split_api_version(self.api_version()).0
    }

    /// Returns `kind`. Two groups may have a kind of one name, so prefer [`is`](Self::is) to test
    /// it.
    pub fn kind(&self) -> &str {
        self.0["kind"].as_str().unwrap_or_default()
    }

    /// Returns whether the object is of this group and kind, at any version.
    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind() == kind && self.group() == group
    }

    /// Returns `metadata.name`. Under admission it may be empty, if `generateName` is set.
    pub fn name(&self) -> &str {
        self.meta("name").as_str().unwrap_or_default()
    }

    /// Returns `metadata.namespace`, or `None` if it is missing or empty.
    pub fn namespace(&self) -> Option<&str> {
        self.meta("namespace").as_str().filter(|namespace| !namespace.is_empty())
    }

    /// Returns `metadata.uid`, which is empty until the object is stored.
    pub fn uid(&self) -> &str {
        self.meta("uid").as_str().unwrap_or_default()
    }

    /// Returns `metadata.generation`, which some kinds, such as ConfigMap, do not have.
    pub fn generation(&self) -> Option<i64> {
        self.meta("generation").as_i64()
    }

    /// Returns `metadata.creationTimestamp`, or `None` if the object has not been stored.
    pub fn created(&self) -> Option<Time> {
        self.meta("creationTimestamp").as_str()?.parse().ok()
    }

    /// Returns whether deletion has begun, which `metadata.deletionTimestamp` shows.
    pub fn is_deleting(&self) -> bool {
        !self.meta("deletionTimestamp").is_null()
    }

    /// Returns a label's value. The key is not a JSON pointer, so its `/` needs no escape.
    pub fn label(&self, key: &str) -> Option<&str> {
        self.meta("labels")[key].as_str()
    }

    /// Returns each label's key and value, and skips any value that is not a string.
    pub fn labels(&self) -> impl Iterator<Item = (&str, &str)> {
        let labels = self.meta("labels").as_object().into_iter().flatten();
        labels.filter_map(|(key, value)| Some((key.as_str(), value.as_str()?)))
    }

    /// Returns an annotation's value. The key is not a JSON pointer, so its `/` needs no escape.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.meta("annotations")[key].as_str()
    }

    /// Returns the names in `metadata.finalizers`, whoever holds them.
    pub fn finalizers(&self) -> impl Iterator<Item = &str> {
        self.items("/metadata/finalizers").iter().filter_map(Value::as_str)
    }

    /// Returns a reference at the object's own version, as the target of a read or an action.
    pub fn reference(&self) -> ObjectRef {
        ObjectRef {
            api_version: self.api_version().to_owned(),
            kind: self.kind().to_owned(),
            namespace: self.namespace().map(str::to_owned),
            name: self.name().to_owned(),
        }
    }

    /// Returns the object's identity, which is the same at every version.
    pub fn key(&self) -> ObjectKey {
        ObjectKey {
            group: self.group().to_owned(),
            kind: self.kind().to_owned(),
            namespace: self.namespace().map(str::to_owned),
            name: self.name().to_owned(),
        }
    }

    /// Returns the value at a JSON pointer such as `/spec/replicas`, or null if there is none.
    pub fn at(&self, pointer: &str) -> &Value {
        // `Value::pointer` allocates twice for each segment, which is slow over many objects.
        if pointer.contains('~') || !pointer.starts_with('/') {
            return self.0.pointer(pointer).unwrap_or(&Value::Null);
        }
        pointer.split('/').skip(1).fold(&self.0, |value, segment| match value {
            Value::Array(_) => segment.parse::<usize>().map_or(&Value::Null, |i| &value[i]),
            _ => &value[segment],
        })
    }

    /// Returns the string at a JSON pointer, or `None` if the value is missing or not a string.
    pub fn text(&self, pointer: &str) -> Option<&str> {
        self.at(pointer).as_str()
    }

    /// Returns the list at a JSON pointer, or an empty one if the value is missing or not a list.
    pub fn items(&self, pointer: &str) -> &[Value] {
        self.at(pointer).as_array().map_or(&[], Vec::as_slice)
    }

    /// Reads the value at a JSON pointer as a `T`. An error names the field from the object's root.
    ///
    /// A missing value reads as null, so use an `Option` for an optional field.
    pub fn read<'a, T: Deserialize<'a>>(&'a self, pointer: &str) -> Result<T, DecodeError> {
        decode(self.at(pointer)).map_err(|error| error.within(pointer))
    }

    /// Sets the value at a JSON pointer, making maps on the way. A segment indexes a list only if
    /// that element exists; anything else in the way is replaced.
    pub fn set(&mut self, pointer: &str, value: impl Into<Value>) {
        let slot = crate::patch::segments(pointer).fold(&mut self.0, |at, key| child(at, &key));
        *slot = value.into();
    }

    /// Removes the map entry at a JSON pointer, and returns it.
    pub fn remove(&mut self, pointer: &str) -> Option<Value> {
        let (parent, _) = pointer.rsplit_once('/')?;
        let key = crate::patch::segments(pointer).last()?;
        self.0.pointer_mut(parent)?.as_object_mut()?.remove(key.as_ref())
    }

    /// Sets a label, and creates `metadata.labels` if it is missing.
    pub fn set_label(&mut self, key: &str, value: impl Into<String>) {
        self.set_meta_entry("labels", key, value.into());
    }

    /// Sets an annotation, and creates `metadata.annotations` if it is missing.
    pub fn set_annotation(&mut self, key: &str, value: impl Into<String>) {
        self.set_meta_entry("annotations", key, value.into());
    }

    fn set_meta_entry(&mut self, map: &str, key: &str, value: String) {
        *["metadata", map, key].into_iter().fold(&mut self.0, child) = value.into();
    }

    fn meta(&self, field: &str) -> &Value {
        &self.0["metadata"][field]
    }
}

fn child<'a>(parent: &'a mut Value, key: &str) -> &'a mut Value {
    if let Some(index) = key.parse::<usize>().ok().filter(|index| parent.get(index).is_some()) {
        return &mut parent[index];
    }
    if !parent.is_object() {
        *parent = Value::Object(Map::new());
    }
    &mut parent[key]
}

impl From<Value> for Object {
    fn from(value: Value) -> Self {
        Self(value)
    }
}

impl From<Object> for Value {
    fn from(object: Object) -> Self {
        object.0
    }
}

impl Deref for Object {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl DerefMut for Object {
    fn deref_mut(&mut self) -> &mut Value {
        &mut self.0
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_is_missing_reads_as_empty() {
        let object = Object::from(json!({"metadata": 3}));
        assert_eq!((object.name(), object.namespace(), object.label("a")), ("", None, None));
        assert!(object.items("/status/conditions").is_empty());
    }

    #[test]
    fn pointers_reach_into_lists_and_escaped_keys() {
        let object = Object::from(json!({"a": [{"b/c": 1, "d": 2}]}));
        assert_eq!(object.at("/a/0/b~1c"), 1);
        assert_eq!(object.at("/a/0/d"), 2);
        assert!(object.at("/a/1/d").is_null());
    }

    #[test]
    fn set_makes_the_maps_on_its_way() {
        let mut object = Object::from(json!({"status": null, "list": [{}]}));
        object.set("/status/a~1b/c", 1);
        object.set("/list/0/x", true);
        object.set_label("example.com/tier", "web");
        let expected = json!({
            "status": {"a/b": {"c": 1}},
            "list": [{"x": true}],
            "metadata": {"labels": {"example.com/tier": "web"}},
        });
        assert_eq!(*object, expected);
        assert_eq!(object.remove("/status/a~1b"), Some(json!({"c": 1})));
    }
}
