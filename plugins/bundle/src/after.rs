//! Makes an application wait for other Bundles.

use std::collections::{BTreeMap, BTreeSet};

use trimtab_sdk::{Cluster, Object, ObjectRef, ReadError};

use crate::spec::{API_VERSION, After, Application, KIND};
use crate::status::{Phase, Status, current_ready};

type Found = Result<Option<(Object, Status)>, ReadError>;

pub struct Predecessors<'a> {
    bundle: &'a Object,
    cluster: Cluster<'a>,
    /// Each Bundle is parsed once, however many applications wait for it.
    found: BTreeMap<String, Found>,
}

impl<'a> Predecessors<'a> {
    pub fn new(bundle: &'a Object, cluster: Cluster<'a>) -> Self {
        Self { bundle, cluster, found: BTreeMap::new() }
    }

    /// Names each entry of `after` that is not ready, with the reason unless it is only slow.
    pub fn awaited_by(&mut self, application: &Application) -> BTreeSet<String> {
        let awaited = |after: &After| {
            let why = self.obstacle(after)?;
            let of = after.application.as_ref().map_or(String::new(), |name| format!("{name} of "));
            let why = if why.is_empty() { why } else { format!(" ({why})") };
            Some(format!("{of}Bundle {}{why}", after.bundle))
        };
        application.after.iter().filter_map(awaited).collect()
    }

    fn obstacle(&mut self, after: &After) -> Option<String> {
        let because = |why: &str| Some(why.to_owned());
        let with_status = |other: Object| {
            let status = Status::of(&other).unwrap_or_default();
            (other, status)
        };
        let read = || Ok(find(self.bundle, &after.bundle, self.cluster)?.map(with_status));
        let (other, status) = match &*self.found.entry(after.bundle.clone()).or_insert_with(read) {
            Ok(Some(found)) => found,
            Ok(None) => return because("it does not exist"),
            Err(error) => return Some(error.to_string()),
        };
        let reason = current_ready(other).and_then(|ready| ready["reason"].as_str());
        match (reason, &after.application) {
            _ if other.is_deleting() => because("it is being deleted"),
            _ if other["spec"]["suspend"] == true => because("it is suspended"),
            (None, _) => because(""),
            (Some("Ready"), None) => None,
            (Some("Progressing"), None) => because(""),
            (Some("Ready" | "Progressing" | "Degraded" | "Failed" | "Suspended"), Some(name)) => {
                match status.record(name).map(|it| it.state) {
                    None => because("it has no such application"),
                    Some(Phase::Ready | Phase::Pruning) => None,
                    Some(Phase::Waiting | Phase::Progressing) => because(""),
                    Some(state) => because(&format!("{state:?}")),
                }
            }
            // With any other reason, the applications' states are not up to date.
            (Some(reason), _) => because(reason),
        }
    }
}

/// A NamespacedBundle waits for one in its own namespace, or else for the Bundle of that name.
fn find(bundle: &Object, name: &str, cluster: Cluster) -> Result<Option<Object>, ReadError> {
    let beside = cluster.get(&sibling(bundle, name));
    if bundle.namespace().is_none() || !matches!(beside, Ok(None) | Err(ReadError::Denied(_))) {
        return beside;
    }
    match (cluster.get(&ObjectRef::new(API_VERSION, KIND, name)), beside) {
        (Ok(None) | Err(ReadError::UnknownKind), beside) | (Err(_), beside @ Err(_)) => beside,
        (found, _) => found,
    }
}

/// Returns the reference to another Bundle of the same kind, and in the same namespace.
pub fn sibling(bundle: &Object, name: &str) -> ObjectRef {
    ObjectRef { name: name.to_owned(), ..bundle.reference() }
}
