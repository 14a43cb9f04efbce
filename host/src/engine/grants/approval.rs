//! The operator's word on what a plugin asks for.

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use trimtab_contract::manifest::{ANY, Grant, Manifest, Verb};
use trimtab_contract::patch::is_within;
use trimtab_contract::{GroupKind, decode};

use super::Permit;
use crate::engine::plugin::check_grants;

/// A plugin's `grants` in the configuration.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Approval {
    /// It may read the kinds that it names, except Secrets, and write its subject's status. If it
    /// asks for more, it does not start.
    #[default]
    Default,
    /// All that its manifest asks for.
    Requested,
    /// The default, and as much of the rest as these cover.
    Only(ApprovedGrants),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ApprovedGrants {
    pub reads: Vec<Grant>,
    pub writes: Vec<Grant>,
}

impl Approval {
    /// The reads and the writes that are both asked for and approved.
    pub(super) fn limit(&self, manifest: &Manifest) -> Result<(Vec<Permit>, Vec<Permit>)> {
        let reads: Vec<_> = manifest.reads.iter().map(Permit::read).collect();
        let writes: Vec<_> = manifest.writes.iter().map(Permit::write).collect();
        let approved = match self {
            Self::Requested => return Ok((reads, writes)),
            Self::Only(approved) => approved,
            Self::Default => {
                refuse_more_than_the_default(manifest)?;
                &ApprovedGrants::default()
            }
        };
        check_grants(&approved.reads, &approved.writes).context("its `grants` are invalid")?;
        if subjects_are_secrets(manifest)
            && !approved.reads.iter().any(|grant| names_secrets(grant))
        {
            bail!("it reconciles Secrets, so its `grants` must have a read that names them");
        }
        let (free_reads, other_reads): (Vec<_>, Vec<_>) =
            reads.into_iter().partition(|permit| is_default_read(&permit.grant));
        let own_status = manifest.reconciles.iter().map(|subjects| Permit {
            subject_only: true,
            ..Permit::write(&Grant::status(&subjects.group, &subjects.kind))
        });
        let approved_reads = approved.reads.iter().map(Permit::read);
        let approved_writes = approved.writes.iter().map(Permit::write).chain(own_status);
        let reads = [free_reads, meet(&other_reads, approved_reads)].concat();
        Ok((reads, meet(&writes, approved_writes)))
    }
}

fn meet(asked: &[Permit], approved: impl Iterator<Item = Permit>) -> Vec<Permit> {
    let met = approved.flat_map(|approved| asked.iter().filter_map(move |a| a.meet(&approved)));
    met.collect()
}

fn names_secrets(grant: &Grant) -> bool {
    grant.group.is_empty() && grant.kind == "Secret"
}

fn subjects_are_secrets(manifest: &Manifest) -> bool {
    manifest
        .reconciles
        .iter()
        .any(|subjects| subjects.group.is_empty() && subjects.kind == "Secret")
}

fn is_default_read(grant: &Grant) -> bool {
    grant.group != ANY && grant.kind != ANY && !names_secrets(grant)
}

fn is_default_write(manifest: &Manifest, grant: &Grant) -> bool {
    manifest.reconciles.iter().any(|of| (&of.group, &of.kind) == (&grant.group, &grant.kind))
        && grant.verbs == [Verb::Patch]
        && !grant.paths.is_empty()
        && grant.paths.iter().all(|path| is_within(path, "/status"))
}

fn refuse_more_than_the_default(manifest: &Manifest) -> Result<()> {
    let describe = |grant: &Grant| {
        let verbs: Vec<_> = grant.verbs.iter().map(Verb::to_string).collect();
        let verbs = if verbs.is_empty() { "read".to_owned() } else { verbs.join("/") };
        format!("{verbs} {}", GroupKind::new(&grant.group, &grant.kind))
    };
    let reads = manifest.reads.iter().filter(|grant| !is_default_read(grant));
    let writes = manifest.writes.iter().filter(|grant| !is_default_write(manifest, grant));
    let mut more: Vec<_> = reads.chain(writes).map(describe).collect();
    more.extend(subjects_are_secrets(manifest).then(|| "reconcile Secret".to_owned()));
    if !more.is_empty() {
        bail!(
            "it asks for more than a plugin gets by default ({}); to allow that, add this to the \
             configuration: `plugins: {{{}: {{grants: requested}}}}`",
            more.join(", "),
            manifest.name
        );
    }
    Ok(())
}

impl<'de> Deserialize<'de> for Approval {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        use serde::de::Error;
        match Value::deserialize(deserializer)? {
            word if word == "requested" => Ok(Self::Requested),
            lists @ Value::Object(_) => decode(&lists).map(Self::Only).map_err(Error::custom),
            _ => Err(Error::custom("expected `requested`, or lists under `reads` and `writes`")),
        }
    }
}
