//! The `Source` that passes reads on to the host.

use super::bindings::trimtab::plugin::{cluster as wit, sources};
use super::convert::to_json;
use crate::{
    Artifact, Blob, FetchError, FetchRequest, KindInfo, Object, ObjectRef, Query, ReadError,
    Source, Standing,
};

pub(super) struct HostSource;

impl Source for HostSource {
    fn get(&self, target: &ObjectRef) -> Result<Option<String>, ReadError> {
        Ok(wit::get(&target.clone().into())?)
    }

    fn find(&self, query: &Query) -> Result<Vec<String>, ReadError> {
        Ok(wit::find(&query.into())?)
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

/// As a method of `HostSource` this would be in its vtable, and every plugin would import `sources`.
pub(crate) fn fetch(request: &FetchRequest) -> Result<Artifact, FetchError> {
    let FetchRequest { url, digest, interval_ms } = request.clone();
    let blob = |sources::Blob { name, media_type, content }| Blob { name, media_type, content };
    match sources::fetch(&sources::FetchRequest { url, digest, interval_ms }) {
        Ok(sources::Artifact { digest, blobs }) => {
            Ok(Artifact { digest, blobs: blobs.into_iter().map(blob).collect() })
        }
        Err(sources::FetchError::Denied(why)) => Err(FetchError::Denied(why)),
        Err(sources::FetchError::Invalid(why)) => Err(FetchError::Invalid(why)),
        Err(sources::FetchError::Unavailable) => Err(FetchError::Unavailable),
        Err(sources::FetchError::Failed(why)) => Err(FetchError::Failed(why)),
    }
}

impl From<&Query> for wit::Query {
    fn from(query: &Query) -> Self {
        Self {
            group: query.group.clone(),
            version: query.version.clone(),
            kind: query.kind.clone(),
            namespace: query.namespace.clone(),
            selector: (!query.selector.is_empty()).then(|| query.selector.to_string()),
        }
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
