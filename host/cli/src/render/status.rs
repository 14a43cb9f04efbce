//! The output of `trimtab status`, as trees or JSON.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;

use serde_json::{Value, json};
use trimtab_core::text::counted;

use super::tree::write_report;
use super::{DIM, YELLOW, styled};
use crate::status::{Node, Overview, SubjectStatus};

pub fn write_overview(out: &mut dyn Write, overview: &Overview) -> io::Result<()> {
    let Overview { subjects, unread } = overview;
    for (position, subject) in subjects.iter().enumerate() {
        if position > 0 {
            writeln!(out)?;
        }
        write_subject(out, subject)?;
    }
    if subjects.len() > 1 {
        writeln!(out, "\n{}", styled(DIM, totals(subjects)))?;
    }
    write_notes(out, unread)
}

/// Writes only what differs from the last overview, as suits a log.
pub fn write_changes(out: &mut dyn Write, old: &Overview, new: &Overview) -> io::Result<()> {
    let identity = |it: &SubjectStatus| (it.object.key(), it.plugin.clone());
    let mut before: BTreeMap<_, _> = old.subjects.iter().map(|it| (identity(it), it)).collect();
    for subject in &new.subjects {
        let old = before.remove(&identity(subject));
        if old.is_none_or(|old| (&old.tree, &old.notes) != (&subject.tree, &subject.notes)) {
            write_subject(out, subject)?;
            writeln!(out)?;
        }
    }
    for (key, _) in before.keys() {
        writeln!(out, "{}\n", styled(DIM, format!("{key} is no longer shown")))?;
    }
    write_notes(out, new.unread.iter().filter(|why| !old.unread.contains(why)))
}

pub fn overview_json(Overview { subjects, unread }: &Overview) -> Value {
    let subjects: Vec<&SubjectStatus> = subjects.iter().map(|it| &**it).collect();
    let sources = subjects.iter().filter_map(|it| {
        Some(format!("a source of {}: {}", it.object, it.unread_source.as_ref()?))
    });
    let unread: Vec<_> = unread.iter().cloned().chain(sources).collect();
    json!({"complete": unread.is_empty(), "unread": unread, "subjects": subjects})
}

fn write_subject(out: &mut dyn Write, subject: &SubjectStatus) -> io::Result<()> {
    write_report(out, &subject.tree.map(Node::to_report))?;
    write_notes(out, &subject.notes)
}

fn write_notes(
    out: &mut dyn Write,
    notes: impl IntoIterator<Item: std::fmt::Display>,
) -> io::Result<()> {
    let mut notes = notes.into_iter();
    notes.try_for_each(|note| writeln!(out, "{} {}", styled(YELLOW, "note:"), styled(DIM, note)))
}

fn totals(subjects: &[Arc<SubjectStatus>]) -> String {
    let mut counts = BTreeMap::new();
    subjects.iter().for_each(|subject| *counts.entry(subject.health).or_insert(0) += 1);
    let counts = counts.iter().rev().map(|(health, count)| format!("{count} {health}"));
    format!("{}: {}", counted(subjects.len(), "subject"), Vec::from_iter(counts).join(", "))
}
