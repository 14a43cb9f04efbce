//! Everything that a test of the engine needs, for one glob import.

mod guest;
mod objects;
mod reader;
mod world;
mod writer;

pub use std::time::Duration;

pub use guest::*;
pub use objects::*;
pub use serde_json::{Value, json};
pub use trimtab_contract::Object;
pub use trimtab_contract::cluster::{Query, ReadError};
pub use trimtab_contract::manifest::{Grant, Manifest, Verb};
pub use trimtab_contract::outcome::Ownership::{Dependent, Shared, Tracked};
pub use trimtab_contract::outcome::{Action, Finalizer, Next};
pub use trimtab_core::engine::{Cause, EngineOptions};
pub use trimtab_core::guest::{CallErrorKind, Read};
pub use trimtab_core::plugin::{Mode, Plugin};
pub use trimtab_core::store::{RefusalReason, WriteError};
pub use world::*;
