//! Lists, and lists as sets.

use std::cmp::Ordering;

use super::overload::limit;
use crate::error::{Result, fail};
use crate::limits::TOO_COSTLY;
use crate::operators::{Binary, binary, order};
use crate::value::Value::{self, *};
use crate::value::{Arena, Entry};

/// A longer range is beyond the API server's cost limit.
const MAX_RANGE: i64 = 1_000_000;

overloads! { arena;
    Method "indexOf"(List(items), wanted) => found(items.iter().position(|item| wanted.equals(*item)));
    Method "lastIndexOf"(List(items), wanted) => found(items.iter().rposition(|item| wanted.equals(*item)));
    Method "min"(List(items)) => extreme(items, "min", Ordering::Less)?;
    Method "max"(List(items)) => extreme(items, "max", Ordering::Greater)?;
    Method "sum"(List([])) => Int(0);
    Method "sum"(List([first @ (Int(_) | Uint(_) | Double(_) | Duration(_)), rest @ ..])) => {
        rest.iter().try_fold(*first, |sum, item| binary(arena, Binary::Add, sum, *item))?
    };
    Method "isSorted"(List(items)) => Bool(items.is_sorted_by(|a, b| a.order(*b) != Some(Ordering::Greater)));

    Function "sets.contains"(List(all), List(some)) => Bool(contains(all, some));
    Function "sets.equivalent"(List(a), List(b)) => Bool(contains(a, b) && contains(b, a));
    Function "sets.intersects"(List(a), List(b)) => Bool(a.iter().any(|item| item.is_in(b)));

    Method "sort"(List(items)) => sorted_by_key(arena, items.iter().map(|item| (*item, *item)).collect())?;
    Method "reverse"(List(items)) => arena.list(items.iter().rev().copied());
    Method "distinct"(List(items)) => {
        let firsts = items.iter().enumerate().filter(|(at, item)| !item.is_in(&items[..*at]));
        arena.list(firsts.map(|(_, item)| *item))
    };
    Method "slice"(List(items), Int(from), Int(to)) => match items.get(limit(from)..limit(to)) {
        Some(part) => List(part),
        None => fail(format!("cannot slice({from}, {to}), list is length {}", items.len()))?,
    };
    Method "flatten"(List(items)) => arena.list(flatten(items, 1));
    Method "flatten"(List(items), Int(depth @ 0..)) => arena.list(flatten(items, depth));
    Function "lists.range"(Int(length)) => match length <= MAX_RANGE {
        true => arena.list((0..length).map(Int)),
        false => fail(TOO_COSTLY)?,
    };
}

fn found<'a>(position: Option<usize>) -> Value<'a> {
    position.map_or(Int(-1), Value::count)
}

fn contains(all: &[Value], some: &[Value]) -> bool {
    some.iter().all(|item| item.is_in(all))
}

fn extreme<'a>(items: &[Value<'a>], name: &str, better: Ordering) -> Result<Value<'a>> {
    let Some(first) = items.first() else { return fail(format!("{name} called on empty list")) };
    order(*first, *first)?;
    // The API server passes over items that have no order with the best so far.
    Ok(items
        .iter()
        .fold(*first, |best, item| if item.order(best) == Some(better) { *item } else { best }))
}

fn flatten<'a>(items: &[Value<'a>], depth: i64) -> Vec<Value<'a>> {
    let parts = items.iter().flat_map(|item| match item {
        List(inner) if depth > 0 => flatten(inner, depth - 1),
        _ => vec![*item],
    });
    parts.collect()
}

pub fn sorted_by_key<'a>(arena: &'a Arena, mut entries: Vec<Entry<'a>>) -> Result<Value<'a>> {
    for (key, _) in &entries {
        if key.type_name() != entries[0].0.type_name() {
            return fail("list elements must have the same type");
        }
        order(*key, *key)?;
    }
    entries.sort_by(|a, b| a.0.order(b.0).unwrap_or(Ordering::Equal));
    Ok(arena.list(entries.into_iter().map(|(_, item)| item)))
}
