//! The path and query of a request to the API server.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// Every character but those that RFC 3986 calls unreserved.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A path with a query. Each part is escaped, so no name can add a segment or a parameter.
///
/// Escaping does not change the segments `.` and `..`. A name that a plugin chose must therefore
/// pass [`trimtab_contract::is_path_segment`] first.
#[derive(Clone, Default)]
pub(crate) struct RequestPath {
    path: String,
    query: String,
}

impl RequestPath {
    /// Returns the path of a resource's objects. The core group is the empty string.
    pub fn collection(group: &str, version: &str, namespace: Option<&str>, plural: &str) -> Self {
        let mut path = match group {
            "" => Self::default().segment("api"),
            group => Self::default().segment("apis").segment(group),
        };
        path = path.segment(version);
        if let Some(namespace) = namespace {
            path = path.segment("namespaces").segment(namespace);
        }
        path.segment(plural)
    }

    pub fn segment(mut self, segment: &str) -> Self {
        self.path.push('/');
        self.path.extend(utf8_percent_encode(segment, ESCAPED));
        self
    }

    pub fn query(mut self, key: &str, value: impl ToString) -> Self {
        form_urlencoded::Serializer::for_suffix(&mut self.query, 0)
            .append_pair(key, &value.to_string());
        self
    }
}

impl fmt::Display for RequestPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.query.as_str() {
            "" => f.write_str(&self.path),
            query => write!(f, "{}?{query}", self.path),
        }
    }
}

#[cfg(test)]
mod tests {
    use percent_encoding::percent_decode_str;
    use proptest::prelude::*;
    use trimtab_contract::is_path_segment;

    use super::*;

    fn pods() -> RequestPath {
        RequestPath::collection("", "v1", None, "pods")
    }

    #[test]
    fn the_core_group_is_under_api_and_named_groups_are_under_apis() {
        let path = |group, namespace, plural| {
            RequestPath::collection(group, "v1", namespace, plural).to_string()
        };
        assert_eq!(path("", None, "nodes"), "/api/v1/nodes");
        assert_eq!(path("", Some("web"), "pods"), "/api/v1/namespaces/web/pods");
        assert_eq!(path("apps", None, "deployments"), "/apis/apps/v1/deployments");
        assert_eq!(
            path("coordination.k8s.io", Some("kube-system"), "leases"),
            "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
        );
    }

    #[test]
    fn a_segment_keeps_only_unreserved_characters_bare() {
        let path = pods().segment("aZ0-._~ +/?#%é").to_string();
        assert_eq!(path, "/api/v1/pods/aZ0-._~%20%2B%2F%3F%23%25%C3%A9");
    }

    proptest! {
        #[test]
        fn a_name_that_is_accepted_is_the_whole_of_its_segment(name in "[a./%?#:@ \\\\\n]{0,4}") {
            if is_path_segment(&name) {
                let uri: http::Uri = pods().segment(&name).to_string().parse().unwrap();
                let decode = |segment| percent_decode_str(segment).decode_utf8().unwrap();
                let segments: Vec<_> = uri.path().split('/').map(decode).collect();
                prop_assert_eq!(segments, ["", "api", "v1", "pods", &name]);
                prop_assert_eq!(uri.query(), None);
            }
        }

        #[test]
        fn a_value_is_the_whole_of_its_parameter(value in "[a&=+;%?#/ é\n]{0,4}") {
            let path = pods().query("first", &value).query("second", 2);
            let uri: http::Uri = path.to_string().parse().unwrap();
            let pairs: Vec<_> = form_urlencoded::parse(uri.query().unwrap().as_bytes()).collect();
            prop_assert_eq!(pairs, [("first".into(), value.into()), ("second".into(), "2".into())]);
        }
    }
}
