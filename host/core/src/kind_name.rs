//! Kinds and objects as people name them, on the command line and in test cases.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use trimtab_contract::kinds::guess_plural;
use trimtab_contract::{GroupKind, ObjectKey};

/// A kind or its plural, in any case and optionally with `.GROUP`, as kubectl takes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct KindName {
    pub name: String,
    /// Without a group, the name matches in every group.
    pub group: Option<String>,
}

/// An object as `KIND NAME` or `KIND NAMESPACE/NAME`. A slash may stand for the space.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ObjectName {
    pub kind: KindName,
    pub namespace: Option<String>,
    pub name: String,
}

impl KindName {
    /// Matches a kind by its name, by the `plural` under which it is served, or by its regular
    /// English plural.
    pub fn matches(&self, kind: &GroupKind, plural: &str) -> bool {
        let names = [&kind.kind, plural, &guess_plural(&kind.kind)];
        self.group.as_ref().is_none_or(|group| group.eq_ignore_ascii_case(&kind.group))
            && names.iter().any(|name| name.eq_ignore_ascii_case(&self.name))
    }
}

impl From<String> for KindName {
    fn from(text: String) -> Self {
        match text.split_once('.') {
            Some((name, group)) => Self { name: name.to_owned(), group: Some(group.to_owned()) },
            None => Self { name: text, group: None },
        }
    }
}

impl From<KindName> for String {
    fn from(kind: KindName) -> Self {
        kind.to_string()
    }
}

impl fmt::Display for KindName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.group.iter().try_for_each(|group| write!(f, ".{group}"))
    }
}

impl ObjectName {
    /// A name without a namespace matches only a cluster-scoped object.
    pub fn matches(&self, object: &ObjectKey, plural: &str) -> bool {
        let namespaces = [&self.namespace, &object.namespace].map(|it| it.as_deref().unwrap_or(""));
        self.name.eq_ignore_ascii_case(&object.name)
            && namespaces[0].eq_ignore_ascii_case(namespaces[1])
            && self.kind.matches(&object.group_kind(), plural)
    }
}

impl FromStr for ObjectName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, rest) =
            text.trim().split_once(|c: char| c.is_whitespace() || c == '/').unwrap_or_default();
        let (namespace, name) = match rest.trim().split_once('/') {
            Some((namespace, name)) => (Some(namespace.to_owned()), name),
            None => (None, rest.trim()),
        };
        if kind.is_empty() || name.is_empty() {
            return Err(format!("`{text}` is not a kind and a name, such as `ConfigMap shop/web`"));
        }
        Ok(Self { kind: kind.to_owned().into(), namespace, name: name.to_owned() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_goes_by_its_name_or_its_true_plural_with_or_without_its_group() {
        let redis = GroupKind::new("acme.example", "Redis");
        let matches = |text: &str| KindName::from(text.to_owned()).matches(&redis, "redisreplicas");
        for text in ["Redis", "redis.acme.example", "redisreplicas", "RedisReplicas.acme.example"] {
            assert!(matches(text), "{text}");
        }
        for text in ["redisreplica", "redis.acme", "redis.", "redisreplicas.other.example", ""] {
            assert!(!matches(text), "{text}");
        }
    }

    #[test]
    fn an_object_is_a_kind_and_a_name_with_an_optional_namespace() {
        let (group, kind, name) = ("apps".into(), "Deployment".into(), "web".into());
        let web = ObjectKey { group, kind, namespace: Some("shop".into()), name };
        let matches =
            |text: &str| text.parse().map(|it: ObjectName| it.matches(&web, "deployments"));
        for text in ["Deployment shop/web", " deployments.apps  shop/web ", "deployment/shop/web"] {
            assert_eq!(matches(text), Ok(true), "{text}");
        }
        for text in ["Deployment web", "Deployment other/web", "Service shop/web"] {
            assert_eq!(matches(text), Ok(false), "{text}");
        }
        for text in ["Deployment", "Deployment/", "/web", "Deployment shop/", ""] {
            assert!(matches(text).is_err(), "{text}");
        }
    }
}
