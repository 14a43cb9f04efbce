//! Tells whether a Kubernetes object is working. Start at [`assess()`], which tries the rules for
//! built-in kinds (`builtin`), those for known operators (`operators`), and then the conventions
//! that most kinds follow (`generic`). [`assess_with`] also asks the kind's `definition` whether a
//! report is still to come.
//!
//! ```
//! use serde_json::json;
//! use trimtab_health::{State, assess};
//!
//! let claim = json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "status": {"phase": "Lost"}});
//! assert_eq!(assess(&claim.into()).state, State::Degraded);
//! ```

mod assess;
mod builtin;
#[cfg(feature = "cel")]
mod custom;
mod definition;
mod essentials;
mod generic;
mod operators;
mod status;
mod verdict;
mod words;

pub use assess::{assess, assess_with};
#[cfg(feature = "cel")]
pub use custom::{RuleError, RuleSource, Rules};
pub use definition::Definition;
pub use essentials::Essentials;
pub use verdict::{Health, State};
