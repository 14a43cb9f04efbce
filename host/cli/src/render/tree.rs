//! A run as what happened, in order, and then how each subject stands.

use std::collections::BTreeSet;
use std::io::{self, Write};

use anstyle::Style;
use serde_json::value::RawValue;
use trimtab_contract::outcome::Report;
use trimtab_contract::{Time, format_duration, patch};
use trimtab_core::engine::PendingPass;
use trimtab_core::files::{ObjectChange, Run, SubjectEvent};
use trimtab_core::secrets::Masked;

use super::{BOLD, DIM, GREEN, RED, YELLOW, plain, styled};

pub fn write_run(out: &mut dyn Write, run: &Run, now: Time) -> io::Result<()> {
    let mut sections = Sections { out, any: false };
    sections.list("Changes", run.changes.iter().map(change))?;
    sections.list("Events", run.events.iter().map(event))?;
    for ((plugin, subject), result) in &run.results {
        let Some(report) = &result.report else { continue };
        let out = sections.begin()?;
        match parse_report(report) {
            Some(report) => write_report(out, &report)?,
            None => writeln!(
                out,
                "{}  {}",
                styled(BOLD, format!("{subject} ({plugin})")),
                plain(report)
            )?,
        }
    }
    sections.list("Pending timers", run.pending.iter().map(|pending| plain(timer(pending, now))))
}

/// Returns `None` for a report that does not have the shape of a tree.
pub fn parse_report(report: &Masked<Box<RawValue>>) -> Option<Masked<Report>> {
    report.map(|json| serde_json::from_str(json.get()).ok()).transpose()
}

pub fn write_report(out: &mut dyn Write, report: &Masked<Report>) -> io::Result<()> {
    writeln!(out, "{}", line(report, BOLD, 0))?;
    write_children(out, report, "")
}

pub fn timer(PendingPass { due, plugin, subject, cause }: &PendingPass, now: Time) -> String {
    format!("in {}: {plugin} on {subject}, for {cause}", format_duration(due.since(now)))
}

fn write_children(out: &mut dyn Write, parent: &Report, indent: &str) -> io::Result<()> {
    let width = parent.children.iter().map(|child| child.name.chars().count()).max().unwrap_or(0);
    for (position, child) in parent.children.iter().enumerate() {
        let is_last = position + 1 == parent.children.len();
        let (branch, below) = if is_last { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        let branch = styled(DIM, format!("{indent}{branch}"));
        writeln!(out, "{branch}{}", line(child, Style::new(), width))?;
        write_children(out, child, &format!("{indent}{below}"))?;
    }
    Ok(())
}

fn line(Report { name, state, message, .. }: &Report, name_style: Style, width: usize) -> String {
    let state_style = match state.as_str() {
        "Healthy" => GREEN,
        "Progressing" | "Suspended" => YELLOW,
        "Degraded" | "Missing" => RED,
        _ => Style::new(),
    };
    let width = if state.is_empty() && message.is_empty() { 0 } else { width.min(60) };
    let name = format!("{name:width$}");
    let parts = [(name_style, &name), (state_style, state), (Style::new(), message)];
    let shown = parts.iter().filter(|(_, text)| !text.is_empty());
    shown.map(|(style, text)| styled(*style, text)).collect::<Vec<_>>().join("  ")
}

fn change(ObjectChange { key, before, after }: &ObjectChange) -> String {
    let (Some(before), Some(after)) = (before, after) else {
        let (style, sign) = if after.is_some() { (GREEN, '+') } else { (RED, '-') };
        return format!("{} {}", styled(style, sign), plain(key));
    };
    let paths = patch::changed_paths(&before.comparable(), &after.comparable());
    let part = |path: &String| {
        let depth = if path.starts_with("/metadata/") { 2 } else { 1 };
        patch::segments(path).take(depth).last().unwrap_or_default().into_owned()
    };
    let parts: Vec<_> = paths.iter().map(part).collect::<BTreeSet<_>>().into_iter().collect();
    let parts = if parts.is_empty() { "no value changes".into() } else { parts.join(", ") };
    format!("{} {}  {}", styled(YELLOW, '~'), plain(key), styled(DIM, parts))
}

fn event(SubjectEvent { subject, event, .. }: &SubjectEvent) -> String {
    let reason = styled(if event.warning { YELLOW } else { DIM }, &event.reason);
    format!("{}  {reason}  {}", plain(subject), plain(&event.message))
}

/// Puts an empty line between sections.
struct Sections<'a> {
    out: &'a mut dyn Write,
    any: bool,
}

impl Sections<'_> {
    fn begin(&mut self) -> io::Result<&mut dyn Write> {
        if std::mem::replace(&mut self.any, true) {
            writeln!(self.out)?;
        }
        Ok(self.out)
    }

    fn list(
        &mut self,
        title: &str,
        mut lines: impl ExactSizeIterator<Item = String>,
    ) -> io::Result<()> {
        if lines.len() == 0 {
            return Ok(());
        }
        let out = self.begin()?;
        writeln!(out, "{}", styled(BOLD, title))?;
        lines.try_for_each(|line| writeln!(out, "  {line}"))
    }
}
