//! What a pass has read, in the form in which the scheduler tracks it.

use std::fmt;

use trimtab_contract::endpoints::EndpointRead;
use trimtab_contract::sources::FetchRequest;
use trimtab_contract::{GroupKind, ObjectKey};

use crate::store::ListFilter;

/// Something that a pass depends on, whatever the answer was.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Dependency {
    Object(ObjectKey),
    List(GroupKind, ListFilter),
    /// Which groups serve a kind of this name, and how.
    Kind(String),
    Source(FetchRequest),
    Endpoint(EndpointRead),
}

impl fmt::Display for Dependency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Object(key) => key.fmt(f),
            Self::Kind(name) => write!(f, "the kind {name}"),
            Self::Source(request) => request.fmt(f),
            Self::Endpoint(read) => read.fmt(f),
            Self::List(kind, filter) => {
                write!(f, "each {}{kind}", if filter.owner.is_some() { "owned " } else { "" })?;
                filter.namespace.iter().try_for_each(|namespace| write!(f, " in {namespace}"))?;
                if !filter.fields.is_empty() {
                    write!(f, " where {}", filter.fields)?;
                }
                match filter.selector.is_empty() {
                    true => Ok(()),
                    false => write!(f, " with {}", filter.selector),
                }
            }
        }
    }
}
