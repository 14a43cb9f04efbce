//! Whether a Kubernetes object is working.
//!
//! ```
//! use serde_json::json;
//! use trimtab_health::{State, assess};
//!
//! let claim = json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "status": {"phase": "Lost"}});
//! assert_eq!(assess(&claim.into()).state, State::Degraded);
//! ```

mod builtin;
#[cfg(feature = "cel")]
mod custom;
mod essentials;
mod generic;
mod operators;
mod status;
mod verdict;
mod words;

#[cfg(feature = "cel")]
pub use custom::{RuleError, RuleSource, Rules};
pub use essentials::Essentials;
use trimtab_contract::Object;
pub use verdict::{Health, State};

/// Judges an object by the rule for its kind, or else by the conventions that most kinds follow.
pub fn assess(object: &Object) -> Health {
    if object.is_deleting() {
        return Health::deleting();
    }
    builtin::assess(object)
        .or_else(|| operators::assess(object))
        .unwrap_or_else(|| generic::assess(object))
}
