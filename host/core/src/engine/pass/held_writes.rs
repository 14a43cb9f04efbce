//! The writes that keep being undone, and so are not sent again for a while.
//!
//! A write that is held back counts as done. The plugin cannot tell that from its being undone at
//! once, so the subject's other work goes on.

use std::collections::HashMap;

use trimtab_contract::{ObjectKey, Time};

use crate::engine::SeenObject;
use crate::hash::fingerprint;

/// How often edits may bring a write forward before its delay has once run out. An edit may be the
/// rival's own doing.
const MAX_EARLY_WRITES: u32 = 5;

#[derive(Default)]
pub struct HeldWrites {
    /// When each object's field may be given this value again.
    until: HashMap<ObjectKey, HashMap<(String, u64), Time>>,
    /// The fingerprint of what users had asked for, as of the last pass.
    inputs: u64,
    early_writes: u32,
}

impl HeldWrites {
    pub fn hold(&mut self, object: ObjectKey, field: (String, u64), until: Time) {
        self.until.entry(object).or_default().insert(field, until);
    }

    /// Returns when a write may be sent, if it would change nothing but fields that are held.
    pub fn until(&self, object: &ObjectKey, fields: &[(String, u64)]) -> Option<Time> {
        let held = self.until.get(object)?;
        fields.iter().map(|field| held.get(field).copied()).min().flatten()
    }

    /// Forgets the delays that have run out.
    pub fn expire(&mut self, now: Time) {
        self.until.values_mut().for_each(|fields| fields.retain(|_, until| *until > now));
        self.until.retain(|_, fields| !fields.is_empty());
        if self.until.is_empty() {
            self.early_writes = 0;
        }
    }

    /// Returns whether nothing is held back in a pass that has read these objects. After an edit
    /// nothing is, since what the user asks for may wait on the contested object.
    pub fn is_lifted_by(&self, seen: &HashMap<ObjectKey, SeenObject>) -> bool {
        self.until.is_empty()
            || self.early_writes < MAX_EARLY_WRITES && self.inputs != self.inputs_in(seen)
    }

    /// Takes note of what a pass has read. `wrote_early` is whether it sent a write that was held.
    pub fn note_pass(&mut self, seen: &HashMap<ObjectKey, SeenObject>, wrote_early: bool) {
        if !self.until.is_empty() {
            self.inputs = self.inputs_in(seen);
            self.early_writes += u32::from(wrote_early);
        }
    }

    fn inputs_in(&self, seen: &HashMap<ObjectKey, SeenObject>) -> u64 {
        let is_input = |(key, seen): &(&ObjectKey, &SeenObject)| {
            seen.object.mark().is_none() && !self.until.contains_key(key)
        };
        let version =
            |(_, SeenObject { object, .. }): (_, &SeenObject)| match object.parse().generation() {
                Some(generation) => fingerprint((object.uid(), generation)),
                None => fingerprint((object.uid(), object.resource_version())),
            };
        seen.iter().filter(is_input).map(version).fold(0, u64::wrapping_add)
    }
}
