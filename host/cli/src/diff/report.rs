//! Plans and comparisons as text, deletions first.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;

use anstyle::Style;
use trimtab_contract::ObjectKey;
use trimtab_core::plugin::{Mode, Plugin};
use trimtab_core::secrets::Secrets;
use trimtab_core::store::CachedObject;
use trimtab_core::text::counted;
use trimtab_load::LoadedPlugin;

use super::asks::asks;
use super::candidate::{Candidate, Comparison, SubjectDifference};
use super::plan::{Effect, Plan};
use super::planner::Plans;
use crate::render::diff::write_diff;
use crate::render::{BOLD, DIM, GREEN, RED, YELLOW, styled};

/// What decides the exit status.
#[derive(Clone, Copy, Default)]
pub struct DiffSummary {
    pub differs: bool,
    pub failed: bool,
}

/// What an entry of the report is about. Entries are shown in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Category {
    Delete,
    Failure,
    Create,
    Update,
    Send,
    /// Only the current version would have this effect.
    NoLonger(Effect),
    NoLongerSends,
    WrittenOtherwise,
    NoLongerFails,
    SubjectGained,
    SubjectLost,
}

struct ReportEntry<'a> {
    category: Category,
    text: String,
    diff: Option<Diff<'a>>,
}

struct Diff<'a> {
    key: &'a ObjectKey,
    sides: [Option<&'a Arc<CachedObject>>; 2],
    secrets: &'a Secrets,
}

impl From<Effect> for Category {
    fn from(effect: Effect) -> Self {
        match effect {
            Effect::Delete => Self::Delete,
            Effect::Create => Self::Create,
            Effect::Update => Self::Update,
        }
    }
}

impl Category {
    /// Returns its style, its verb before an object, and its noun and adjective in the summary.
    fn words(self) -> (Style, &'static str, &'static str, &'static str) {
        match self {
            Self::Delete => (RED, "delete", "deletion", ""),
            Self::Failure => (RED, "fail", "failure", ""),
            Self::Create => (GREEN, "create", "creation", ""),
            Self::Update => (YELLOW, "update", "update", ""),
            Self::NoLonger(Effect::Delete) => (YELLOW, "no longer delete", "deletion", " fewer"),
            Self::NoLonger(Effect::Create) => (YELLOW, "no longer create", "creation", " fewer"),
            Self::NoLonger(Effect::Update) => (YELLOW, "no longer update", "update", " fewer"),
            Self::Send => (YELLOW, "send", "request", ""),
            Self::NoLongerSends => (YELLOW, "no longer send", "request", " fewer"),
            Self::WrittenOtherwise => (YELLOW, "write otherwise", "object", " written otherwise"),
            Self::NoLongerFails => (GREEN, "no longer fail", "failure", " fewer"),
            Self::SubjectGained => (YELLOW, "take on", "subject", " taken on"),
            Self::SubjectLost => (YELLOW, "give up", "subject", " given up"),
        }
    }

    fn entry(self, text: String) -> ReportEntry<'static> {
        ReportEntry { category: self, text, diff: None }
    }
}

/// With `brief`, one line stands for each object.
pub fn write_plans(out: &mut dyn Write, all: &[Plans], brief: bool) -> io::Result<()> {
    let mut entries = entries_of_plans(all);
    let subjects = all.iter().map(|plans| plans.by_subject.len()).sum();
    let found = write_entries(out, &mut entries, brief)?;
    let left_out = left_out(all);
    left_out.iter().try_for_each(|line| write_line(out, YELLOW, "partial:", line))?;
    if !left_out.is_empty() {
        writeln!(out, "{}\n", styled(DIM, "`trimtab plan` goes on to the end, on a cluster."))?;
    }
    let found = if found.is_empty() { "no changes" } else { &found };
    writeln!(out, "{}", styled(BOLD, format!("{}: {found}", counted(subjects, "subject"))))
}

pub fn write_comparison(
    out: &mut dyn Write,
    comparison: &Comparison,
    brief: bool,
) -> io::Result<()> {
    let Candidate { current, new, .. } = &comparison.candidate;
    let [was, is] = [current, new].map(|LoadedPlugin { plugin, guest, .. }| {
        let digest = guest.digest();
        let hex = digest.rsplit(':').next().unwrap_or_default();
        format!("{} ({hex:.12})", plugin.manifest.version)
    });
    let title = format!("plugin {}: {is} in place of {was}", current.plugin.name());
    writeln!(out, "{}\n", styled(BOLD, title))?;
    let mut found = vec![write_entries(out, &mut entries_of_comparison(comparison), brief)?];

    let [before, after] = [current, new].map(|it| asks(&it.plugin.manifest));
    let more: Vec<_> = after.difference(&before).collect();
    let fewer: Vec<_> = before.difference(&after).collect();
    for (style, words, lines, change) in
        [(YELLOW, "ask to", &more, "more"), (GREEN, "no longer ask to", &fewer, "fewer")]
    {
        lines.iter().try_for_each(|line| write_line(out, style, words, line))?;
        found.extend(
            (!lines.is_empty()).then(|| format!("{} {change}", counted(lines.len(), "grant"))),
        );
    }
    if before != after {
        writeln!(out)?;
    }
    found.retain(|part| !part.is_empty());
    let found = if found.is_empty() { "no differences".to_owned() } else { found.join(", ") };
    let differing = comparison.differences.len();
    let subjects = counted(comparison.subjects, "subject");
    writeln!(out, "{}", styled(BOLD, format!("{differing} of {subjects} affected: {found}")))
}

impl DiffSummary {
    pub fn of_plans(all: &[Plans]) -> Self {
        Self::of(&entries_of_plans(all))
    }

    /// Only what the candidate makes worse is a failure.
    pub fn of_comparison(comparison: &Comparison) -> Self {
        let Candidate { current, new, .. } = &comparison.candidate;
        let summary = Self::of(&entries_of_comparison(comparison));
        Self {
            differs: summary.differs
                || asks(&current.plugin.manifest) != asks(&new.plugin.manifest),
            ..summary
        }
    }

    fn of(entries: &[ReportEntry]) -> Self {
        let failed = entries.iter().any(|entry| entry.category == Category::Failure);
        Self { differs: !entries.is_empty(), failed }
    }
}

/// Returns a line for each reason why more may be written than one pass shows.
fn left_out(all: &[Plans]) -> Vec<String> {
    let plans = || all.iter().flat_map(|plans| &plans.by_subject);
    let writes = plans().any(|(_, plan)| !plan.changes.is_empty() || !plan.requests.is_empty());
    let later = writes.then(|| "this is only the next pass, and later ones may write more".into());
    let waiting = plans().filter_map(|(subject, plan)| {
        let state = plan.waiting.as_ref()?;
        Some(format!("{subject} is {state}, and what it holds back is not shown"))
    });
    let paused = all.iter().flat_map(|plans| &plans.paused);
    let paused = paused.map(|subject| format!("{subject} is paused, and is left out"));
    later.into_iter().chain(waiting).chain(paused).collect()
}

fn entries_of_plans(all: &[Plans]) -> Vec<ReportEntry<'_>> {
    let mut entries = Vec::new();
    for Plans { plugin, by_subject, unlisted, .. } in all {
        let by = label(plugin);
        entries.extend(unlisted.iter().map(|why| Category::Failure.entry(format!("{by}: {why}"))));
        for (subject, Plan { changes, requests, problems, secrets, .. }) in by_subject {
            let failure = |why| Category::Failure.entry(format!("{subject} ({by}): {why}"));
            entries.extend(problems.iter().map(failure));
            let send =
                |(what, _): &_| Category::Send.entry(format!("{what} ({by}, for {subject})"));
            entries.extend(requests.iter().map(send));
            entries.extend(changes.iter().map(|(key, change)| ReportEntry {
                category: change.effect().into(),
                text: format!("{key} ({by}{})", on_behalf(", ", key, subject)),
                diff: Some(Diff {
                    key,
                    sides: [change.before.as_ref(), change.after.as_ref()],
                    secrets,
                }),
            }));
        }
    }
    entries
}

fn entries_of_comparison(comparison: &Comparison) -> Vec<ReportEntry<'_>> {
    let unapproved = comparison.candidate.unapproved.iter().map(|why| format!("to load: {why}"));
    let whole = unapproved.chain(comparison.unlisted.iter().cloned());
    let mut entries: Vec<_> = whole.map(|why| Category::Failure.entry(why)).collect();
    for difference in &comparison.differences {
        add_failures(&mut entries, difference);
        add_changes(&mut entries, difference);
        add_requests(&mut entries, difference);
    }
    entries
}

fn add_failures(
    entries: &mut Vec<ReportEntry>,
    SubjectDifference { subject, current, new }: &SubjectDifference,
) {
    match (current, new) {
        (None, _) => entries.push(Category::SubjectGained.entry(subject.to_string())),
        (_, None) => entries.push(Category::SubjectLost.entry(subject.to_string())),
        _ => {}
    }
    let [before, after] = [current, new].map(|plan| plan.as_ref().map_or(&[][..], |p| &p.problems));
    for (category, these, those) in
        [(Category::Failure, after, before), (Category::NoLongerFails, before, after)]
    {
        let only_here = these.iter().filter(|why| !those.contains(why));
        entries.extend(only_here.map(|why| category.entry(format!("{subject}: {why}"))));
    }
}

fn add_requests(
    entries: &mut Vec<ReportEntry>,
    SubjectDifference { subject, current, new }: &SubjectDifference,
) {
    let [before, after] = [current, new].map(|plan| plan.as_ref().map_or(&[][..], |p| &p.requests));
    for (category, these, those) in
        [(Category::Send, after, before), (Category::NoLongerSends, before, after)]
    {
        let only_here = these.iter().filter(|request| !those.contains(request));
        entries.extend(only_here.map(|(what, _)| category.entry(format!("{what} for {subject}"))));
    }
}

/// Each diff goes from what the current version would leave to what the candidate would.
fn add_changes<'a>(entries: &mut Vec<ReportEntry<'a>>, difference: &'a SubjectDifference) {
    let SubjectDifference { subject, current, new } = difference;
    let Some(Plan { secrets, .. }) = new.as_ref().or(current.as_ref()) else { return };
    let mut pairs = BTreeMap::<_, [Option<_>; 2]>::new();
    for (side, plan) in [current, new].into_iter().enumerate() {
        for (key, change) in plan.iter().flat_map(|plan| &plan.changes) {
            pairs.entry(key).or_default()[side] = Some(change);
        }
    }
    for (key, pair) in pairs {
        let (category, from, to) = match pair {
            [None, Some(new)] => (new.effect().into(), &new.before, &new.after),
            [Some(old), None] => (Category::NoLonger(old.effect()), &old.after, &old.before),
            [Some(old), Some(new)] => match (old.effect(), new.effect()) {
                (_, Effect::Delete) => (Category::Delete, &old.after, &new.after),
                (Effect::Delete, _) => (Category::NoLonger(Effect::Delete), &old.after, &new.after),
                _ => (Category::WrittenOtherwise, &old.after, &new.after),
            },
            [None, None] => continue,
        };
        let diff = Diff { key, sides: [from.as_ref(), to.as_ref()], secrets };
        let text = format!("{key}{}", on_behalf(" ", key, subject));
        entries.push(ReportEntry { category, text, diff: Some(diff) });
    }
}

fn label(plugin: &Plugin) -> String {
    let mode = if plugin.mode == Mode::Observe { ", if it were active" } else { "" };
    format!("plugin {}{mode}", plugin.name())
}

fn on_behalf(separator: &str, key: &ObjectKey, subject: &ObjectKey) -> String {
    if key == subject { String::new() } else { format!("{separator}for {subject}") }
}

/// Writes the entries by category, and returns their counts in words.
fn write_entries(
    out: &mut dyn Write,
    entries: &mut [ReportEntry],
    brief: bool,
) -> io::Result<String> {
    entries.sort_by_key(|entry| entry.category);
    let mut counts = Vec::new();
    for alike in entries.chunk_by(|a, b| a.category == b.category) {
        let (style, verb, noun, adjective) = alike[0].category.words();
        counts.push(counted(alike.len(), noun) + adjective);
        let mut ends_in_blank = false;
        for ReportEntry { text, diff, .. } in alike {
            write_line(out, style, verb, text)?;
            if let Some(Diff { key, sides, secrets }) = diff.as_ref().filter(|_| !brief) {
                let [before, after] =
                    sides.map(|side| side.map(|object| CachedObject::comparable(object)));
                if before == after {
                    writeln!(out, "{}", styled(DIM, "no value changes"))?;
                }
                write_diff(out, key, before, after, secrets)?;
                writeln!(out)?;
                ends_in_blank = true;
            }
        }
        if !ends_in_blank {
            writeln!(out)?;
        }
    }
    Ok(counts.join(", "))
}

fn write_line(out: &mut dyn Write, style: Style, verb: &str, text: &str) -> io::Result<()> {
    writeln!(out, "{} {}", styled(style.bold(), verb), styled(Style::new(), text))
}
