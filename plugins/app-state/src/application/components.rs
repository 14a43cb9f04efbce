//! Finds the components of one Application.

use serde::Deserialize;
use trimtab_health::{Essentials, Health, Rules, State};
use trimtab_sdk::prelude::*;
use trimtab_sdk::{Cluster, ReadError};

use super::kind::{GROUP, KIND};
use super::lost::{Lost, Search};
use crate::config::{Config, bare_group};
use crate::definitions::Definitions;
use crate::kappnav::{Kappnav, comma_list};

const NAMESPACES: &str = "kappnav.component.namespaces";

pub enum Component {
    Leaf(Object, Health),
    /// An Application, by its index in the graph.
    Nested(usize),
    Lost(Lost),
}

#[derive(Default)]
pub struct Components {
    /// The components, in the order of `spec.componentKinds`, then by namespace and name. Those
    /// of a kind that are lost come after the rest.
    pub members: Vec<Component>,
    pub findings: Vec<Finding>,
}

/// Something that the Application's author should know.
#[derive(PartialEq)]
pub struct Finding {
    pub severity: Severity,
    pub reason: &'static str,
    pub message: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Severity {
    Warning,
    /// The list of components may be incomplete.
    Error,
    /// The list may be incomplete, but a retry may mend that.
    Transient,
}

impl Severity {
    fn finding(self, reason: &'static str, message: impl ToString) -> Finding {
        Finding { severity: self, reason, message: message.to_string() }
    }
}

impl Components {
    pub fn errors(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.severity != Severity::Warning)
    }

    fn note(&mut self, finding: Finding) {
        if !self.findings.contains(&finding) {
            self.findings.push(finding);
        }
    }
}

#[derive(Deserialize)]
struct ListedKind<'a> {
    #[serde(borrow)]
    group: Option<&'a str>,
    kind: &'a str,
}

pub struct Finder<'a> {
    pub config: &'a Config,
    pub rules: &'a Rules,
    pub kappnav: Option<&'a Kappnav>,
    pub cluster: Cluster<'a>,
}

impl Finder<'_> {
    /// Returns an Application's components. `index_of` gives the index in the graph of each one
    /// that is an Application itself.
    pub fn find(
        &self,
        application: &Object,
        mut index_of: impl FnMut(Object) -> usize,
    ) -> Components {
        let mut found = Components::default();
        let (selector, kinds) = match read_spec(application) {
            Ok(spec) => spec,
            Err(finding) => return Components { findings: vec![finding], ..found },
        };
        let namespaces = self.namespaces(application, &mut found);
        let mut definitions = Definitions::new(self.cluster);
        let mut seen: Vec<(String, &str)> = Vec::new();
        for ListedKind { group, kind } in kinds {
            let group = bare_group(group.unwrap_or_default());
            let mut query = Query::new(group, kind).matching(selector.clone());
            let listed = self.list_or_fall_back(&mut query, &namespaces, &mut found);
            let id = (query.group.clone(), kind);
            if seen.contains(&id) {
                continue;
            }
            seen.push(id);
            let objects = listed.unwrap_or_else(|finding| {
                found.note(finding);
                Vec::new()
            });
            let (group, namespaces) = (&query.group, &namespaces);
            let search = Search { application, group, kind, namespaces, found: &objects };
            let lost = search.lost(self.config, self.cluster).unwrap_or_else(|error| {
                found.note(unreadable(&query, &error));
                Vec::new()
            });
            for object in objects {
                if !object.is(GROUP, KIND) {
                    let health = self.assess(&object, &mut definitions, &mut found);
                    found.members.push(Component::Leaf(object, health));
                } else if object.key() != application.key() {
                    found.members.push(Component::Nested(index_of(object)));
                }
            }
            found.members.extend(lost.into_iter().map(Component::Lost));
        }
        found
    }

    fn assess(
        &self,
        object: &Object,
        definitions: &mut Definitions,
        found: &mut Components,
    ) -> Health {
        self.rules.assess_with(object, || definitions.of(object)).unwrap_or_else(|error| {
            let message = format!("cannot read the definition of {}: {error}", object.kind());
            found.note(Severity::Transient.finding("ListFailed", &message));
            State::Unknown.because(message)
        })
    }

    /// Returns the namespaces to search. The list is sorted and never empty.
    fn namespaces<'a>(&self, application: &'a Object, found: &mut Components) -> Vec<&'a str> {
        let mut namespaces = vec![application.namespace().unwrap_or("default")];
        for named in comma_list(application.annotation(NAMESPACES).unwrap_or_default()) {
            if namespaces.contains(&named) {
                continue;
            }
            let excluded_by = if !self.config.allows_namespace(named) {
                "the plugin's componentNamespaces"
            } else if self.kappnav.is_some_and(|kappnav| !kappnav.covers(Some(named))) {
                "kAppNav's namespaces"
            } else {
                namespaces.push(named);
                continue;
            };
            let message =
                format!("namespace {named} is not searched: it is not among {excluded_by}");
            found.note(Severity::Warning.finding("NamespaceNotAllowed", message));
        }
        namespaces.sort_unstable();
        namespaces
    }

    /// Leaves in `query` the group that was searched in the end.
    fn list_or_fall_back(
        &self,
        query: &mut Query,
        namespaces: &[&str],
        found: &mut Components,
    ) -> Result<Vec<Object>, Finding> {
        let allowed = |query: &Query| self.config.allows_kind(&query.group, &query.kind);
        if allowed(query) {
            match self.list(query, namespaces) {
                Err(ReadError::UnknownKind) => {}
                listed => return listed.map_err(|error| unreadable(query, &error)),
            }
        }
        let served = self.cluster.served(&query.kind).map_err(|error| unreadable(query, &error))?;
        let groups: Vec<_> = served.into_iter().map(|info| info.group).collect();
        if !groups.contains(&query.group) {
            let missing = format!("group {:?} has no kind {}", query.group, query.kind);
            let unknown = |message: String| Err(Severity::Error.finding("UnknownKind", message));
            let only = match &groups[..] {
                [only] => only,
                [] => return unknown(format!("{missing}, and nor has any other")),
                _ => return unknown(format!("{missing}; name one of {groups:?}")),
            };
            found.note(
                Severity::Warning.finding("WrongGroup", format!("{missing}; using {only:?}")),
            );
            query.group.clone_from(only);
        }
        if !allowed(query) {
            let message = format!("{} is not among the plugin's componentKinds", query.kind);
            return Err(Severity::Error.finding("KindNotAllowed", message));
        }
        self.list(query, namespaces).map_err(|error| unreadable(query, &error))
    }

    fn list(&self, query: &mut Query, namespaces: &[&str]) -> Result<Vec<Object>, ReadError> {
        let in_part = Essentials::suffice_for(&query.group, &query.kind)
            && !self.rules.cover(&query.group, &query.kind);
        let mut objects = Vec::new();
        for &namespace in namespaces {
            query.namespace = Some(namespace.to_owned());
            if in_part {
                let parts = self.cluster.find_as::<Essentials>(query)?;
                objects.extend(parts.into_iter().map(|part| part.0));
            } else {
                objects.extend(self.cluster.find(query)?);
            }
            // A cluster-scoped kind gives the same answer for every namespace.
            if objects.first().is_some_and(|object| object.namespace().is_none()) {
                break;
            }
        }
        Ok(objects)
    }
}

fn read_spec(application: &Object) -> Result<(Selector, Vec<ListedKind<'_>>), Finding> {
    let invalid = |message: String| Severity::Error.finding("InvalidSpec", message);
    let selector = Selector::from_label_selector(&application["spec"]["selector"])
        .map_err(|error| invalid(format!("spec.selector: {error}")))?;
    // To Kubernetes an empty selector means everything, which `addOwnerRef` would then adopt.
    if selector.is_empty() {
        let message = "spec.selector is missing or empty, so it selects nothing";
        return Err(Severity::Warning.finding("EmptySelector", message));
    }
    let kinds: Option<_> =
        application.read("/spec/componentKinds").map_err(|error| invalid(error.to_string()))?;
    Ok((selector, kinds.unwrap_or_default()))
}

fn unreadable(query: &Query, error: &ReadError) -> Finding {
    let severity = match error {
        ReadError::Unavailable(_) => Severity::Transient,
        _ => Severity::Error,
    };
    severity.finding("ListFailed", format!("cannot list {}: {error}", query.kind))
}
