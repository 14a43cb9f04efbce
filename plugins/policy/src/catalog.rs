//! The configured objects and the known kinds.

use trimtab_contract::kinds::Kind;
use trimtab_sdk::Object;

/// What policies and bindings are resolved against.
pub struct Catalog<'a> {
    pub objects: &'a [Object],
    /// The built-in kinds, and those of the configured CRDs.
    pub kinds: Vec<Kind>,
}
