//! Semantic versions.

use crate::error::Result;
use crate::types::version::{order, parse};
use crate::value::Arena;
use crate::value::Value::{self, *};

overloads! { arena;
    Function "semver"(Str(text)) => version(arena, text, false)?;
    Function "semver"(Str(text), Bool(lenient)) => version(arena, text, lenient)?;
    Function "isSemver"(Str(text)) => Bool(parse(text).is_ok());
    Function "isSemver"(Str(text), Bool(lenient)) => Bool(version(arena, text, lenient).is_ok());
    Method "major"(Semver(text)) => Int(parse(text)?.major as i64);
    Method "minor"(Semver(text)) => Int(parse(text)?.minor as i64);
    Method "patch"(Semver(text)) => Int(parse(text)?.patch as i64);
    Method "compareTo"(Semver(a), Semver(b)) => Int(order(a, b)? as i64);
    Method "isLessThan"(Semver(a), Semver(b)) => Bool(order(a, b)?.is_lt());
    Method "isGreaterThan"(Semver(a), Semver(b)) => Bool(order(a, b)?.is_gt());
}

fn version<'a>(arena: &'a Arena, text: &'a str, lenient: bool) -> Result<Value<'a>> {
    let text = if lenient { arena.str(&normalise(text)) } else { text };
    parse(text).map(|_| Semver(text))
}

/// Drops a `v` and leading zeros, and fills in a missing minor or patch number.
fn normalise(text: &str) -> String {
    let parts = text.strip_prefix('v').unwrap_or(text).splitn(3, '.').map(|part| {
        let zeros = part.bytes().take_while(|byte| *byte == b'0').count();
        let digit_follows = part[zeros..].starts_with(|c: char| c.is_ascii_digit());
        &part[if digit_follows { zeros } else { zeros.saturating_sub(1) }..]
    });
    parts.chain(["0", "0"]).take(3).collect::<Vec<_>>().join(".")
}
