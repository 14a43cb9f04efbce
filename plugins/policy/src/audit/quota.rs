//! Caps the number of Reports, though no pass remembers anything or reads them all.
//!
//! The cap is shared out among groups, and a label says which a Report is in. An object may use
//! either of two groups, so a pass reads a few dozen Reports whatever the cap is. Two passes can
//! take one place at once. Both are then called again, and the later Report goes.

use std::hash::{DefaultHasher, Hash as _, Hasher as _};

use serde::Deserialize;
use trimtab_sdk::{Cluster, Object, ObjectRef, Query, ReadError, Result, Selector};

use super::report::{GROUP, GROUP_LABEL, KINDS};

const LEAST_GROUP_SIZE: usize = 32;

pub struct Quota {
    most: usize,
    groups: usize,
}

#[derive(Deserialize)]
struct Member {
    metadata: Seniority,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Seniority {
    creation_timestamp: Option<String>,
    name: String,
}

impl Quota {
    pub fn new(most: usize) -> Self {
        Self { most, groups: (most / LEAST_GROUP_SIZE).max(1) }
    }

    /// Returns the group that has room for a Report, which may exist already.
    pub fn place(
        &self,
        report: &ObjectRef,
        existing: Option<&Object>,
        cluster: Cluster,
    ) -> Result<Option<usize>> {
        let current = existing.and_then(|it| it.label(GROUP_LABEL)?.parse().ok());
        let choices = [0, 1].map(|choice: u8| {
            let mut hasher = DefaultHasher::new();
            (choice, &report.name).hash(&mut hasher);
            (hasher.finish() % self.groups as u64) as usize
        });
        for group in current.filter(|group| *group < self.groups).into_iter().chain(choices) {
            let members = members(group, report, cluster)?;
            let ahead = members.iter().take_while(|it| it.name != report.name).count();
            if ahead < self.most / self.groups + usize::from(group < self.most % self.groups) {
                return Ok(Some(group));
            }
        }
        Ok(None)
    }
}

/// Returns a group's Reports, the oldest first.
fn members(group: usize, report: &ObjectRef, cluster: Cluster) -> Result<Vec<Seniority>> {
    let mut members = Vec::new();
    for (kind, _) in KINDS {
        let query =
            Query::new(GROUP, kind).matching(Selector::label(GROUP_LABEL, &group.to_string())?);
        let found: Vec<Member> = match cluster.find_as(&query) {
            // A controller that keeps to one namespace has all of its Reports there.
            Err(ReadError::Denied(_)) if kind == report.kind => {
                cluster.find_as(&query.in_namespace(report.namespace.as_deref()))?
            }
            Err(ReadError::Denied(_) | ReadError::UnknownKind) => Vec::new(),
            found => found?,
        };
        members.extend(found.into_iter().map(|member| member.metadata));
    }
    members.sort();
    Ok(members)
}
