//! Notices a subject whose writes never hold. It counts repeated writes, not events, so a busy
//! subject is left alone.

use std::collections::HashMap;
use std::time::Duration;

use trimtab_contract::{ObjectRef, Time};

use crate::engine::pass::{HeldWrites, WriteRecord, WriteVerb};
use crate::hash::fingerprint;

/// A field that has held for this long, beyond any delay, is forgotten.
const QUIET: Duration = Duration::from_secs(60);
const MAX_DELAY: Duration = Duration::from_secs(300);
/// Stepping through phases looks like a loop at first, so it gets this many times the repeat limit.
const SELF_TRIGGERED_FACTOR: u32 = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WriteLoop {
    pub kind: WriteLoopKind,
    pub target: ObjectRef,
    /// The field as a JSON pointer, which is empty for the whole object.
    pub field: String,
    /// How long the write is held back. For a restless plugin, it is the wait for its next pass.
    pub delay: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteLoopKind {
    /// Something keeps changing the field back.
    Reverted,
    /// The server keeps dropping the field.
    Dropped,
    /// Something keeps deleting what we create.
    Deleted,
    /// Something keeps creating what we delete.
    Recreated,
    /// The plugin answers each of its own writes with another.
    Restless,
}

impl std::fmt::Display for WriteLoop {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { target, field, .. } = self;
        match self.kind {
            WriteLoopKind::Reverted => write!(f, "{field} of {target} keeps being changed back"),
            WriteLoopKind::Dropped => write!(f, "the server keeps dropping {field} of {target}"),
            WriteLoopKind::Deleted => write!(f, "{target} keeps being deleted"),
            WriteLoopKind::Recreated => write!(f, "{target} keeps being created again"),
            WriteLoopKind::Restless if field.is_empty() => {
                write!(f, "every pass creates or deletes {target}")
            }
            WriteLoopKind::Restless => write!(f, "every pass changes {field} of {target}"),
        }
    }
}

#[derive(Default)]
pub struct WriteLoopDetector {
    /// The last write to each field, by the fingerprint of its object and its path.
    fields: HashMap<u64, LastWrite>,
    /// How many passes in a row were caused by their own write and wrote no new field.
    self_triggered: u32,
    last_delay: Duration,
}

struct LastWrite {
    value: u64,
    repeats: u32,
    at: Time,
    held_until: Time,
}

impl WriteLoopDetector {
    /// `repeat_limit` is how many times the same value may be written again before it counts.
    /// Each write past that goes into `held`, and the worst is returned.
    pub fn observe(
        &mut self,
        writes: &[WriteRecord],
        after_own_write: bool,
        now: Time,
        repeat_limit: u32,
        held: &mut HeldWrites,
    ) -> Option<WriteLoop> {
        let memory = QUIET + self.last_delay;
        self.fields.retain(|_, last| now < last.held_until + QUIET || now.since(last.at) < memory);
        let mut worst = None;
        let mut all_known = true;
        for (write, (field, value)) in
            writes.iter().flat_map(|w| w.fields.iter().map(move |f| (w, f)))
        {
            let id = fingerprint((&write.target, field));
            let last = self.fields.get(&id);
            all_known &= last.is_some();
            let repeats =
                last.filter(|last| last.value == *value).map_or(0, |last| last.repeats + 1);
            let held_until = now + repeats.checked_sub(repeat_limit).map(delay).unwrap_or_default();
            self.fields.insert(id, LastWrite { value: *value, repeats, at: now, held_until });
            if held_until > now {
                held.hold(write.target.key(), (field.clone(), *value), held_until);
            }
            if worst.is_none_or(|(most, _, _)| repeats > most) {
                worst = Some((repeats, write, field));
            }
        }
        // Once a plugin is known to be restless, a change by someone else does not excuse it.
        let restless_limit = repeat_limit * SELF_TRIGGERED_FACTOR;
        let counts = after_own_write || self.self_triggered >= restless_limit;
        self.self_triggered =
            if counts && all_known && worst.is_some() { self.self_triggered + 1 } else { 0 };
        let (repeats, write, field) = worst?;
        let (excess, kind) = match repeats.checked_sub(repeat_limit) {
            Some(excess) => (excess, loop_kind(write, field)),
            None => (self.self_triggered.checked_sub(restless_limit)?, WriteLoopKind::Restless),
        };
        self.last_delay = delay(excess);
        Some(WriteLoop {
            kind,
            target: write.target.clone(),
            field: field.clone(),
            delay: self.last_delay,
        })
    }
}

fn delay(excess: u32) -> Duration {
    Duration::from_secs(1 << excess.min(16)).min(MAX_DELAY)
}

fn loop_kind(write: &WriteRecord, field: &str) -> WriteLoopKind {
    let overlaps =
        |dropped: &String| dropped.starts_with(field) || field.starts_with(dropped.as_str());
    match write.verb {
        WriteVerb::Create => WriteLoopKind::Deleted,
        WriteVerb::Delete | WriteVerb::Evict => WriteLoopKind::Recreated,
        _ if write.dropped.iter().any(overlaps) => WriteLoopKind::Dropped,
        _ => WriteLoopKind::Reverted,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the delays, in seconds, after passes that each write `/spec/x` once, `gap` seconds
    /// apart.
    fn delays(values: impl Iterator<Item = u64>, after_own_write: bool, gap: u64) -> Vec<u64> {
        let mut detector = WriteLoopDetector::default();
        let pass = |(value, index)| {
            let write = WriteRecord {
                applied: None,
                target: ObjectRef::new("v1", "ConfigMap", "a"),
                verb: WriteVerb::Patch,
                before: None,
                after: None,
                fields: vec![("/spec/x".into(), value)],
                dropped: Vec::new(),
            };
            let now = Time::from_unix_ms(index * gap * 1000);
            detector
                .observe(&[write], after_own_write, now, 2, &mut HeldWrites::default())
                .map_or(0, |write_loop| write_loop.delay.as_secs())
        };
        values.zip(0..).map(pass).collect()
    }

    #[test]
    fn writing_the_same_value_again_and_again_is_slowed() {
        assert_eq!(delays([7; 5].into_iter(), false, 1), [0, 0, 1, 2, 4]);
    }

    #[test]
    fn an_occasional_repair_and_a_busy_subject_are_not() {
        assert_eq!(delays([7; 5].into_iter(), false, 120), [0; 5]);
        assert_eq!(delays(0..50, false, 0), [0; 50]);
    }

    #[test]
    fn answering_each_own_write_with_another_is_slowed() {
        assert_eq!(delays(0..10, true, 0), [0, 0, 0, 0, 0, 0, 0, 0, 1, 2]);
    }
}
