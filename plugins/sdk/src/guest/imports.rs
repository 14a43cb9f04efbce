//! The `Source` that passes reads on to the host.

use super::bindings::trimtab::plugin::cluster as wit;
use super::convert::to_json;
use crate::{KindInfo, Object, ObjectRef, Query, ReadError, Source, Standing};

pub(super) struct HostSource;

impl Source for HostSource {
    fn get(&self, target: &ObjectRef) -> Result<Option<String>, ReadError> {
        Ok(wit::get(&target.clone().into())?)
    }

    fn find(&self, query: &Query) -> Result<Vec<String>, ReadError> {
        Ok(wit::find(&wit::Query {
            group: query.group.clone(),
            version: query.version.clone(),
            kind: query.kind.clone(),
            namespace: query.namespace.clone(),
            selector: (!query.selector.is_empty()).then(|| query.selector.to_string()),
        })?)
    }

    fn owned(&self, group: &str, kind: &str) -> Result<Vec<String>, ReadError> {
        Ok(wit::owned(group, kind)?)
    }

    fn compare(&self, wanted: &Object) -> Result<Standing, ReadError> {
        Ok(match wit::compare(&to_json(wanted))? {
            wit::Standing::Absent => Standing::Absent,
            wit::Standing::Foreign => Standing::Foreign,
            wit::Standing::Outdated => Standing::Outdated,
            wit::Standing::Current => Standing::Current,
        })
    }

    fn describe(&self, group: &str, kind: &str) -> Result<KindInfo, ReadError> {
        Ok(wit::describe(group, kind)?.into())
    }

    fn served(&self, kind: &str) -> Result<Vec<KindInfo>, ReadError> {
        Ok(wit::served(kind)?.into_iter().map(Into::into).collect())
    }
}

impl From<wit::KindInfo> for KindInfo {
    fn from(info: wit::KindInfo) -> Self {
        let wit::KindInfo { group, versions, plural, namespaced, status_versions } = info;
        Self { group, versions, plural, namespaced, status_versions }
    }
}

impl From<wit::ReadError> for ReadError {
    fn from(error: wit::ReadError) -> Self {
        match error {
            wit::ReadError::Denied(why) => Self::Denied(why),
            wit::ReadError::UnknownKind => Self::UnknownKind,
            wit::ReadError::InvalidQuery(why) => Self::InvalidQuery(why),
            wit::ReadError::Unavailable(why) => Self::Unavailable(why),
        }
    }
}
