//! What the tables of functions are built from.

use crate::error::Result;
use crate::value::{Arena, Value};

/// Defines `OVERLOADS`. Each line has a style, a name, patterns for the operands (a method's
/// receiver is the first) and the value, which may use `?` and the arena.
macro_rules! overloads {
    ($arena:ident; $($style:ident $name:tt ($($operand:pat),*) => $value:expr;)*) => {
        pub(super) const OVERLOADS: &[super::overload::Overload] = &[$(super::overload::Overload {
            name: $name,
            style: super::overload::Style::$style,
            arity: <[&str]>::len(&[$(stringify!($operand)),*]),
            apply: |#[allow(unused_variables, reason = "few overloads allocate")] $arena, operands| match *operands {
                [$($operand),*] => Ok(Some($value)),
                _ => Ok(None),
            },
        }),*];
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Function,
    Method,
}

#[derive(Debug)]
pub struct Overload {
    pub name: &'static str,
    pub style: Style,
    pub arity: usize,
    /// Gives `None` for operands of other types.
    pub apply: for<'a> fn(&'a Arena, &[Value<'a>]) -> Result<Option<Value<'a>>>,
}

/// Converts a count to a limit. A negative count means no limit.
pub fn limit(count: i64) -> usize {
    usize::try_from(count).unwrap_or(usize::MAX)
}
