//! One object's list of conditions, at any path and in any dialect.

use super::condition::Condition;
use super::dialect::Dialect;
use super::error::ConditionError;
use super::paralus::{self, Encoding};
use super::standard;
use crate::{Object, Time, Value, patch};

/// A copy of an object's conditions, to read, change and [`write`](Self::write) back.
///
/// Entries keep their order and their spelling, and those that are not set stay exactly as they
/// were.
///
/// ```
/// use trimtab_sdk::conditions::{Conditions, Dialect};
/// use trimtab_sdk::prelude::*;
///
/// let mut cluster = Object::default();
/// let mut conditions = Conditions::read(&cluster, Dialect::Rancher)?;
/// conditions.set_status("Provisioned", "True", "2030-01-01T00:00:00Z".parse()?)?;
/// conditions.write(&mut cluster);
/// assert_eq!(
///     cluster["status"]["conditions"],
///     json!([{"type": "Provisioned", "status": "True", "lastUpdateTime": "2030-01-01T00:00:00Z"}]),
/// );
/// # Ok::<(), Failure>(())
/// ```
#[derive(Clone, Debug)]
pub struct Conditions {
    dialect: Dialect,
    path: String,
    encoding: Encoding,
    generation: Option<i64>,
    entries: Vec<Entry>,
}

/// One condition of a list, together with its timestamps.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Entry {
    /// The condition, whose type and status are names even if the entry stores numbers.
    pub condition: Condition,
    dialect: Dialect,
    stored: Value,
}

impl Entry {
    /// Returns the latest of the entry's timestamps, if it has any. A malformed one is an error.
    pub fn updated(&self) -> Result<Option<Time>, ConditionError> {
        let time = match self.dialect.is_paralus() {
            true => paralus::updated(&self.stored),
            false => standard::updated(&self.stored),
        };
        time.map_err(|error| ConditionError(format!("condition {}: {error}", self.condition.type_)))
    }

    fn read(dialect: Dialect, stored: Value) -> Result<Self, ConditionError> {
        let condition = match dialect.types() {
            _ if !stored.is_object() => Err(ConditionError("the entry is not a map".into())),
            Some(types) => paralus::read(&stored, types),
            None => standard::read(&stored),
        };
        Ok(Self { condition: condition?, dialect, stored })
    }
}

impl Conditions {
    /// Reads the list from whichever of the dialect's [paths](Dialect::paths) the object uses.
    pub fn read(object: &Object, dialect: Dialect) -> Result<Self, ConditionError> {
        let paths = || dialect.paths().iter().copied();
        let has_parent = |path: &&str| {
            path.rsplit_once('/').is_some_and(|(parent, _)| !object.at(parent).is_null())
        };
        let used = paths().find(|path| !object.items(path).is_empty());
        let path = used.or_else(|| paths().find(has_parent)).unwrap_or(dialect.paths()[0]);
        Self::read_at(object, dialect, path)
    }

    /// Reads the list at a JSON pointer. A missing list is an empty one.
    pub fn read_at(object: &Object, dialect: Dialect, path: &str) -> Result<Self, ConditionError> {
        let stored = list_at(object, path)?;
        let entries = stored.iter().enumerate().map(|(index, entry)| {
            Entry::read(dialect, entry.clone())
                .map_err(|error| ConditionError(format!("{path}/{index}: {error}")))
        });
        Ok(Self {
            dialect,
            path: path.to_owned(),
            encoding: Encoding::detect(dialect == Dialect::ParalusNamespace, path, stored.iter()),
            generation: None,
            entries: entries.collect::<Result<_, _>>()?,
        })
    }

    /// Gives the Kubernetes conditions that are set from now on this `observedGeneration`. Only for
    /// a kind with a status subresource: see [`Condition::set`].
    pub fn observe(&mut self, generation: Option<i64>) {
        self.generation = generation;
    }

    /// Returns the first entry of this type.
    pub fn get(&self, type_: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.condition.type_ == type_)
    }

    /// Returns the entries in their stored order, duplicates included.
    pub fn iter(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter()
    }

    /// Replaces the entries of this type with one, or appends it. An unchanged entry keeps its
    /// time.
    pub fn set(&mut self, condition: &Condition, now: Time) -> Result<(), ConditionError> {
        self.store(condition, now).map(drop)
    }

    /// Sets only the status, and keeps the reason and the message, as Rancher does.
    pub fn set_status(
        &mut self,
        type_: &str,
        status: &str,
        now: Time,
    ) -> Result<(), ConditionError> {
        let old = self.get(type_).map(|entry| &entry.condition);
        let (reason, message) = old.map_or(("", ""), |old| (&old.reason, &old.message));
        self.set(&Condition::with_status(type_, status, reason, message), now)
    }

    /// Sets a condition and stamps the time even if it is unchanged, as a heartbeat needs.
    ///
    /// The stamp changes the object and so causes another pass. Do not refresh on every pass.
    pub fn refresh(&mut self, condition: &Condition, now: Time) -> Result<(), ConditionError> {
        let (dialect, encoding) = (self.dialect, self.encoding);
        let stored = &mut self.store(condition, now)?.stored;
        match dialect {
            Dialect::Kubernetes => standard::stamp(stored, "lastHeartbeatTime", now),
            Dialect::Rancher => standard::stamp(stored, "lastUpdateTime", now),
            Dialect::ParalusCluster | Dialect::ParalusNamespace => encoding.stamp(stored, now),
        }
        Ok(())
    }

    /// Keeps only the first entry of this type, which is the one that writers update.
    pub fn drop_duplicates(&mut self, type_: &str) {
        let mut seen = false;
        self.entries
            .retain(|entry| entry.condition.type_ != type_ || !std::mem::replace(&mut seen, true));
    }

    /// Puts the list back at the path that it was read from. An empty list is not written.
    pub fn write(&self, object: &mut Object) {
        if !self.entries.is_empty() {
            let stored: Value = self.entries.iter().map(|entry| entry.stored.clone()).collect();
            object.set(&self.path, stored);
        }
    }

    fn store(&mut self, condition: &Condition, now: Time) -> Result<&mut Entry, ConditionError> {
        self.dialect.check_type(&condition.type_)?;
        self.dialect.check_status(&condition.status)?;
        self.drop_duplicates(&condition.type_);
        let found = self.entries.iter().position(|old| old.condition.type_ == condition.type_);
        let mut stored = found.map_or(Value::Null, |index| self.entries[index].stored.clone());
        match (self.dialect, self.dialect.types()) {
            (_, Some(types)) => self.encoding.set(&mut stored, condition, types, now)?,
            (Dialect::Rancher, _) => standard::set_rancher(&mut stored, condition, now),
            _ => standard::set_kubernetes(&mut stored, condition, self.generation, now),
        }
        let entry = Entry::read(self.dialect, stored)?;
        let index = found.unwrap_or(self.entries.len());
        match found {
            Some(index) => self.entries[index] = entry,
            None => self.entries.push(entry),
        }
        Ok(&mut self.entries[index])
    }
}

/// Returns the list at `path`, and refuses any other value that writing it back would overwrite.
fn list_at<'a>(object: &'a Object, path: &str) -> Result<&'a [Value], ConditionError> {
    if !path.starts_with('/') {
        return Err(ConditionError(format!("`{path}` is not a JSON pointer")));
    }
    let mut at: &Value = object;
    for segment in patch::segments(path) {
        let next = match at {
            Value::Null | Value::Object(_) => Some(&at[segment.as_ref()]),
            Value::Array(items) => segment.parse().ok().and_then(|index: usize| items.get(index)),
            _ => None,
        };
        at = next.ok_or_else(|| {
            ConditionError(format!("{path}: what should hold `{segment}` is not a map"))
        })?;
    }
    match at {
        Value::Null => Ok(&[]),
        Value::Array(items) => Ok(items),
        _ => Err(ConditionError(format!("{path} is not a list"))),
    }
}
