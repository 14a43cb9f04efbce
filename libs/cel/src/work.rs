//! The steps that stand for an operation on large operands.
//!
//! Where the API server does not know their types it charges one, and relies on its timeout. These
//! steps stop such an expression long before that, and long after any that it would finish.

use crate::limits::MAX_STEPS;
use crate::operators::Binary;
use crate::value::Value::{self, Bytes, List, Map, Optional, Str};

/// One step of the evaluator takes about as long as visiting this many values.
const VALUES_PER_STEP: usize = 8;
const BYTES_PER_VALUE: usize = 32;
const MOST_VALUES: usize = (MAX_STEPS as usize + 1) * VALUES_PER_STEP;

#[inline]
pub fn of_operator(operator: Binary, left: Value, right: Value) -> u32 {
    let is_comparison = matches!(operator, Binary::Equal | Binary::NotEqual);
    match (left, right) {
        (Str(_), List(items)) if matches!(operator, Binary::In) => steps(items.len()),
        (_, List(_)) if matches!(operator, Binary::In) => steps(size(right)),
        (List(a), List(b)) if is_comparison && a.len() == b.len() => steps(size(left)),
        (Map(a), Map(b)) if is_comparison && a.len() == b.len() => steps(size(left)),
        (Optional(_), Optional(_)) if is_comparison => steps(size(left)),
        _ => 0,
    }
}

pub fn of_call(name: &str, operands: &[Value]) -> u32 {
    let is_small = |value: &Value| match value {
        Str(text) => text.len() < BYTES_PER_VALUE * VALUES_PER_STEP,
        List(_) => false,
        _ => true,
    };
    steps(match (name, operands) {
        _ if operands.iter().all(is_small) => 0,
        ("size", [List(_)])
        | ("dyn" | "type" | "first" | "last" | "startsWith" | "endsWith", _) => 0,
        _ if name.starts_with("optional.") => 0,
        ("distinct", [all @ List(items)]) => size(*all).saturating_mul(items.len()),
        (_, [all, List(items)]) if name.starts_with("sets.") => {
            size(*all).saturating_mul(items.len())
        }
        _ => operands.iter().map(|operand| size(*operand)).sum(),
    })
}

fn steps(values: usize) -> u32 {
    (values.min(MOST_VALUES) / VALUES_PER_STEP) as u32
}

/// Values share their parts, so the count stops at the limit.
fn size(value: Value) -> usize {
    fn count(value: Value, total: &mut usize) {
        *total += 1;
        match value {
            _ if *total > MOST_VALUES => {}
            Str(text) => *total += text.len() / BYTES_PER_VALUE,
            Bytes(bytes) => *total += bytes.len() / BYTES_PER_VALUE,
            List(items) => items.iter().for_each(|item| count(*item, total)),
            Map(entries) => entries.iter().for_each(|(_, item)| count(*item, total)),
            Optional(Some(inner)) => count(*inner, total),
            _ => {}
        }
    }
    let mut total = 0;
    count(value, &mut total);
    total
}
