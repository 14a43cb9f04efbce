//! The change to an object as a unified diff of its YAML, with Secret values masked.

use std::io::{self, Write};
use std::time::Duration;

use anstyle::Style;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};
use trimtab_contract::{Object, ObjectKey};

use super::{BOLD, DIM, GREEN, RED, styled};
use crate::secrets::{self, MASK, Secrets, mask_embedded_secrets};

/// After this long on one object, a coarser diff will do.
const PATIENCE: Duration = Duration::from_secs(5);

/// `secrets` are values to mask wherever they appear. Secrets in the objects are masked anyway.
pub fn write_diff(
    out: &mut dyn Write,
    key: &ObjectKey,
    before: Option<Object>,
    after: Option<Object>,
    secrets: &Secrets,
) -> io::Result<()> {
    if before == after {
        return Ok(());
    }
    for (sign, side) in [("---", &before), ("+++", &after)] {
        let name = if side.is_some() { key.to_string() } else { "(none)".to_owned() };
        writeln!(out, "{}", styled(BOLD, format!("{sign} {name}")))?;
    }
    let [mut before, mut after] = [before, after].map(|side| side.map_or(Value::Null, Value::from));
    let [old_values, new_values] = [&mut before, &mut after].map(|side| {
        let mut values = Vec::new();
        secrets::for_each_value(side, &mut |value| values.push(value.clone()));
        values
    });
    let [before, after] = [(before, new_values, "before"), (after, old_values, "after")].map(
        |(mut side, others, when)| {
            // That a value changed is shown, though never what it is.
            secrets::for_each_value(&mut side, &mut |value| {
                let differs = !others.is_empty() && !others.contains(value);
                *value = if differs { format!("{MASK} ({when})").into() } else { MASK.into() };
            });
            mask_embedded_secrets(&mut side);
            secrets.mask_strings(&mut side);
            if side.is_null() { String::new() } else { trimtab_yaml::to_string(&side) }
        },
    );
    write_lines(out, &before, &after)
}

/// The hunks of a line diff.
pub fn write_lines(out: &mut dyn Write, before: &str, after: &str) -> io::Result<()> {
    let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(before, after);
    for hunk in diff.unified_diff().iter_hunks() {
        writeln!(out, "{}", styled(DIM, hunk.header()))?;
        for change in hunk.iter_changes() {
            let style = match change.tag() {
                ChangeTag::Delete => RED,
                ChangeTag::Insert => GREEN,
                ChangeTag::Equal => Style::new(),
            };
            let line = format!("{}{}", change.tag(), change.value().trim_end_matches('\n'));
            writeln!(out, "{}", styled(style, line))?;
        }
    }
    Ok(())
}
