//! One kind at one version: its paths, and how to list it.

use std::fmt::Write as _;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use trimtab_contract::Object;
use trimtab_contract::kinds::Kind;
use trimtab_core::store::ScopeFilter;

use super::api::{Api, Failure, parse};
use super::split::Splitter;

/// Pages grow towards this size. etcd counts all that is left for each one, so many small pages
/// take quadratic time.
const PAGE_BYTES: usize = 4 << 20;

#[derive(Clone)]
pub(super) struct Resource {
    pub kind: Arc<Kind>,
    pub version: String,
}

impl Resource {
    pub fn collection(&self, namespace: Option<&str>) -> String {
        let root = if self.kind.id.group.is_empty() { "api" } else { "apis" };
        let mut path = format!("/{root}/{}", self.kind.api_version(&encode(&self.version)));
        if let Some(namespace) = namespace.filter(|_| self.kind.namespaced) {
            _ = write!(path, "/namespaces/{}", encode(namespace));
        }
        format!("{path}/{}", self.kind.plural)
    }

    /// Ends in `?` or `&`, ready for more parameters.
    pub fn query(&self, filter: &ScopeFilter) -> String {
        let mut path = self.collection(filter.namespace.as_deref()) + "?";
        if let Some(name) = &filter.name {
            let name = name.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
            _ = write!(path, "fieldSelector={}&", encode(&format!("metadata.name={name}")));
        }
        if !filter.selector.is_empty() {
            _ = write!(path, "labelSelector={}&", encode(&filter.selector.to_string()));
        }
        path
    }

    /// A consistent list: no older than any write that has returned. Returns its resource version.
    pub async fn list<Item: DeserializeOwned + Into<Object>>(
        &self,
        api: &Api,
        filter: &ScopeFilter,
        page_size: usize,
        mut each: impl FnMut(Object),
    ) -> Result<String, Failure> {
        #[derive(Deserialize)]
        struct Page {
            metadata: PageMetadata,
        }
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct PageMetadata {
            resource_version: String,
            r#continue: String,
        }

        let (query, mut limit) = (self.query(filter), page_size);
        let mut path = format!("{query}limit={limit}");
        loop {
            let (mut splitter, mut bytes) = (Splitter::items(), 1);
            let item = |json: &[u8]| {
                bytes += json.len();
                parse(json).map(|object: Item| each(self.typed(object.into())))
            };
            api.get(&path).await?.pieces(&mut splitter, api.deadline, item).await?;
            let Page { metadata } = parse(splitter.rest())?;
            if metadata.r#continue.is_empty() {
                return Ok(metadata.resource_version);
            }
            limit = (limit * PAGE_BYTES / bytes).clamp(page_size, limit * 4);
            path = format!("{query}limit={limit}&continue={}", encode(&metadata.r#continue));
        }
    }

    /// One object as it is now, and the resource version of that moment. A list gives the moment
    /// even if there is no such object, and needs no right beyond those of a watch.
    pub async fn look_up(
        &self,
        api: &Api,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<(Option<Object>, String), Failure> {
        let only = ScopeFilter {
            namespace: namespace.map(str::to_owned),
            name: Some(name.to_owned()),
            ..ScopeFilter::default()
        };
        let mut found = None;
        // Some aggregated servers ignore field selectors.
        let keep =
            |object: Object| found = found.take().or((object.name() == name).then_some(object));
        let moment = self.list::<Object>(api, &only, 500, keep).await?;
        Ok((found, moment))
    }

    /// The items of a built-in kind's list do not say what they are.
    pub fn typed(&self, mut object: Object) -> Object {
        if object.kind().is_empty() || object.api_version().is_empty() {
            object.set("/apiVersion", self.kind.api_version(&self.version));
            object.set("/kind", self.kind.id.kind.as_str());
        }
        object
    }
}

pub(super) fn encode(text: &str) -> String {
    let mut encoded = String::with_capacity(text.len());
    for byte in text.bytes() {
        match byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
            true => encoded.push(byte.into()),
            false => _ = write!(encoded, "%{byte:02X}"),
        }
    }
    encoded
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use trimtab_contract::is_path_segment;

    use super::encode;

    proptest! {
        #[test]
        fn a_name_that_is_accepted_is_the_whole_of_its_segment(name in "[a./%?#:@ \\\\\n]{0,4}") {
            if is_path_segment(&name) {
                let uri: http::Uri = format!("/pods/{}", encode(&name)).parse().unwrap();
                prop_assert_eq!(uri.path().split('/').collect::<Vec<_>>(), ["", "pods", &encode(&name)]);
            }
        }
    }
}
