//! Conditions that keep their timestamps while they are unchanged.
//!
//! [`Condition::set`] covers standard conditions in `status.conditions`. [`Conditions`] reads and
//! writes a list at any path, in any [`Dialect`].
//!
//! ```
//! use trimtab_sdk::conditions::{Condition, Dialect};
//! use trimtab_sdk::{Object, Time, json};
//!
//! let mut namespace = Object::from(json!({"status": {"conditions": [{"type": 2}]}}));
//! let ready = Condition::with_status("ClusterNamespaceReady", "Success", "synced", "");
//! ready.set_in(Dialect::ParalusNamespace, &mut namespace, Time::from_unix_ms(5000))?;
//! assert_eq!(
//!     namespace["status"]["conditions"],
//!     json!([{"type": 2, "status": "Success", "reason": "synced", "lastUpdated": {"seconds": 5}}]),
//! );
//! # Ok::<(), trimtab_sdk::conditions::ConditionError>(())
//! ```

pub use self::condition::Condition;
pub use self::dialect::Dialect;
pub use self::error::ConditionError;
pub use self::list::{Conditions, Entry};
use self::standard::STATUS_CONDITIONS;
use crate::{Object, Time, Value};

mod condition;
mod dialect;
mod error;
mod fields;
mod list;
mod paralus;
mod standard;

impl Condition {
    /// Sets the condition in `status.conditions`. `lastTransitionTime` moves only with the status.
    ///
    /// The entry gets an `observedGeneration` only if `status.observedGeneration` is up to date, so
    /// set that first. Do so only for a kind with a status subresource: on any other, each status
    /// write raises the generation, and recording it would never end.
    ///
    /// ```
    /// use trimtab_sdk::{conditions, prelude::*};
    ///
    /// let (mut team, ready) = (Object::default(), Condition::new("Ready", true, "Synced", ""));
    /// ready.set(&mut team, "2030-01-01T00:00:00Z".parse()?);
    /// ready.set(&mut team, "2030-06-01T00:00:00Z".parse()?);
    /// assert!(conditions::is_true(&team, "Ready"));
    /// assert_eq!(team.at("/status/conditions/0/lastTransitionTime"), "2030-01-01T00:00:00Z");
    /// # Ok::<(), Failure>(())
    /// ```
    pub fn set(&self, object: &mut Object, now: Time) {
        let observed = object.at("/status/observedGeneration").as_i64();
        let generation = object.generation().filter(|generation| observed == Some(*generation));
        let mut entries = object.items(STATUS_CONDITIONS).to_vec();
        let is_this = |entry: &Value| entry["type"] == self.type_.as_str();
        let position = entries.iter().position(is_this).unwrap_or(entries.len());
        let mut entry = entries.get(position).cloned().unwrap_or_default();
        standard::set_kubernetes(&mut entry, self, generation, now);
        entries.retain(|entry| !is_this(entry));
        entries.insert(position, entry);
        object.set(STATUS_CONDITIONS, entries);
    }

    /// Sets the condition where the dialect keeps its list, in the spelling that the object uses.
    ///
    /// It fails, and changes nothing, if the list is malformed or the dialect does not allow the
    /// type or the status.
    pub fn set_in(
        &self,
        dialect: Dialect,
        object: &mut Object,
        now: Time,
    ) -> Result<(), ConditionError> {
        let mut conditions = Conditions::read(object, dialect)?;
        conditions.set(self, now)?;
        conditions.write(object);
        Ok(())
    }
}

/// Returns the first entry of this type in `status.conditions`.
pub fn find<'a>(object: &'a Object, type_: &str) -> Option<&'a Value> {
    object.items(STATUS_CONDITIONS).iter().find(|entry| entry["type"] == type_)
}

/// Returns whether the condition of this type has the status `True`.
///
/// It does not look at `observedGeneration`, so the answer may describe an older spec.
pub fn is_true(object: &Object, type_: &str) -> bool {
    find(object, type_).is_some_and(|entry| entry["status"] == "True")
}
