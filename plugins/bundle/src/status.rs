//! A Bundle's status: the inventory, and how far each application is.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use trimtab_sdk::prelude::*;
use trimtab_sdk::{Cluster, ObjectKey, ReadError, Refusal};

use crate::finding::{Fault, Finding};
use crate::spec::{GROUP, KIND, Protected};

/// These limits keep a failing Bundle far below the size at which its inventory could not be
/// stored.
const MAX_REFUSALS: usize = 10;
const MAX_MESSAGE_BYTES: usize = 1000;

/// One entry of `status.applications`. It holds all that removal needs, as the spec may be gone.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    pub name: String,
    pub state: Phase,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    pub wave: i32,
    pub depth: u32,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub allow_delete: BTreeSet<Protected>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub refusals: Vec<Refusal>,
    /// Every object that may exist because of this application.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inventory: Vec<ObjectRef>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Phase {
    #[default]
    Waiting,
    Progressing,
    Pruning,
    Ready,
    Degraded,
    Failed,
    Removing,
    Disabled,
}

impl Record {
    /// Applications are installed in rising rank, and removed in falling rank.
    pub fn rank(&self) -> (i32, u32) {
        (self.wave, self.depth)
    }

    pub fn set_state(&mut self, state: Phase, message: &str, findings: &[Finding]) {
        let refused = findings.iter().filter_map(|finding| match &finding.fault {
            Some(Fault::Refused(refusal)) => Some(Refusal {
                message: truncate(&refusal.message, MAX_MESSAGE_BYTES),
                ..Refusal::clone(refusal)
            }),
            _ => None,
        });
        self.refusals = refused.take(MAX_REFUSALS).collect();
        self.state = state;
        self.message = truncate(message, MAX_MESSAGE_BYTES);
    }
}

pub fn records(bundle: &Object) -> Result<Vec<Record>> {
    Ok(bundle.read::<Option<_>>("/status/applications")?.unwrap_or_default())
}

/// Returns how many of the enabled applications are ready, in the form `2/3`.
pub fn ready_count<'a>(records: impl IntoIterator<Item = &'a Record>) -> String {
    let states = records.into_iter().map(|record| record.state);
    let counted: Vec<_> = states.filter(|state| *state != Phase::Disabled).collect();
    let ready = counted.iter().filter(|state| **state == Phase::Ready).count();
    format!("{ready}/{}", counted.len())
}

pub fn write(
    bundle: &Object,
    records: &[Record],
    ready: &Condition,
    pass: &mut Pass,
) -> Result<()> {
    let (applications, now) = (serde_json::to_value(records)?, pass.now());
    let ready =
        Condition { message: truncate(&ready.message, 8 * MAX_MESSAGE_BYTES), ..ready.clone() };
    pass.edit(bundle, |bundle| {
        let generation = bundle.generation();
        bundle.set("/status/observedGeneration", generation);
        bundle.set("/status/applications", applications);
        bundle.set("/status/applicationsReady", ready_count(records));
        ready.set(bundle, now);
    });
    Ok(())
}

/// What every other Bundle has installed or is about to. It is read only if it is asked for, since
/// that makes each of their status changes start a pass here.
pub struct OtherBundles<'a> {
    bundle: &'a Object,
    cluster: Cluster<'a>,
    inventory: OnceCell<Result<BTreeSet<ObjectKey>, ReadError>>,
}

impl<'a> OtherBundles<'a> {
    pub fn new(bundle: &'a Object, cluster: Cluster<'a>) -> Self {
        Self { bundle, cluster, inventory: OnceCell::new() }
    }

    pub fn inventory(&self) -> Result<&BTreeSet<ObjectKey>, ReadError> {
        self.inventory.get_or_init(|| self.read()).as_ref().map_err(Clone::clone)
    }

    fn read(&self) -> Result<BTreeSet<ObjectKey>, ReadError> {
        let bundles = self.cluster.find(&Query::new(GROUP, KIND))?;
        let mut keys = BTreeSet::new();
        for other in bundles.iter().filter(|other| other.name() != self.bundle.name()) {
            let unreadable = |error| ReadError::Unavailable(format!("{}: {error}", other.key()));
            let records = records(other).map_err(unreadable)?;
            keys.extend(records.iter().flat_map(|record| &record.inventory).map(ObjectRef::key));
        }
        Ok(keys)
    }
}

fn truncate(text: &str, max_bytes: usize) -> String {
    match text.len() <= max_bytes {
        true => text.to_owned(),
        false => format!("{}...", &text[..text.floor_char_boundary(max_bytes - 3)]),
    }
}
