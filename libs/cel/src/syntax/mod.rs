//! Source text to a tree in which every name is resolved.

mod lexer;
mod names;
mod parser;

use crate::library::Call;
use crate::library::pattern::Search;
use crate::{CompileError, Value};

#[derive(Clone, Debug)]
pub struct Node {
    pub op: Op,
    pub operands: Box<[Node]>,
    /// Bounded by the parser, so that walking the tree cannot overflow the stack.
    height: usize,
}

#[derive(Clone, Debug)]
pub enum Op {
    Literal(Literal),
    /// By its position among the declared names.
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
    /// `or`, or `orValue` if it `unwraps`.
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
pub enum Binary {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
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

/// Each operator's spelling and how tightly it binds.
const BINARY: [(&str, u8, Binary); 12] = [
    ("==", 0, Binary::Equal),
    ("!=", 0, Binary::NotEqual),
    ("<", 0, Binary::Less),
    ("<=", 0, Binary::LessOrEqual),
    (">", 0, Binary::Greater),
    (">=", 0, Binary::GreaterOrEqual),
    ("in", 0, Binary::In),
    ("+", 1, Binary::Add),
    ("-", 1, Binary::Subtract),
    ("*", 2, Binary::Multiply),
    ("/", 2, Binary::Divide),
    ("%", 2, Binary::Remainder),
];

impl Binary {
    pub fn symbol(self) -> &'static str {
        BINARY.iter().find(|entry| entry.2 == self).map_or("", |entry| entry.0)
    }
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
    fn leaf(op: Op) -> Self {
        Self { op, operands: Box::default(), height: 0 }
    }

    fn literal(&self) -> Option<Value<'_>> {
        match &self.op {
            Op::Literal(literal) => Some(literal.value()),
            _ => None,
        }
    }
}

/// A byte offset in the source, and what is wrong there.
type Parsed<T> = Result<T, (usize, String)>;

pub fn parse(source: &str, variables: &[&str]) -> Result<Node, CompileError> {
    let tree = lexer::tokens(source).and_then(|tokens| parser::parse(tokens, variables));
    tree.map_err(|(offset, message)| {
        let before = &source[..offset];
        CompileError {
            line: before.matches('\n').count() + 1,
            column: before.chars().rev().take_while(|c| *c != '\n').count() + 1,
            message,
        }
    })
}
