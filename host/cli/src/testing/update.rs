//! `--update`: edits a case's text in place, so that its comments and layout stay.
//!
//! Each edit is a guess that is kept only if the text then reads as exactly the wanted document.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::Value;
use trimtab_disk::atomic_file;

use super::finding::CaseFinding;
use super::format::{Case, pointer_of};

/// A place in the document, as a path for finding its line and as a JSON pointer.
#[derive(Clone)]
struct DocumentPlace {
    path: String,
    pointer: String,
}

/// Writes the findings' replacements, and returns whether there were any. If there were none, the
/// file is left alone.
pub fn update(case: &Case, findings: &[CaseFinding]) -> Result<bool> {
    let file = &case.file;
    let mut edits = Vec::new();
    for CaseFinding { at, replacement, .. } in findings {
        let place = DocumentPlace { path: at.clone(), pointer: pointer_of(at) };
        if let Some(new) = replacement {
            differences(vec![place], file.value(at), new, &mut edits);
        }
    }
    if edits.is_empty() {
        return Ok(false);
    }
    let name = file.path.display();
    let Some(mut text) =
        str::from_utf8(&file.bytes).ok().filter(|t| !t.contains('\0')).map(str::to_owned)
    else {
        bail!("{name}: --update needs the file in UTF-8");
    };
    let mut document = file.document.clone();
    for (places, new) in edits {
        let place = places.last().expect("an edit has a place");
        let slot = document.pointer_mut(&place.pointer).expect("it was found in the document");
        let old = std::mem::replace(slot, new);
        let reads_right = |text: &String| matches!(trimtab_yaml::documents(text).next(), Some(Ok(read)) if read.value == document);
        let blocks = places.iter().rev().filter_map(|place| with_block(&text, place, &document));
        let as_json = serde_json::from_str::<Value>(&text).map(|_| format!("{document:#}\n"));
        let mut guesses =
            with_scalar(&text, place, &old, &document).into_iter().chain(blocks).chain(as_json);
        let edited = guesses.find(reads_right);
        drop(guesses);
        let why =
            "--update cannot change this without rewriting what is around it; edit it by hand";
        text = edited.ok_or_else(|| file.error(&place.path, why))?;
    }
    replace_file(&file.path, &text).with_context(|| format!("cannot write {name}"))?;
    Ok(true)
}

/// Collects the smallest parts that differ, each with the places that lead to it.
fn differences(
    places: Vec<DocumentPlace>,
    old: &Value,
    new: &Value,
    edits: &mut Vec<(Vec<DocumentPlace>, Value)>,
) {
    let DocumentPlace { path, pointer } = &places[places.len() - 1];
    let below = |path, segment: String| {
        [&places[..], &[DocumentPlace { path, pointer: format!("{pointer}/{segment}") }]].concat()
    };
    match (old, new) {
        _ if old == new => {}
        (Value::Object(a), Value::Object(b)) if a.keys().eq(b.keys()) => {
            for key in a.keys() {
                let places = below(format!("{path}.{key}"), trimtab_contract::patch::escape(key));
                differences(places, &a[key], &b[key], edits);
            }
        }
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            for (index, (old, new)) in a.iter().zip(b).enumerate() {
                differences(below(format!("{path}[{index}]"), index.to_string()), old, new, edits);
            }
        }
        _ => edits.push((places, new.clone())),
    }
}

/// Returns the text before the line of a place, that line, and the text after it.
fn around<'a>(text: &'a str, place: &DocumentPlace) -> Option<[&'a str; 3]> {
    let number = trimtab_yaml::line_of(text, &place.path)?;
    let start: usize = text.split_inclusive('\n').take(number - 1).map(str::len).sum();
    let line = text[start..].split_inclusive('\n').next()?;
    Some([&text[..start], line, &text[start + line.len()..]])
}

/// Returns each way to swap one spelling of the old value on its line for one of the new.
fn with_scalar(text: &str, place: &DocumentPlace, old: &Value, document: &Value) -> Vec<String> {
    let (Some([before, line, after]), Some(new)) =
        (around(text, place), document.pointer(&place.pointer))
    else {
        return Vec::new();
    };
    if old.is_object() && new.is_object() {
        return Vec::new();
    }
    let plain = old.as_str().map(|text| [format!("'{text}'"), text.to_owned()]);
    let yaml = trimtab_yaml::to_string(new).trim_end().to_owned();
    let spellings: Vec<_> =
        [yaml, new.to_string()].into_iter().filter(|s| !s.contains('\n')).collect();
    let mut guesses = Vec::new();
    for spelling in [old.to_string()].into_iter().chain(plain.into_iter().flatten()) {
        for (at, _) in line.match_indices(&spelling) {
            let left = &line[..at];
            let right = &line[at + spelling.len()..];
            guesses.extend(spellings.iter().map(|new| [before, left, new, right, after].concat()));
        }
    }
    guesses
}

/// Writes the value at a place anew, taking it to reach as far as the lines are indented. Comments
/// within it move above it.
fn with_block(text: &str, place: &DocumentPlace, document: &Value) -> Option<String> {
    let [before, line, after] = around(text, place)?;
    let column = line.len() - line.trim_start_matches([' ', '-']).len();
    let value = document.pointer(&place.pointer)?;
    let is_item = place.path.ends_with(']');
    let key = trimtab_contract::patch::segments(&place.pointer).last()?;
    let block = if is_item { value.clone() } else { serde_json::json!({ key: value }) };

    let is_filler = |line: &str| line.trim().is_empty() || line.trim_start().starts_with('#');
    let is_within = |line: &&str| {
        let indent = line.len() - line.trim_start_matches(' ').len();
        let continues = indent == column && (is_item || line[indent..].starts_with("- "));
        is_filler(line) || indent > column || continues
    };
    let mut old: Vec<_> = after.split_inclusive('\n').take_while(is_within).collect();
    while old.last().is_some_and(|line| is_filler(line)) {
        old.pop();
    }
    let end = if line.ends_with("\r\n") { "\r\n" } else { "\n" };
    let indent = " ".repeat(column);
    let mut edited = before.to_owned();
    for line in [line].iter().chain(&old) {
        let comment = line.find(" #").or(line.starts_with('#').then_some(0));
        comment.inspect(|at| edited.extend([&indent, line[*at..].trim(), end]));
    }
    for (index, new) in trimtab_yaml::to_string(&block).lines().enumerate() {
        edited.extend([if index == 0 { &line[..column] } else { &indent }, new, end]);
    }
    Some(edited + &after[old.concat().len()..])
}

fn replace_file(path: &Path, text: &str) -> Result<()> {
    let path = path.canonicalize()?;
    let permissions = path.metadata()?.permissions();
    anyhow::ensure!(!permissions.readonly(), "it is read-only");
    atomic_file::replace(&path, &[text.as_bytes()], permissions.mode())?;
    Ok(std::fs::set_permissions(path, permissions)?)
}
