//! An object as a set of fields, whoever owns them.

pub(crate) use self::changes::Changes;
pub(crate) use self::merge::merge;
pub(crate) use self::path::{PathElement, display_path};
pub(crate) use self::pointer::{fields_at, keep_within_atomics};
pub(crate) use self::prune::prune;
pub(crate) use self::set::FieldSet;
pub(crate) use self::typed::Typed;

mod changes;
mod merge;
mod path;
mod pointer;
mod prune;
mod set;
mod typed;
