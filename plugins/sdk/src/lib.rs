//! Write a trimtab plugin in Rust.
//!
//! Most plugins need only [`mod@controller`], where a function of the subject returns its children
//! and the rest follows. For full control, implement [`Plugin`], then [`export!`] it.
//!
//! ```
//! use trimtab_sdk::prelude::*;
//!
//! /// Gives each Team a ConfigMap that names its lead.
//! struct Teams;
//!
//! impl Plugin for Teams {
//!     type Config = NoConfig;
//!
//!     fn new(_: NoConfig) -> Result<Self> {
//!         Ok(Self)
//!     }
//!
//!     fn manifest(&self) -> Manifest {
//!         Manifest::new("teams", "1.0.0")
//!             .reconciles(Subjects::new("acme.example", "Team"))
//!             .writes(Grant::new("", "ConfigMap").verbs([Verb::Apply]))
//!     }
//!
//!     fn reconcile(&self, team: &Object, pass: &mut Pass) -> Result<()> {
//!         let lead: &str = team.read("/spec/lead")?;
//!         pass.apply(json!({
//!             "apiVersion": "v1", "kind": "ConfigMap",
//!             "metadata": {"name": team.name()}, "data": {"lead": lead},
//!         }));
//!         Ok(())
//!     }
//! }
//!
//! trimtab_sdk::export!(Teams);
//! # let mut harness = trimtab_sdk::testing::Harness::<Teams>::new(json!({})).unwrap();
//! # harness.put(json!({"apiVersion": "acme.example/v1", "kind": "Team",
//! #     "metadata": {"namespace": "shop", "name": "web"}, "spec": {"lead": "on-call"}}));
//! # harness.settle().unwrap();
//! # assert_eq!(harness.object("ConfigMap", "web")["data"]["lead"], "on-call");
//! ```
//!
//! Start with [`Plugin`]. Its [`Manifest`] says what it is called for and what it may do. A
//! reconcile call collects its writes in a [`Pass`], an admission call collects its verdict in a
//! [`Review`], and both read other objects through [`Cluster`]. [`conditions`] and [`Crd`] help
//! with kinds of your own.
//!
//! Plugins also compile natively, where [`testing::Harness`] runs them with no host.
//!
//! # Features
//!
//! `allocator` is on by default. On WebAssembly it sets a global allocator and a `memcmp` that are
//! faster than the standard ones at handling JSON. Turn it off to declare your own
//! `#[global_allocator]`.
//!
//! `schemars` adds `controller::crd`, which makes a CustomResourceDefinition from a type.

#![deny(missing_docs)]

pub mod conditions;
pub mod controller;
pub mod log;
#[cfg(not(target_arch = "wasm32"))]
pub mod testing;

#[cfg(all(feature = "allocator", any(target_arch = "wasm32", test)))]
mod allocator;
mod cluster;
mod crd;
#[cfg(target_arch = "wasm32")]
#[doc(hidden)]
pub mod guest;
#[cfg(all(feature = "allocator", any(all(target_arch = "wasm32", target_os = "unknown"), test)))]
mod memcmp;
mod pass;
mod plugin;
mod result;
mod review;

pub use cluster::Cluster;
pub use crd::Crd;
pub use json_patch;
pub use pass::Pass;
use plugin::admit;
pub use plugin::{NoConfig, Plugin};
pub use result::Result;
pub use review::{AdmissionRequest, Review};
pub use serde_json::{self, Value, json};
pub use trimtab_contract::admission::{Phase, Severity, Verdict, Violation};
pub use trimtab_contract::adoption::{ADOPT_FROM_ANNOTATION, FormerOwner};
pub use trimtab_contract::cluster::{KindInfo, Query, ReadError, Standing};
pub use trimtab_contract::endpoints::{
    EndpointGrant, EndpointRead, EndpointWrite, Method, Response,
};
pub use trimtab_contract::manifest::{
    ANY, Admits, ConfigWarning, Exception, FailurePolicy, Grant, Impersonation, Manifest,
    PolicyKind, ReinvocationPolicy, Scope, Subjects, Untried, Verb,
};
pub use trimtab_contract::outcome::{
    Action, DELETIONS_AHEAD_METRIC, Event, Failure, Finalizer, IGNORE_DRIFT_ANNOTATION,
    IGNORE_FIELDS_ANNOTATION, Measure, Metric, Next, Outcome, Ownership, Refusal, Report,
};
pub use trimtab_contract::sources::{Artifact, Blob, FetchError, FetchRequest};
pub use trimtab_contract::staged::{Algorithm, Generated, Staged, StagedAction};
pub use trimtab_contract::{
    DecodeError, FieldSelector, GroupKind, Object, ObjectKey, ObjectRef, Operator, Requirement,
    Selector, SelectorError, Time, TimeError, decode, did_you_mean, format_duration,
    is_path_segment, parse_duration, patch, split_api_version,
};

// The benchmark calls plugins natively through these. They are hidden but released, so they stay.
#[doc(hidden)]
pub use {cluster::Source, pass::Request, plugin::reconcile};

/// The items that most plugins need, for `use trimtab_sdk::prelude::*`.
pub mod prelude {
    pub use crate::conditions::Condition;
    pub use crate::{
        Action, Admits, Crd, Failure, Grant, Manifest, NoConfig, Object, ObjectRef, Ownership,
        Pass, Plugin, Query, Report, Result, Review, Selector, Subjects, Time, Value, Verb, json,
    };
}

/// Makes a [`Plugin`] the component's export. Use it once, in a `cdylib` crate.
///
/// In a native build it only checks the type, so the same crate runs under `cargo test`.
#[macro_export]
macro_rules! export {
    ($plugin:ty) => {
        #[cfg(target_arch = "wasm32")]
        #[allow(unsafe_code, reason = "the component ABI is made of exported functions")]
        const _: () = {
            type Export = $crate::guest::Export<$plugin>;
    $crate::guest::bindings::export_plugin!(Export with_types_in $crate::guest::bindings);
        };
        #[cfg(not(target_arch = "wasm32"))]
        const _: fn(&$plugin) -> $crate::Manifest = <$plugin as $crate::Plugin>::manifest;
    };
}
