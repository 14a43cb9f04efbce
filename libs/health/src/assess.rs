//! Chooses the rule that applies to an object.

use trimtab_contract::Object;

use crate::verdict::Health;
use crate::{builtin, generic, operators};

/// Assesses an object by the rule for its kind, or else by the conventions that most kinds follow.
pub fn assess(object: &Object) -> Health {
    if object.is_deleting() {
        return Health::deleting();
    }
    builtin::assess(object)
        .or_else(|| operators::assess(object))
        .unwrap_or_else(|| generic::assess(object))
}
