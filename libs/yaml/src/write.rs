//! Writes YAML in kubectl's layout.

use serde_json::Value;

use crate::scalar::Scalar;
use crate::split::is_json_comment;

/// YAML allows 1024 characters before a colon; a longer key needs a `?`.
const MAX_SIMPLE_KEY: usize = 1000;

/// Returns one document that kubectl reads back as `value`. It has no `---`, and ends in a line
/// break.
pub fn to_string(value: &Value) -> String {
    let mut out = String::new();
    write_value(&mut out, value, 0);
    out
}

/// Continues the current line. Further lines are indented by `indent`.
fn write_value(out: &mut String, value: &Value, indent: usize) {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            for (key, value) in fields {
                write_field(out, key, value, indent);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for item in items {
                write(out, indent, "- ");
                write_value(out, item, indent + 2);
            }
        }
        Value::String(text) if indent > 0 && fits_block(text) => write_block(out, text, indent),
        Value::String(text) => out.extend([&inline(text), "\n"]),
        other => out.extend([&other.to_string(), "\n"]),
    }
}

fn write_field(out: &mut String, key: &str, value: &Value, indent: usize) {
    let key = inline(key);
    if key.len() > MAX_SIMPLE_KEY {
        write(out, indent, &format!("? {key}\n"));
    } else {
        write(out, indent, &key);
    }
    let (colon, inner) = match value {
        Value::Object(fields) if !fields.is_empty() => (":\n", indent + 2),
        Value::Array(items) if !items.is_empty() => (":\n", indent),
        _ => (": ", indent + 2),
    };
    write(out, indent, colon);
    write_value(out, value, inner);
}

fn write_block(out: &mut String, text: &str, indent: usize) {
    out.push_str(if text.ends_with('\n') { "|\n" } else { "|-\n" });
    for line in text.lines() {
        write(out, if line.is_empty() { 0 } else { indent }, line);
        out.push('\n');
    }
}

/// Indents `text` if it starts a line.
fn write(out: &mut String, indent: usize, text: &str) {
    if out.ends_with('\n') {
        out.extend(std::iter::repeat_n(' ', indent));
    }
    out.push_str(text);
}

fn fits_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\t', '\n'])
        && !text.ends_with("\n\n")
        && text.split('\n').all(|line| !line.ends_with([' ', '\t']))
        && text.chars().all(|character| matches!(character, '\n' | '\t') || is_visible(character))
}

fn inline(text: &str) -> String {
    if fits_plain(text) {
        return text.to_owned();
    }
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            '\n' => quoted.push_str("\\n"),
            '\r' => quoted.push_str("\\r"),
            '\t' => quoted.push_str("\\t"),
            _ if is_visible(character) => quoted.push(character),
            _ => quoted.push_str(&format!("\\u{:04X}", u32::from(character))),
        }
    }
    quoted + "\""
}

fn fits_plain(text: &str) -> bool {
    let starts_safely = match text.as_bytes() {
        [b'-', b'-', next, ..] | [b'-' | b'.', next, ..] if next.is_ascii_alphabetic() => true,
        _ => text.starts_with(|first: char| first.is_alphanumeric() || "/_$(".contains(first)),
    };
    // kubectl reads these as strings, but other YAML 1.1 readers see dates and base-60 numbers.
    let is_time = text.starts_with(|first: char| first.is_ascii_digit())
        && text.contains(['-', ':'])
        && text.chars().all(|character| "0123456789-+:._ TtZ".contains(character));
    starts_safely
        && !is_time
        && !is_json_comment(text)
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !text.contains(" #")
        && text.chars().all(is_visible)
        && matches!(Scalar::plain(text.into()), Scalar::Text(_))
}

/// Rejects what YAML forbids or takes for a line break, and what steers a terminal or reorders
/// text.
fn is_visible(character: char) -> bool {
    !character.is_control()
        && !matches!(
            character,
            '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}'
        )
}
