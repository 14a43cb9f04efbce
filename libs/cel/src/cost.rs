//! What the API server charges for evaluation.
//!
//! Where its charge depends on the types that it inferred, this takes the least, so that an
//! expression is not stopped here and finished there.

use crate::operators::Binary;
use crate::syntax::{Fold, Node, Op};
use crate::value::Value;

const LIST: u8 = 10;
const MAP: u8 = 30;
const OBJECT: u8 = 40;

pub fn of_node(op: &Op, operands: &[Node]) -> u8 {
    match (op, operands) {
        (Op::Has(_) | Op::Logic { .. } | Op::Conditional | Op::Unwrap | Op::OrElse { .. }, _) => 0,
        (Op::Binary(Binary::In), [_, among]) if among.is_constant => 0,
        // An optional field costs nothing if it is absent, and a comparison goes by the shorter text.
        (Op::Select { optional: true, .. }, _) => 0,
        (Op::Binary(_), [_, right]) if matches!(right.literal(), Some(Value::Str(""))) => 0,
        (Op::List, _) => LIST,
        (Op::Map, _) => MAP,
        (Op::Object(_), _) => OBJECT,
        _ => 1,
    }
}

/// A branch of a conditional is not charged for the variable that its path starts at.
pub fn of_branch(branch: &Node) -> u8 {
    match branch.op {
        Op::Variable(_) | Op::Local(_) | Op::Select { .. } | Op::Index { .. } => 0,
        _ => branch.cost,
    }
}

/// Returns the cost of adding one item to a macro's result.
pub fn of_result(fold: Fold) -> u32 {
    match fold {
        Fold::List | Fold::Filter => u32::from(LIST) + 2,
        _ => 0,
    }
}

/// Returns the cost of the steps that a macro expands to, for one item.
pub fn of_iteration(fold: Fold) -> u32 {
    match fold {
        Fold::All => 3,
        Fold::Exists => 4,
        _ => 0,
    }
}

/// A regular expression costs the product of its length and the text's.
pub fn of_search(operands: &[Value]) -> u32 {
    let [Value::Str(text), Value::Str(pattern), ..] = operands else { return 0 };
    let (text, pattern) = (text.chars().count() + 1, pattern.chars().count());
    let cost = text.div_ceil(10).saturating_mul(pattern.div_ceil(4));
    // The call itself has been charged one.
    u32::try_from(cost).unwrap_or(u32::MAX).saturating_sub(1)
}
