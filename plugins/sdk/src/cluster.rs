//! Reads of other objects.

use serde::de::DeserializeOwned;

use crate::{KindInfo, Object, ObjectRef, Query, ReadError, Standing};

/// Answers reads with JSON text: the host in a component, the harness in a test.
pub trait Source {
    fn get(&self, target: &ObjectRef) -> Result<Option<String>, ReadError>;
    fn find(&self, query: &Query) -> Result<Vec<String>, ReadError>;
    fn owned(&self, group: &str, kind: &str) -> Result<Vec<String>, ReadError>;
    fn compare(&self, wanted: &Object) -> Result<Standing, ReadError>;
    fn describe(&self, group: &str, kind: &str) -> Result<KindInfo, ReadError>;
    fn served(&self, kind: &str) -> Result<Vec<KindInfo>, ReadError>;
}

/// A read-only view of the store. The host calls again when anything read through it changes.
#[derive(Clone, Copy)]
pub struct Cluster<'a>(&'a dyn Source);

impl<'a> Cluster<'a> {
    pub(crate) fn new(source: &'a dyn Source) -> Self {
        Self(source)
    }

    pub fn get(self, target: &ObjectRef) -> Result<Option<Object>, ReadError> {
        self.get_as(target)
    }

    /// Parses only the fields that `T` has, which is faster on large objects.
    pub fn get_as<T: DeserializeOwned>(self, target: &ObjectRef) -> Result<Option<T>, ReadError> {
        self.0.get(target)?.map(|json| parse(&target.kind, &json)).transpose()
    }

    /// Complete, and sorted by namespace and name.
    pub fn find(self, query: &Query) -> Result<Vec<Object>, ReadError> {
        self.find_as(query)
    }

    pub fn find_as<T: DeserializeOwned>(self, query: &Query) -> Result<Vec<T>, ReadError> {
        self.0.find(query)?.into_iter().map(|json| parse(&query.kind, &json)).collect()
    }

    /// The objects of one kind that this plugin applied or created for this subject.
    pub fn owned(self, group: &str, kind: &str) -> Result<Vec<Object>, ReadError> {
        self.0.owned(group, kind)?.into_iter().map(|json| parse(kind, &json)).collect()
    }

    /// Whether an object that the plugin wants has landed.
    pub fn compare(self, wanted: &Object) -> Result<Standing, ReadError> {
        self.0.compare(wanted)
    }

    /// The live object, if it is ours and is as wanted. Until then its status is of something else.
    pub fn landed(self, wanted: &Object) -> Result<Option<Object>, ReadError> {
        match self.compare(wanted)? {
            Standing::Current => self.get(&wanted.reference()),
            Standing::Absent | Standing::Foreign | Standing::Outdated => Ok(None),
        }
    }

    /// How a kind is served, if it is.
    pub fn describe(self, group: &str, kind: &str) -> Result<Option<KindInfo>, ReadError> {
        match self.0.describe(group, kind) {
            Err(ReadError::UnknownKind) => Ok(None),
            answer => answer.map(Some),
        }
    }

    /// The groups that serve a kind of this name. For a known group, use [`Self::describe`], which
    /// no other group's outage can fail.
    pub fn served(self, kind: &str) -> Result<Vec<KindInfo>, ReadError> {
        self.0.served(kind)
    }

    /// If not, each write to the object's `status` raises its generation.
    pub fn has_status_subresource(self, object: &Object) -> Result<bool, ReadError> {
        let (group, version) = crate::split_api_version(object.api_version());
        let kind = self.describe(group, object.kind())?;
        Ok(kind.is_some_and(|kind| kind.status_versions.iter().any(|served| served == version)))
    }
}

fn parse<T: DeserializeOwned>(kind: &str, json: &str) -> Result<T, ReadError> {
    serde_json::from_str(json)
        .map_err(|error| ReadError::InvalidQuery(format!("a {kind} has another shape: {error}")))
}
