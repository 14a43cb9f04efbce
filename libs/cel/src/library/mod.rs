//! The functions of the Kubernetes CEL environment, as constant tables of overloads.

use crate::operators::mismatch;
use crate::{Arena, Result, Value, fail};

/// Defines `OVERLOADS`. Each line has a style, a name, patterns for the operands (a method's
/// receiver is the first) and the value, which may use `?` and the arena.
macro_rules! overloads {
    ($arena:ident; $($style:ident $name:tt ($($operand:pat),*) => $value:expr;)*) => {
        pub(super) const OVERLOADS: &[super::Overload] = &[$(super::Overload {
            name: $name,
            style: super::Style::$style,
            arity: <[&str]>::len(&[$(stringify!($operand)),*]),
            apply: |#[allow(unused_variables, reason = "few overloads allocate")] $arena, operands| match *operands {
                [$($operand),*] => Ok(Some($value)),
                _ => Ok(None),
            },
        }),*];
    };
}

pub mod convert;
mod format;
pub mod lists;
mod named_formats;
pub mod network;
mod optionals;
pub mod pattern;
mod quantity;
mod strings;
pub mod time;
pub mod url;
pub mod version;

static LIBRARIES: [&[Overload]; 11] = [
    convert::OVERLOADS,
    strings::OVERLOADS,
    lists::OVERLOADS,
    optionals::OVERLOADS,
    quantity::OVERLOADS,
    format::OVERLOADS,
    named_formats::OVERLOADS,
    network::OVERLOADS,
    time::OVERLOADS,
    url::OVERLOADS,
    version::OVERLOADS,
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Function,
    Method,
}

#[derive(Debug)]
struct Overload {
    name: &'static str,
    style: Style,
    arity: usize,
    /// Gives `None` for operands of other types.
    apply: for<'a> fn(&'a Arena, &[Value<'a>]) -> Result<Option<Value<'a>>>,
}

fn overloads() -> impl Iterator<Item = &'static Overload> {
    LIBRARIES.iter().copied().flatten()
}

pub fn names() -> impl Iterator<Item = &'static str> {
    overloads().map(|overload| overload.name)
}

#[cfg(test)]
pub fn signatures() -> impl Iterator<Item = (&'static str, Style, usize)> {
    overloads().map(|overload| (overload.name, overload.style, overload.arity))
}

pub fn has(name: &str) -> bool {
    names().any(|known| known == name)
}

/// The overloads that a call may mean: at least one.
#[derive(Clone, Debug)]
pub struct Call(Box<[&'static Overload]>);

impl Call {
    pub fn resolve(name: &str, style: Style, arity: usize) -> Option<Self> {
        let fits = |it: &&Overload| it.arity == arity && it.style == style && it.name == name;
        Some(Self(overloads().filter(fits).collect())).filter(|call| !call.0.is_empty())
    }

    pub fn name(&self) -> &'static str {
        self.0[0].name
    }

    pub fn apply<'a>(&self, arena: &'a Arena, operands: &[Value<'a>]) -> Result<Value<'a>> {
        for overload in &self.0 {
            if let Some(value) = (overload.apply)(arena, operands)? {
                return Ok(value);
            }
        }
        match self.name() {
            "contains" | "endsWith" | "startsWith" => mismatch(),
            "size" => fail("no such overload: size"),
            name => no_overload(name, operands),
        }
    }
}

fn no_overload<T>(name: &str, operands: &[Value]) -> Result<T> {
    let types: Vec<_> = operands.iter().map(|operand| operand.type_name()).collect();
    fail(format!("no such overload: {name}({})", types.join(", ")))
}

/// A negative limit is none.
fn limit(count: i64) -> usize {
    usize::try_from(count).unwrap_or(usize::MAX)
}
