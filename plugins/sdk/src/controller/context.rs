//! What a controller's function works with.

use std::ops::{Deref, DerefMut};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::error::{Error, Result};
use crate::conditions::Condition;
use crate::{Object, Ownership, Pass, Value, decode};

/// One call for one subject. It is also a [`Pass`], with its reads, timers, Events and actions.
pub struct Context<'a, 'pass, Config> {
    /// The plugin's configuration.
    pub config: &'a Config,
    pub(super) pass: &'a mut Pass<'pass>,
    /// The subject as the call wants it.
    pub(super) edited: Object,
    pub(super) conditions: Vec<Condition>,
    /// Whether a child was applied, and whether one was in another namespace.
    pub(super) has_children: bool,
    pub(super) has_distant_children: bool,
}

impl<Config> Context<'_, '_, Config> {
    /// Applies a child, or each of a list. It is JSON, or any type that serialises to an object.
    ///
    /// A child with no namespace goes in the subject's. One that a call leaves out is deleted.
    #[track_caller]
    pub fn apply(&mut self, children: impl Serialize) -> Result<()> {
        self.apply_json(serde_json::to_value(children)?);
        Ok(())
    }

    pub(super) fn apply_json(&mut self, children: Value) {
        match children {
            Value::Null => {}
            Value::Array(list) => list.into_iter().for_each(|child| self.apply_json(child)),
            child => {
                let child = Object::from(child);
                let namespaces = self.edited.namespace().zip(child.namespace());
                // Kubernetes collects no dependent in another namespace, so a finalizer does that.
                let is_distant = namespaces.is_some_and(|(own, other)| own != other)
                    || self.is_above_subject(&child);
                self.has_children = true;
                self.has_distant_children |= is_distant;
                let ownership = if is_distant { Ownership::Tracked } else { Ownership::Dependent };
                self.pass.apply_as(ownership, child);
            }
        }
    }

    fn is_above_subject(&self, child: &Object) -> bool {
        let served = || self.pass.cluster().describe(child.group(), child.kind()).ok().flatten();
        self.edited.namespace().is_some() && served().is_some_and(|kind| !kind.namespaced)
    }

    /// Returns a child as it is live, once this version of it has landed. Judge health only by that.
    #[track_caller]
    pub fn landed<T: Serialize + DeserializeOwned>(&self, child: &T) -> Result<Option<T>> {
        match self.pass.cluster().landed(&serde_json::to_value(child)?.into())? {
            Some(live) => Ok(Some(decode(&live)?)),
            None => Ok(None),
        }
    }

    /// Sets these fields of the subject's status, and removes those that are null.
    #[track_caller]
    pub fn status(&mut self, fields: impl Serialize) -> Result<()> {
        let Value::Object(fields) = serde_json::to_value(fields)? else {
            return Err(Error::invalid("a status is an object"));
        };
        for (key, value) in fields {
            let pointer = format!("/status/{}", crate::patch::escape(&key));
            match value {
                Value::Null => _ = self.edited.remove(&pointer),
                value => self.edited.set(&pointer, value),
            }
        }
        Ok(())
    }

    /// Sets a condition of the subject. `holds` is a `bool`, or `None` for `Unknown`.
    pub fn condition(
        &mut self,
        type_: &str,
        holds: impl Into<Option<bool>>,
        reason: &str,
        message: impl Into<String>,
    ) {
        self.conditions.push(Condition::new(type_, holds, reason, message));
    }

    /// Returns the subject, to be edited within the paths of [`patches`](super::Controller::patches).
    /// The difference is written after the children.
    pub fn subject_mut(&mut self) -> &mut Object {
        &mut self.edited
    }
}

impl<'pass, Config> Deref for Context<'_, 'pass, Config> {
    type Target = Pass<'pass>;

    fn deref(&self) -> &Pass<'pass> {
        self.pass
    }
}

impl<Config> DerefMut for Context<'_, '_, Config> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.pass
    }
}
