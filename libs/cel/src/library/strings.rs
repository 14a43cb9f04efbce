//! The functions on strings. Positions count code points.

use super::overload::limit;
use crate::error::{EvalError, Result, fail};
use crate::limits::{MAX_BYTES, TOO_COSTLY};
use crate::operators::quote_key;
use crate::value::Arena;
use crate::value::Value::{self, *};

overloads! { arena;
    Method "contains"(Str(text), Str(part)) => Bool(text.contains(part));
    Method "startsWith"(Str(text), Str(part)) => Bool(text.starts_with(part));
    Method "endsWith"(Str(text), Str(part)) => Bool(text.ends_with(part));
    Method "lowerAscii"(Str(text)) => arena.string(text.to_ascii_lowercase());
    Method "upperAscii"(Str(text)) => arena.string(text.to_ascii_uppercase());
    Function "jsonpatch.escapeKey"(Str(key)) => arena.string(key.replace('~', "~0").replace('/', "~1"));
    Method "trim"(Str(text)) => Str(text.trim());
    Method "charAt"(Str(text), Int(at)) => {
        let rest = &text[offset(text, at)?..];
        Str(&rest[..rest.chars().next().map_or(0, char::len_utf8)])
    };
    Method "indexOf"(Str(text), Str(part)) => position(text, text.find(part));
    Method "indexOf"(Str(_), Str(""), Int(from @ 0..)) => Int(from);
    Method "indexOf"(Str(text), Str(part), Int(from)) => {
        let start = search_offset(text, from)?;
        position(text, text[start..].find(part).map(|found| start + found))
    };
    Method "lastIndexOf"(Str(text), Str(part)) => position(text, text.rfind(part));
    Method "lastIndexOf"(Str(_), Str(""), Int(from @ 0..)) => Int(from);
    Method "lastIndexOf"(Str(text), Str(part), Int(from)) => {
        let start = search_offset(text, from)?;
        let end = text.floor_char_boundary(start + part.len());
        position(text, text[..end].rfind(part).filter(|_| start < text.len()))
    };
    Method "substring"(Str(text), Int(from)) => Str(&text[offset(text, from)?..]);
    Method "substring"(Str(text), Int(from), Int(to)) => match from <= to {
        true => Str(&text[offset(text, from)?..offset(text, to)?]),
        false => fail(format!("invalid substring range. start: {from}, end: {to}"))?,
    };
    Method "replace"(Str(text), Str(old), Str(new)) => arena.string(replace(text, old, new, usize::MAX)?);
    Method "replace"(Str(text), Str(old), Str(new), Int(most)) => arena.string(replace(text, old, new, limit(most))?);
    Method "split"(Str(text), Str(separator)) => split(arena, text, separator, usize::MAX);
    Method "split"(Str(text), Str(separator), Int(most)) => split(arena, text, separator, limit(most));
    Method "join"(List(items @ ([] | [Str(_), ..]))) => arena.string(join(items, "")?);
    Method "join"(List(items @ ([] | [Str(_), ..])), Str(separator)) => arena.string(join(items, separator)?);
    Function "strings.quote"(Str(text)) => arena.string(quote(text));
}

/// Returns the byte offset of a code point. The end of the text counts as one.
fn offset(text: &str, position: i64) -> Result<usize> {
    let mut starts = text.char_indices().map(|(start, _)| start).chain([text.len()]);
    starts
        .nth(limit(position))
        .ok_or_else(|| EvalError::new(format!("index out of range: {position}")))
}

/// A search may start past the end.
fn search_offset(text: &str, position: i64) -> Result<usize> {
    offset(text, position).or_else(|error| if position < 0 { Err(error) } else { Ok(text.len()) })
}

fn position<'a>(text: &str, offset: Option<usize>) -> Value<'a> {
    offset.map_or(Int(-1), |offset| Value::count(text[..offset].chars().count()))
}

fn split<'a>(arena: &'a Arena, text: &'a str, separator: &str, most: usize) -> Value<'a> {
    if !separator.is_empty() {
        return arena.list(text.splitn(most, separator).map(Str));
    }
    let parts = text.char_indices().take(most).enumerate().map(|(count, (start, character))| {
        Str(if count + 1 == most {
            &text[start..]
        } else {
            &text[start..start + character.len_utf8()]
        })
    });
    arena.list(parts)
}

/// A result that grows as the product of its operands is measured before it is built.
fn check_size(copies: usize, text: &str, more: usize) -> Result<()> {
    let bytes = copies.saturating_mul(text.len()).saturating_add(more);
    if bytes > MAX_BYTES { fail(TOO_COSTLY) } else { Ok(()) }
}

fn replace(text: &str, old: &str, new: &str, most: usize) -> Result<String> {
    check_size(text.matches(old).take(most).count(), new, text.len())?;
    Ok(text.replacen(old, new, most))
}

fn join(items: &[Value], separator: &str) -> Result<String> {
    let parts = items.iter().map(|item| {
        item.as_str().or_else(|_| fail(format!("join: invalid input: {}", quote_key(*item))))
    });
    let parts = parts.collect::<Result<Vec<_>>>()?;
    let bytes = parts.iter().map(|part| part.len()).fold(0, usize::saturating_add);
    check_size(parts.len(), separator, bytes)?;
    Ok(parts.join(separator))
}

pub(super) fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match "\x07\x08\x0c\n\r\t\x0b\\\"".find(character) {
            Some(at) => quoted.extend(['\\', char::from(b"abfnrtv\\\""[at])]),
            None => quoted.push(character),
        }
    }
    quoted + "\""
}
