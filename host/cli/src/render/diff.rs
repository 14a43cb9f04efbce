//! The change to an object as a unified diff of its YAML, with Secret values masked.

use std::io::{self, Write};
use std::time::Duration;

use anstyle::Style;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};
use trimtab_contract::{Object, ObjectKey};
use trimtab_core::secrets::{Masked, Secrets};

use super::{BOLD, DIM, GREEN, RED, styled};

/// After this long on one object, a coarser diff will do.
const DIFF_TIMEOUT: Duration = Duration::from_secs(5);

/// Masks both sides of a change, and writes their diff. `secrets` are masked wherever they appear,
/// and any Secret in the objects is masked whether it is known or not.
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
    let [before, after] = [before, after].map(|side| side.map_or(Value::Null, Value::from));
    let [before, after] = secrets.mask_change(before, after).map(|side| as_yaml(&side));
    write_lines(out, &before, &after)
}

/// Returns what [`write_diff`] writes, with no colours, unless the two sides are the same.
pub fn unified(
    key: &ObjectKey,
    before: Option<Object>,
    after: Option<Object>,
    secrets: &Secrets,
) -> Option<Masked<String>> {
    let mut out = anstream::StripStream::new(Vec::new());
    write_diff(&mut out, key, before, after, secrets).expect("memory can be written to");
    let text = String::from_utf8(out.into_inner()).expect("only text was written");
    // Its values are masked already.
    (!text.is_empty()).then(|| Masked::host_words(text))
}

/// Returns the object as YAML. An object that is absent has no lines.
pub fn as_yaml(object: &Masked<Value>) -> Masked<String> {
    object.map(|it| if it.is_null() { String::new() } else { trimtab_yaml::to_string(it) })
}

/// Writes the hunks of a line diff.
pub fn write_lines(
    out: &mut dyn Write,
    before: &Masked<String>,
    after: &Masked<String>,
) -> io::Result<()> {
    let diff =
        TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(before.as_str(), after.as_str());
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
