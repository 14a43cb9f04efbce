//! The operator's approval of what a plugin asks for.

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use trimtab_contract::endpoints::EndpointGrant;
use trimtab_contract::manifest::{ANY, Grant, Manifest, Verb, check_grants};
use trimtab_contract::patch::is_within;
use trimtab_contract::{GroupKind, decode};

use super::Permit;
use super::permit::names_secrets;

/// A plugin's `grants` in the configuration.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Approval {
    /// The plugin may read the kinds that it names, except Secrets, and write its subject's status.
    /// If it asks for more, it does not start.
    #[default]
    Default,
    /// The plugin gets all that its manifest asks for.
    Requested,
    /// The plugin gets the default, and as much of the rest as these grants cover.
    Only(ApprovedGrants),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ApprovedGrants {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reads: Vec<Grant>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub writes: Vec<Grant>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub fetches: bool,
    /// Names only, so that whoever writes an entry chooses no URL and no credential.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub endpoints: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub impersonate: Vec<ApprovedAccounts>,
}

/// The ServiceAccounts that a plugin may act as. Each list may be `["*"]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ApprovedAccounts {
    pub namespaces: Vec<String>,
    pub names: Vec<String>,
}

impl ApprovedGrants {
    /// Spells out what a manifest asks for, so that a later version gets no more unseen.
    pub fn covering(manifest: &Manifest) -> Self {
        let mut reads = manifest.reads.clone();
        if subjects_are_secrets(manifest) && !reads.iter().any(names_secrets) {
            reads.push(Grant::new("", "Secret"));
        }
        let mut endpoints: Vec<_> = manifest.endpoints.iter().map(|it| it.name.clone()).collect();
        endpoints.dedup();
        let any = || vec![ANY.to_owned()];
        let impersonating = manifest.reconciles.iter().filter(|of| of.impersonate.is_some());
        let accounts = impersonating.map(|of| ApprovedAccounts {
            namespaces: if of.namespaces.is_empty() { any() } else { of.namespaces.clone() },
            names: any(),
        });
        let (writes, fetches) = (manifest.writes.clone(), manifest.fetches);
        Self { reads, writes, fetches, endpoints, impersonate: accounts.collect() }
    }
}

impl Approval {
    /// A fetch uses the operator's credentials, and its URL can carry what the plugin has read.
    pub(super) fn allows_fetching(&self) -> bool {
        matches!(self, Self::Requested | Self::Only(ApprovedGrants { fetches: true, .. }))
    }

    /// Returns the parts of outside services that are both asked for and approved.
    pub fn endpoints(&self, manifest: &Manifest) -> Vec<EndpointGrant> {
        let is_approved = |grant: &&EndpointGrant| match self {
            Self::Requested => true,
            Self::Default => false,
            Self::Only(approved) => approved.endpoints.contains(&grant.name),
        };
        manifest.endpoints.iter().filter(is_approved).cloned().collect()
    }

    /// Returns the ServiceAccounts that subjects can name and that are approved.
    pub(super) fn service_accounts(&self, manifest: &Manifest) -> Vec<Permit> {
        let accounts = |namespaces: &[String], names: &[String]| {
            Permit::read(&Grant::new("", "ServiceAccount").namespaces(namespaces).names(names))
        };
        let impersonating = manifest.reconciles.iter().filter(|of| of.impersonate.is_some());
        let mut asked: Vec<_> = impersonating.map(|of| accounts(&of.namespaces, &[])).collect();
        asked.dedup();
        match self {
            Self::Requested => asked,
            Self::Default => Vec::new(),
            Self::Only(approved) => {
                // In a grant, an empty list would stand for everything.
                let listed = approved
                    .impersonate
                    .iter()
                    .filter(|it| !it.namespaces.is_empty() && !it.names.is_empty());
                intersect(&asked, listed.map(|it| accounts(&it.namespaces, &it.names)))
            }
        }
    }

    /// Returns the reads and the writes that are both asked for and approved.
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
        if subjects_are_secrets(manifest) && !approved.reads.iter().any(names_secrets) {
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
        let reads = [free_reads, intersect(&other_reads, approved_reads)].concat();
        Ok((reads, intersect(&writes, approved_writes)))
    }
}

fn intersect(asked: &[Permit], approved: impl Iterator<Item = Permit>) -> Vec<Permit> {
    let pairs =
        approved.flat_map(|it| asked.iter().filter_map(move |a| Some((a, a.intersect(&it)?))));
    let pairs: Vec<_> = pairs.collect();
    // A part of what is given whole would only be noise.
    let is_given_whole = |asked: &Permit| pairs.iter().any(|(_, part)| part == asked);
    let mut given = Vec::new();
    for (asked, part) in &pairs {
        if (part == *asked || !is_given_whole(asked)) && !given.contains(part) {
            given.push(part.clone());
        }
    }
    given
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
    more.extend(manifest.fetches.then(|| "fetch sources".to_owned()));
    more.extend(manifest.endpoints.iter().map(|it| format!("use the endpoint {}", it.name)));
    let impersonates = manifest.reconciles.iter().any(|of| of.impersonate.is_some());
    more.extend(impersonates.then(|| "impersonate ServiceAccount".to_owned()));
    ensure!(
        more.is_empty(),
        NeedsApproval { plugin: manifest.name.clone(), asked: more.join(", ") }
    );
    Ok(())
}

#[derive(Debug, thiserror::Error)]
#[error(
    "it asks for more than a plugin gets by default ({asked}); to allow that, add this to the \
     configuration: `plugins: {{{plugin}: {{grants: requested}}}}`"
)]
pub struct NeedsApproval {
    plugin: String,
    pub asked: String,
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

#[cfg(test)]
mod tests {
    use serde_json::json;
    use trimtab_contract::manifest::Subjects;

    use super::*;

    fn teams() -> Manifest {
        Manifest::new("teams", "1").reconciles(Subjects::new("acme.example", "Team"))
    }

    fn patch_team(paths: &[&str]) -> Grant {
        Grant::new("acme.example", "Team").verbs([Verb::Patch]).paths(paths.iter().copied())
    }

    fn only(lists: Value) -> Approval {
        decode(&lists).unwrap()
    }

    fn grants(permits: &[Permit]) -> Vec<Grant> {
        permits.iter().map(|permit| permit.grant.clone()).collect()
    }

    #[test]
    fn the_default_is_named_reads_and_the_subjects_own_status() {
        let manifest = teams().reads(Grant::new("", "Pod")).writes(patch_team(&["/status/size"]));
        let (reads, writes) = Approval::Default.limit(&manifest).unwrap();
        assert_eq!((grants(&reads), grants(&writes)), (manifest.reads, manifest.writes));
        assert!(writes[0].subject_only);
    }

    #[test]
    fn more_than_the_default_is_refused_by_name() {
        for (manifest, named) in [
            (teams().reads(Grant::new("", "Secret")), "(read Secret)"),
            (teams().reads(Grant::new("apps", ANY)), "(read *.apps)"),
            (teams().reads(Grant::new(ANY, "Secret")), "(read Secret.*)"),
            (teams().reconciles(Subjects::new("", "Secret")), "(reconcile Secret)"),
            (teams().endpoint(EndpointGrant::new("dns", [], "/")), "(use the endpoint dns)"),
            (teams().fetches(), "(fetch sources)"),
            (
                teams().reconciles(Subjects::new("a", "B").impersonate("/a")),
                "(impersonate ServiceAccount)",
            ),
            (teams().writes(Grant::status("", "Pod")), "(patch Pod)"),
            (teams().writes(patch_team(&[])), "(patch Team.acme.example)"),
            (teams().writes(patch_team(&["/status", "/spec"])), "(patch Team.acme.example)"),
            (teams().writes(patch_team(&["/statusText"])), "(patch Team.acme.example)"),
            (teams().writes(patch_team(&[]).verbs([Verb::Delete])), "(delete Team.acme.example)"),
        ] {
            let refusal = Approval::Default.limit(&manifest).unwrap_err().to_string();
            assert!(refusal.contains(named), "{refusal}");
            assert!(refusal.ends_with("`plugins: {teams: {grants: requested}}`"), "{refusal}");
            assert!(Approval::Requested.limit(&manifest).is_ok());
        }
    }

    #[test]
    fn lists_give_only_what_is_both_asked_for_and_approved() {
        let (maps, pods) = (Grant::new("", "ConfigMap"), Grant::new("", "Pod"));
        let manifest = (teams().reads(pods.clone()).reads(Grant::new("", "Secret")))
            .writes(maps.clone().verbs([Verb::Apply, Verb::Delete]))
            .writes(pods.clone().verbs([Verb::Delete]));
        let approval = only(json!({
            "reads": [{"kind": "Secret", "names": ["pull"]}],
            "writes": [
                {"kind": "ConfigMap", "namespaces": ["shop"], "verbs": ["apply", "adopt"]},
                {"kind": "Node", "verbs": ["delete"]},
            ],
        }));
        let (reads, writes) = approval.limit(&manifest).unwrap();
        assert_eq!(grants(&reads), [pods, Grant::new("", "Secret").names(["pull"])]);
        assert_eq!(grants(&writes), [maps.namespaces(["shop"]).verbs([Verb::Apply])]);
    }

    #[test]
    fn empty_lists_cut_a_greedy_plugin_down_to_the_default() {
        let manifest = teams().reads(Grant::any_kind()).writes(patch_team(&[]));
        let (reads, writes) = only(json!({})).limit(&manifest).unwrap();
        assert_eq!((reads, grants(&writes)), (vec![], vec![patch_team(&["/status"])]));
        assert!(writes[0].subject_only);
    }

    #[test]
    fn grants_that_are_spelt_out_give_just_what_is_asked_for() {
        let manifest = (teams().reconciles(Subjects::new("", "Secret").impersonate("/a")))
            .reads(Grant::any_kind())
            .writes(patch_team(&["/status"]))
            .writes(Grant::any_kind().verbs([Verb::Apply, Verb::Delete]))
            .writes(Grant::new("", "Pod").namespaces(["shop"]).verbs([Verb::Delete]));
        let spelt_out = only(json!(ApprovedGrants::covering(&manifest)));
        let given = |it: &Approval| (it.limit(&manifest).unwrap(), it.service_accounts(&manifest));
        assert_eq!(given(&spelt_out), given(&Approval::Requested));
    }

    #[test]
    fn a_wildcard_approves_no_secret_values() {
        let anything = only(json!({"reads": [{"group": ANY, "kind": ANY}]}));
        let (reads, _) = anything.limit(&teams().reads(Grant::new("", "Secret"))).unwrap();
        assert_eq!(reads.iter().map(|read| read.reveals_secrets).collect::<Vec<_>>(), [false]);
        let of_secrets = teams().reconciles(Subjects::new("", "Secret"));
        assert!(
            anything.limit(&of_secrets).unwrap_err().to_string().contains("reconciles Secrets")
        );
        assert!(only(json!({"reads": [{"kind": "Secret"}]})).limit(&of_secrets).is_ok());
    }

    #[test]
    fn a_malformed_approval_is_an_error() {
        let refusal = |grants| decode::<Approval>(&grants).unwrap_err().to_string();
        assert!(refusal(json!("all")).contains("expected `requested`"));
        assert!(refusal(json!({"write": []})).contains("did you mean `writes`?"));
        for key in ["namespaces", "names", "paths"] {
            let emptied = json!({"writes": [{"kind": "Pod", "verbs": ["patch"], key: []}]});
            assert!(refusal(emptied).contains("an empty list would narrow nothing"), "{key}");
        }
        let verbless = only(json!({"writes": [{"kind": "Pod"}]})).limit(&teams()).unwrap_err();
        assert!(format!("{verbless:#}").starts_with("its `grants` are invalid: writes[0]: each"));
    }
}
