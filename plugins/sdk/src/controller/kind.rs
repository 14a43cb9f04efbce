//! A kind, with the Rust type that its objects are read as.

use std::marker::PhantomData;

use serde::Serialize;

use crate::{Grant, Object, Selector, Subjects, split_api_version};

/// A kind at one version, whose objects are read as `T`.
pub struct Kind<T> {
    pub(super) id: KindId,
    pub(super) crd: Option<Object>,
    read_as: PhantomData<fn() -> T>,
}

#[derive(Clone)]
pub(super) struct KindId {
    pub group: String,
    pub version: String,
    pub kind: String,
    pub selector: Selector,
}

/// Names a kind whose objects are plain JSON, as in `kind("apps/v1", "Deployment")`.
pub fn kind(api_version: &str, kind: &str) -> Kind<Object> {
    Kind::new(api_version, kind)
}

/// Names the kind of a type that writes its own `apiVersion` and `kind`, as those of k8s-openapi do.
pub fn kind_of<T: Default + Serialize>() -> Kind<T> {
    let blank = Object::from(serde_json::to_value(T::default()).unwrap_or_default());
    Kind::new(blank.api_version(), blank.kind())
}

impl<T> Kind<T> {
    pub(super) fn new(api_version: &str, kind: &str) -> Self {
        let (group, version) = split_api_version(api_version);
        let selector = Selector::default();
        let id =
            KindId { group: group.into(), version: version.into(), kind: kind.into(), selector };
        Self { id, crd: None, read_as: PhantomData }
    }

    /// Narrows the kind to objects with these labels.
    #[must_use]
    pub fn matching(mut self, selector: Selector) -> Self {
        self.id.selector = selector;
        self
    }
}

impl KindId {
    pub fn grant(&self) -> Grant {
        Grant::new(&self.group, &self.kind).matching(self.selector.clone())
    }

    pub fn subjects(&self) -> Subjects {
        let subjects = Subjects::new(&self.group, &self.kind).at_version(&self.version);
        subjects.matching(self.selector.clone())
    }
}
