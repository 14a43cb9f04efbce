//! The tree of a compiled expression.

use crate::library::Call;
use crate::library::pattern::Search;
use crate::operators::Binary;
use crate::value::Value;

#[derive(Clone, Debug)]
pub struct Node {
    pub op: Op,
    pub operands: Box<[Node]>,
    /// The parser bounds the height, so that walking the tree cannot overflow the stack.
    pub(super) height: usize,
}

#[derive(Clone, Debug)]
pub enum Op {
    Literal(Literal),
    /// A variable, identified by its position among the declared names.
    Variable(usize),
    /// A macro's variable. The innermost is 0.
    Local(usize),
    Select {
        field: Box<str>,
        optional: bool,
    },
    Has(Box<str>),
    Index {
        optional: bool,
    },
    Not,
    Negate,
    Binary(Binary),
    /// `&&` and `||` over any number of operands. One that equals `decisive` settles it.
    Logic {
        decisive: bool,
    },
    Conditional,
    List,
    /// Keys and values alternate.
    Map,
    /// A `?` item of a list or map, which is left out when it is empty.
    Unwrap,
    /// The method `or`, or `orValue` if it `unwraps`.
    OrElse {
        unwraps: bool,
    },
    Call(Call),
    /// The pattern is compiled here if it is a literal.
    Search(Search, Option<Box<regex::Regex>>),
    /// The operands are the range, perhaps a filter, and the body. `pairs` binds two variables.
    Fold {
        fold: Fold,
        pairs: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    Str(Box<str>),
    Bytes(Box<[u8]>),
    Type(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    All,
    Exists,
    ExistsOne,
    Filter,
    List,
    Map,
    MapEntries,
    SortBy,
    OptMap,
    OptFlatMap,
}

impl Literal {
    pub fn value(&self) -> Value<'_> {
        match self {
            Self::Null => Value::Null,
            Self::Bool(value) => Value::Bool(*value),
            Self::Int(number) => Value::Int(*number),
            Self::Uint(number) => Value::Uint(*number),
            Self::Double(number) => Value::Double(*number),
            Self::Str(text) => Value::Str(text),
            Self::Bytes(bytes) => Value::Bytes(bytes),
            Self::Type(name) => Value::Type(name),
        }
    }
}

impl Node {
    pub(super) fn leaf(op: Op) -> Self {
        Self { op, operands: Box::default(), height: 0 }
    }

    pub(super) fn literal(&self) -> Option<Value<'_>> {
        match &self.op {
            Op::Literal(literal) => Some(literal.value()),
            _ => None,
        }
    }
}
