//! The kinds that a cluster serves, as aggregated discovery gives them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Deserialize;
use trimtab_contract::GroupKind;
use trimtab_contract::cluster::ReadError;
use trimtab_contract::kinds::Kind;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct DiscoveryDocument {
    pub kind: String,
    items: Vec<Group>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Group {
    metadata: Named,
    /// The preferred version is first.
    versions: Vec<Version>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    #[serde(alias = "kind", alias = "subresource")]
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Version {
    version: String,
    freshness: String,
    resources: Vec<Served>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Served {
    resource: String,
    response_kind: Option<Named>,
    scope: String,
    short_names: Vec<String>,
    subresources: Vec<Named>,
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct KindCatalog {
    kinds: BTreeMap<GroupKind, Arc<Kind>>,
    short_names: BTreeSet<(String, GroupKind)>,
    /// The group versions whose server does not answer. Their kinds are those last seen, if any.
    stale: BTreeSet<(String, String)>,
    /// The reason why a kind that is not listed may be served all the same.
    pub doubt: Option<String>,
}

impl KindCatalog {
    /// Returns the catalog that the documents describe. With a `doubt`, the documents may lack
    /// kinds, so they only add to what is known.
    pub fn next<'a>(
        &self,
        documents: impl IntoIterator<Item = &'a DiscoveryDocument>,
        doubt: Option<String>,
    ) -> Self {
        let mut kinds = BTreeMap::new();
        let (mut short_names, mut stale) = (BTreeSet::new(), BTreeSet::new());
        for Group { metadata, versions } in documents.into_iter().flat_map(|d| &d.items) {
            let group = &metadata.name;
            for Version { version, freshness, resources } in versions {
                for served in resources {
                    let Some(kind) = served.kind(group) else { continue };
                    let has_status = served.subresources.iter().any(|sub| sub.name == "status");
                    add_version(&mut kinds, &kind, version, has_status);
                    short_names
                        .extend(served.short_names.iter().map(|it| (it.clone(), kind.id.clone())));
                }
                if freshness == "Stale" {
                    stale.insert((group.clone(), version.clone()));
                    let known = self.kinds.values().filter(|kind| kind.id.group == *group);
                    for kind in known.filter(|kind| kind.serves(version)) {
                        add_version(
                            &mut kinds,
                            kind,
                            version,
                            kind.has_status_subresource(version),
                        );
                    }
                }
            }
        }
        let mut kinds: BTreeMap<_, _> =
            kinds.into_iter().map(|(id, k)| (id, Arc::new(k))).collect();
        if doubt.is_some() {
            kinds.extend(self.kinds.clone());
            // A server that is starting has yet to hear from the servers behind it.
            stale.clone_from(&self.stale);
        }
        Self { kinds, short_names, stale, doubt }
    }

    pub fn kind(&self, id: &GroupKind) -> Result<&Arc<Kind>, ReadError> {
        let kind = self.kinds.get(id).ok_or_else(|| self.miss(Some(&id.group)))?;
        let is_preferred = |(group, version): &&(String, String)| {
            *group == id.group && *version == kind.versions[0]
        };
        self.stale.iter().find(is_preferred).map_or(Ok(kind), |stale| Err(not_answering(stale)))
    }

    pub fn kind_at(&self, id: &GroupKind, version: &str) -> Result<&Arc<Kind>, ReadError> {
        let kind = self.kind(id)?;
        if kind.serves(version) { Ok(kind) } else { Err(self.miss(Some(&id.group))) }
    }

    /// Returns the kinds of this name in every group. A stale group may serve anything, but that
    /// must not stall those who ask for a Deployment. So it makes only one answer unavailable: that
    /// no group has the name.
    pub fn named(&self, name: &str) -> Result<Vec<Arc<Kind>>, ReadError> {
        let found: Vec<_> = self.known(name).cloned().collect();
        match self.miss(None) {
            ReadError::Unavailable(why) if found.is_empty() => Err(ReadError::Unavailable(why)),
            _ => Ok(found),
        }
    }

    /// Returns every kind, and the stale group versions.
    pub fn all(&self) -> Result<(Vec<Arc<Kind>>, Vec<String>), ReadError> {
        if let Some(doubt) = &self.doubt {
            return Err(ReadError::Unavailable(doubt.clone()));
        }
        let stale = self.stale.iter().map(|(group, version)| format!("{group}/{version}"));
        Ok((self.kinds.values().cloned().collect(), stale.collect()))
    }

    pub fn known(&self, name: &str) -> impl Iterator<Item = &Arc<Kind>> {
        self.kinds.values().filter(move |kind| kind.id.kind == name)
    }

    pub fn with_short_name(&self, name: &str) -> Vec<Arc<Kind>> {
        let named = self.short_names.iter().filter(|(short, _)| short.eq_ignore_ascii_case(name));
        named.filter_map(|(_, id)| self.kinds.get(id).cloned()).collect()
    }

    /// Returns the kinds that came, went, changed, or became stale or fresh.
    pub fn differences(&self, other: &Self) -> BTreeSet<GroupKind> {
        let listed = self.kinds.keys().chain(other.kinds.keys());
        listed.filter(|id| self.kind(id) != other.kind(id)).cloned().collect()
    }

    fn miss(&self, group: Option<&str>) -> ReadError {
        let stale = self.stale.iter().find(|stale| group.is_none_or(|group| stale.0 == group));
        match (&self.doubt, stale) {
            (Some(doubt), _) => ReadError::Unavailable(doubt.clone()),
            (None, Some(stale)) => not_answering(stale),
            (None, None) => ReadError::UnknownKind,
        }
    }
}

impl Served {
    /// An entry that only holds subresources has no kind.
    fn kind(&self, group: &str) -> Option<Kind> {
        let name = &self.response_kind.as_ref().filter(|kind| !kind.name.is_empty())?.name;
        Some(Kind {
            id: GroupKind::new(group, name),
            versions: Vec::new(),
            plural: self.resource.clone(),
            namespaced: self.scope == "Namespaced",
            status_versions: Vec::new(),
        })
    }
}

fn add_version(kinds: &mut BTreeMap<GroupKind, Kind>, like: &Kind, version: &str, status: bool) {
    let unversioned = || Kind { versions: Vec::new(), status_versions: Vec::new(), ..like.clone() };
    let kind = kinds.entry(like.id.clone()).or_insert_with(unversioned);
    if kind.plural == like.plural && !kind.serves(version) {
        kind.versions.push(version.to_owned());
        kind.status_versions.extend(status.then(|| version.to_owned()));
    }
}

fn not_answering((group, version): &(String, String)) -> ReadError {
    ReadError::Unavailable(format!("the server behind {group}/{version} does not answer"))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn after(catalog: &KindCatalog, versions: Value, doubt: Option<&str>) -> KindCatalog {
        let groups = json!({"items": [{"metadata": {"name": "g"}, "versions": versions}]});
        catalog.next([&serde_json::from_value(groups).unwrap()], doubt.map(str::to_owned))
    }

    fn fresh(version: &str) -> Value {
        let widgets = json!({"resource": "widgets", "responseKind": {"kind": "Widget"}});
        json!({"version": version, "freshness": "Current", "resources": [widgets]})
    }

    fn stale(version: &str) -> Value {
        json!({"version": version, "freshness": "Stale"})
    }

    #[test]
    fn a_kind_whose_server_stops_answering_is_remembered_and_unavailable() {
        let id = GroupKind::new("g", "Widget");
        let healthy = after(&KindCatalog::default(), json!([fresh("v2"), fresh("v1")]), None);
        let old_is_stale = after(&healthy, json!([fresh("v2"), stale("v1")]), None);
        assert_eq!(old_is_stale.kind(&id).unwrap().versions, ["v2", "v1"]);

        let broken = after(&healthy, json!([stale("v2"), fresh("v1")]), None);
        assert!(matches!(broken.kind(&id), Err(ReadError::Unavailable(_))));
        assert_eq!(broken.named("Widget").unwrap().len(), 1);
        assert_eq!(broken.differences(&healthy), [id].into());
    }

    #[test]
    fn a_server_that_is_not_ready_removes_no_kind() {
        let healthy = after(&KindCatalog::default(), json!([fresh("v1")]), None);
        let starting = after(&healthy, json!([]), Some("not ready"));
        assert!(starting.differences(&healthy).is_empty());
        let unheard = after(&healthy, json!([stale("v1")]), Some("not ready"));
        assert!(unheard.differences(&healthy).is_empty());
        assert!(matches!(starting.named("Gadget"), Err(ReadError::Unavailable(_))));
        assert_eq!(after(&starting, json!([]), None).named("Widget"), Ok(Vec::new()));
    }
}
