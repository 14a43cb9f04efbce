//! The types that the checker knows.

use std::fmt;

use crate::value::Arena;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type<'a> {
    /// Any value. Its type is checked only on evaluation.
    Dyn,
    Null,
    Bool,
    Int,
    Uint,
    Double,
    Str,
    Bytes,
    List(&'a Type<'a>),
    Map(&'a Type<'a>, &'a Type<'a>),
    Optional(&'a Type<'a>),
    /// The type of a type, such as that of the expression `int`.
    Meta(&'a Type<'a>),
    /// A named type and its fields.
    Object(&'a str, &'a [(&'a str, Type<'a>)]),
    /// A type that is yet to be inferred. No checked expression has one.
    Parameter(usize),
}

use Type::*;

pub const DURATION: Type = Object("google.protobuf.Duration", &[]);
pub const TIMESTAMP: Type = Object("google.protobuf.Timestamp", &[]);
pub const IP: Type = Object("net.IP", &[]);
pub const CIDR: Type = Object("net.CIDR", &[]);
pub const RESOURCE_CHECK: Type = Object("kubernetes.authorization.ResourceCheck", &[]);
pub const AUTHORIZER: Type =
    Object("kubernetes.authorization.Authorizer", &[("requestResource", RESOURCE_CHECK)]);

pub const PATCH_FIELDS: &[(&str, Type)] =
    &[("op", Str), ("path", Str), ("from", Str), ("value", Dyn)];

impl<'a> Type<'a> {
    pub const OBJECT: Self = Object(crate::patch::OBJECT, &[]);
    pub const JSON_PATCHES: Self = List(&Object(crate::patch::JSON_PATCH, PATCH_FIELDS));
    pub const TIMESTAMP: Self = TIMESTAMP;
    pub const AUTHORIZER: Self = AUTHORIZER;

    /// Returns the type that a policy's variable has, if its expression has this one.
    pub fn of_variable(self, arena: &'a Arena) -> Self {
        match self {
            DURATION | TIMESTAMP => self,
            Optional(_) | Meta(_) | Object(..) => Dyn,
            _ => self.map_parts(arena, |part| part.of_variable(arena)),
        }
    }

    /// Returns the type that a name in an expression stands for.
    pub(super) fn named(name: &str) -> Self {
        match name {
            "list" => List(&Dyn),
            "map" => Map(&Dyn, &Dyn),
            "null_type" => Null,
            "optional_type" => Optional(&Dyn),
            "type" => Meta(&Dyn),
            _ => [Bool, Int, Uint, Double, Str, Bytes, DURATION, TIMESTAMP, IP, CIDR]
                .into_iter()
                .find(|known| known.to_string() == name)
                .unwrap_or(Dyn),
        }
    }

    pub(super) fn parts(self) -> impl Iterator<Item = Self> {
        let parts = match self {
            List(part) | Optional(part) | Meta(part) => [Some(*part), None],
            Map(key, value) => [Some(*key), Some(*value)],
            _ => [None, None],
        };
        parts.into_iter().flatten()
    }

    pub(super) fn map_parts(self, arena: &'a Arena, mut change: impl FnMut(Self) -> Self) -> Self {
        let mut changed = |part: &Self| arena.keep(change(*part));
        match self {
            List(item) => List(changed(item)),
            Optional(value) => Optional(changed(value)),
            Meta(meant) => Meta(changed(meant)),
            Map(key, value) => Map(changed(key), changed(value)),
            _ => self,
        }
    }

    /// Replaces the parameters of a signature.
    pub(super) fn instantiated(self, parameters: [Self; 2], arena: &'a Arena) -> Self {
        match self {
            Parameter(number) => parameters[number],
            _ => self.map_parts(arena, |part| part.instantiated(parameters, arena)),
        }
    }

    pub(super) fn is_open(self) -> bool {
        matches!(self, Dyn | Parameter(_))
    }

    /// Returns whether the two differ at most in their parts.
    pub(super) fn is_like(self, other: Self) -> bool {
        match (self, other) {
            (Object(name, _), Object(other, _)) => name == other,
            _ => std::mem::discriminant(&self) == std::mem::discriminant(&other),
        }
    }

    /// Of two types that fit each other, returns the one that says less.
    pub(super) fn most_general(self, other: Self) -> Self {
        if self.is_as_general_as(other) { self } else { other }
    }

    fn is_as_general_as(self, other: Self) -> bool {
        match (self, other) {
            (Dyn | Parameter(_), _) | (Meta(_), Meta(_)) => true,
            _ => {
                self.is_like(other)
                    && self.parts().zip(other.parts()).all(|(a, b)| a.is_as_general_as(b))
            }
        }
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            List(item) => return write!(f, "list({item})"),
            Map(key, value) => return write!(f, "map({key}, {value})"),
            Optional(value) => return write!(f, "optional_type({value})"),
            Meta(meant) => return write!(f, "type({meant})"),
            Object(name, _) => name,
            Dyn | Parameter(_) => "dyn",
            Null => "null",
            Bool => "bool",
            Int => "int",
            Uint => "uint",
            Double => "double",
            Str => "string",
            Bytes => "bytes",
        })
    }
}
