//! A schema as data.

use std::collections::BTreeMap;

use serde_json::Value;

/// The type of a value, and how it divides into fields that managers can own.
#[derive(Clone, Debug)]
pub struct Schema {
    pub(crate) shape: Shape,
    pub(crate) default: Option<Value>,
    pub(crate) nullable: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    /// Any value. Its maps merge by key, and its lists are atomic.
    Deduced,
    Scalar(ScalarType),
    List {
        items: Box<Schema>,
        list_type: ListType,
    },
    /// A struct has `fields`, and a map has `values`. A key that neither covers is deduced.
    Map {
        fields: BTreeMap<String, Schema>,
        values: Option<Box<Schema>>,
        atomic: bool,
    },
    /// The name of a built-in definition, which is not itself a reference.
    Reference(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScalarType {
    Boolean,
    Integer,
    Number,
    String,
    /// A port, a percentage or a quantity.
    NumberOrString,
}

#[derive(Clone, Debug)]
pub(crate) enum ListType {
    Atomic,
    Set,
    /// Items are told apart by these fields.
    Map(Vec<String>),
}

pub(crate) static DEDUCED: Schema = Schema::of(Shape::Deduced);

impl Schema {
    pub(crate) const fn of(shape: Shape) -> Self {
        Self { nullable: matches!(shape, Shape::Deduced), shape, default: None }
    }
}
