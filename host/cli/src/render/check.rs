//! The results of `trimtab check`, as text, JSON or JUnit suites.

use std::collections::HashMap;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::{Value, json};
use trimtab_contract::ObjectRef;
use trimtab_contract::admission::{Severity, Violation};
use trimtab_core::files::Origin;
use trimtab_core::text::counted;

use super::junit::{self, JunitCase, JunitSuite};
use super::{DIM, GREEN, RED, Streamed, YELLOW, plain, problem_line, styled, write_pretty};
use crate::check::{Change, CheckResults, CheckedObject, ExceptionUse, PolicyName, Reported};
use crate::problems::Problem;

/// A warning about the configuration is left out, since it has been logged.
pub fn write_text(out: &mut dyn Write, results: &CheckResults, strict: bool) -> io::Result<()> {
    let CheckResults { objects, problems, judged, exceptions, .. } = results;
    for problem in problems.iter().filter(|problem| strict || problem.object.is_some()) {
        writeln!(out, "{}", problem_line(problem, strict))?;
    }
    objects.iter().try_for_each(|object| write_object(out, object))?;
    if results.is_comparison {
        return write_comparison_summary(out, results);
    }
    for (PolicyName { plugin, rule }, count) in judged {
        let name =
            rule.as_ref().map_or(format!("plugin {plugin}"), |rule| format!("policy {rule}"));
        let line = format!("{name} judged {}", counted(*count, "object"));
        writeln!(out, "{}", styled(if *count == 0 { YELLOW } else { DIM }, line))?;
    }
    for ExceptionUse { name, expires, count, .. } in exceptions.iter().filter(|it| it.count > 0) {
        let line =
            format!("exception {name} excused {}, until {expires}", counted(*count, "object"));
        writeln!(out, "{}", styled(DIM, line))?;
    }
    let denied = objects.iter().filter(|object| object.is_denied()).count();
    let violations = objects.iter().flat_map(|object| &object.violations);
    let warnings = violations.filter(|it| it.severity() == Severity::Warn).count();
    let errors = if strict { problems.len() } else { 0 };
    let warnings = counted(warnings + problems.len() - errors, "warning");
    write!(out, "{} checked: {denied} denied, {warnings}", counted(results.count, "object"))?;
    match errors {
        0 => writeln!(out),
        _ => writeln!(out, ", {}", counted(errors, "error")),
    }
}

fn write_object(out: &mut dyn Write, object: &CheckedObject) -> io::Result<()> {
    let CheckedObject { origin, reference, violations, mutated_at, .. } = object;
    let place = |line: Option<usize>| {
        let at = |it: &Origin| format!("{}:{}: ", plain(&it.file), line.unwrap_or(it.line));
        origin.as_ref().map(at).unwrap_or_default()
    };
    if !mutated_at.is_empty() {
        let paths = Vec::from_iter(mutated_at.iter().map(|path| path.as_str())).join(", ");
        let what = plain(format_args!("{reference}: at {paths}"));
        writeln!(out, "{}{}: {what}", place(None), styled(DIM, "mutated"))?;
    }
    for reported in violations {
        let (style, word) = match reported.severity() {
            Severity::Deny => (RED.bold(), "deny"),
            Severity::Warn => (YELLOW.bold(), "warn"),
            Severity::Audit => (DIM, "audit"),
        };
        let severity = match reported.change {
            None => styled(style, word),
            Some(Change::Added) => styled(style, format_args!("now {word}")),
            Some(Change::Removed) => styled(GREEN, format_args!("no longer {word}")),
        };
        let spread = reported.spread().map(|it| format!(" ({it})")).unwrap_or_default();
        let what = plain(format_args!("{reference}: {}{spread}", reported.finding.headline()));
        writeln!(out, "{}{severity}: {what}", place(None))?;
        let located = || reported.field_line.and(reported.finding.violation.field.clone());
        if let Some(field) = reported.finding.field().or_else(located) {
            writeln!(out, "  {}{}", place(reported.field_line), plain(field))?;
        }
    }
    Ok(())
}

fn write_comparison_summary(out: &mut dyn Write, results: &CheckResults) -> io::Result<()> {
    let count = |change| {
        let violations = results.objects.iter().flat_map(|object| &object.violations);
        violations.filter(|it| it.change == Some(change)).count()
    };
    let (added, removed) = (counted(count(Change::Added), "finding"), count(Change::Removed));
    writeln!(out, "{} checked: {added} added, {removed} removed", counted(results.count, "object"))
}

#[derive(Serialize)]
struct Document<V> {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    exceptions: Vec<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    incomplete: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    mutations: Vec<Value>,
    objects: usize,
    policies: Vec<Value>,
    problems: Vec<Value>,
    violations: V,
}

pub fn write_json(out: &mut dyn Write, results: &CheckResults, strict: bool) -> io::Result<()> {
    let policies = results.judged.iter().map(|(PolicyName { plugin, rule }, count)| {
        json!({"plugin": plugin, "policy": rule.as_ref().unwrap_or(plugin), "judged": count})
    });
    let exceptions = results.exceptions.iter().map(|it| {
        let ExceptionUse { plugin, name, expires, has_expired, count } = it;
        json!({"plugin": plugin, "name": name, "expires": expires, "expired": has_expired, "excused": count})
    });
    let mutated = results.objects.iter().filter(|object| !object.mutated_at.is_empty());
    let document = Document {
        exceptions: exceptions.collect(),
        incomplete: results.gaps.clone(),
        mutations: mutated.map(|it| entry_json(it, json!({"paths": it.mutated_at}))).collect(),
        objects: results.count,
        policies: policies.collect(),
        problems: results.problems.iter().map(|problem| problem_json(problem, strict)).collect(),
        violations: Streamed(|| {
            let objects = results.objects.iter();
            objects.flat_map(|object| object.violations.iter().map(|it| violation_json(object, it)))
        }),
    };
    write_pretty(out, &document)
}

/// Adds an object's name and place to an entry, and takes out what is null.
fn entry_json(object: &CheckedObject, mut entry: Value) -> Value {
    entry["object"] = object_json(&object.reference);
    if let Some(origin) = &object.origin {
        (entry["file"], entry["line"]) = (json!(origin.file), json!(origin.line));
    }
    entry.as_object_mut().into_iter().for_each(|keys| keys.retain(|_, value| !value.is_null()));
    entry
}

fn violation_json(object: &CheckedObject, reported: &Reported) -> Value {
    let Reported { finding, field_line, change, count, example } = reported;
    let Violation { rule, severity, message, field, .. } = &*finding.violation;
    let entry = json!({
        "plugin": finding.plugin, "policy": rule, "severity": severity, "message": message,
        "field": field, "fieldLine": field_line, "change": change,
        "count": object.origin.is_none().then_some(count),
        "example": example.as_deref().map(object_json),
    });
    let mut entry = entry_json(object, entry);
    finding.value.iter().for_each(|value| entry["value"] = json!(value));
    entry
}

fn object_json(reference: &ObjectRef) -> Value {
    let mut object = json!(reference);
    object["namespace"] = json!(reference.namespace);
    object
}

fn problem_json(problem: &Problem, strict: bool) -> Value {
    let Problem { reason, origin, object, plugin, field, message, others, .. } = problem;
    let mut entry = json!({
        "severity": if strict { "error" } else { "warn" },
        "reason": reason,
        "file": origin.as_ref().map(|origin| &origin.file),
        "line": origin.as_ref().map(|origin| origin.line),
        "object": object.as_ref().map(object_json),
        "plugin": plugin,
        "field": (!field.is_empty()).then_some(field),
        "message": message,
        "others": (*others > 0).then_some(others),
    });
    entry.as_object_mut().into_iter().for_each(|keys| keys.retain(|_, value| !value.is_null()));
    entry
}

pub fn write_junit(out: &mut dyn Write, results: &CheckResults, strict: bool) -> io::Result<()> {
    let mut problems = HashMap::<_, Vec<_>>::new();
    for problem in &results.problems {
        let place =
            problem.object.as_ref().map(|object| (file_of(problem.origin.as_ref()), object));
        problems.entry(place).or_default().push((strict, problem.to_string()));
    }
    let case = |object: &CheckedObject| {
        let CheckedObject { origin, reference, violations, .. } = object;
        let violations = violations.iter().map(|it| (it.denies(), it.to_string()));
        let problems = problems.get(&Some((file_of(origin.as_ref()), reference)));
        JunitCase {
            file: origin.as_ref().map(|origin| origin.file.to_string()),
            line: origin.as_ref().map(|origin| origin.line),
            ..junit_case(
                reference.to_string(),
                violations.chain(problems.into_iter().flatten().cloned()),
            )
        }
    };
    let suite = |file: &[CheckedObject]| JunitSuite {
        name: file_of(file[0].origin.as_ref()).to_owned(),
        cases: file.iter().map(case).collect(),
    };
    let configuration = problems.get(&None).map(|lines| JunitSuite {
        name: "configuration".into(),
        cases: vec![junit_case("configuration".into(), lines.iter().cloned())],
    });
    let are_together = |a: &CheckedObject, b: &CheckedObject| {
        file_of(a.origin.as_ref()) == file_of(b.origin.as_ref())
    };
    let files = results.objects.chunk_by(are_together).map(suite);
    junit::write(out, &Vec::from_iter(files.chain(configuration)))
}

fn file_of(origin: Option<&Origin>) -> &str {
    origin.map_or("cluster", |origin| &origin.file)
}

/// Each line comes with whether it fails the case.
fn junit_case(name: String, lines: impl Iterator<Item = (bool, String)>) -> JunitCase {
    let (failing, others): (Vec<_>, Vec<_>) = lines.partition(|(fails, _)| *fails);
    let [failure, output] = [failing, others]
        .map(|lines| lines.into_iter().map(|(_, line)| line).collect::<Vec<_>>().join("\n"));
    JunitCase {
        name,
        failure: Some(failure).filter(|it| !it.is_empty()),
        output,
        ..JunitCase::default()
    }
}
