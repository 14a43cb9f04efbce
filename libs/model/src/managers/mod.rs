//! Field managers: who owns which field, and how each kind of write changes that.

pub use self::conflicts::{Conflict, Conflicts};
pub use self::entries::ManagedFields;
pub use self::part::WrittenPart;
pub use self::writes::WriteOptions;

mod conflicts;
mod entries;
mod implied_schema;
mod incomplete;
mod ownership;
mod part;
mod writes;
