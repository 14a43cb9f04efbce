//! The results of `trimtab check` as SARIF 2.1.0, which code review tools show at each line.

use std::collections::BTreeSet;
use std::io::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::{Value, json};
use trimtab_contract::ObjectRef;
use trimtab_contract::admission::Severity;
use trimtab_core::files::Origin;

use super::{Streamed, write_pretty};
use crate::check::{Change, CheckResults, CheckedObject, Reported};
use crate::problems::Problem;

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Serialize)]
struct Log<R> {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [Run<R>; 1],
}

#[derive(Serialize)]
struct Run<R> {
    tool: Value,
    invocations: [Value; 1],
    results: R,
}

pub fn write_sarif(out: &mut dyn Write, results: &CheckResults, strict: bool) -> io::Result<()> {
    let violations = || {
        results
            .objects
            .iter()
            .flat_map(|object| object.violations.iter().map(move |it| (object, it)))
    };
    // GitHub refuses a whole log in which a result has no location.
    let (placed, unplaced): (Vec<_>, Vec<_>) =
        results.problems.iter().partition(|it| it.origin.is_some() || it.object.is_some());
    let broken: BTreeSet<_> = violations().map(|(_, it)| &it.finding.violation.rule).collect();
    let ids: BTreeSet<_> =
        broken.into_iter().cloned().chain(placed.iter().copied().map(rule_of)).collect();
    let rules = ids.iter().map(|id| json!({"id": id, "shortDescription": {"text": id}}));
    let driver = json!({"name": "trimtab", "version": env!("CARGO_PKG_VERSION"), "rules": Value::from_iter(rules)});
    let entries = Streamed(|| {
        let problems = placed.iter().map(|problem| of_problem(problem, strict));
        violations().map(|(object, reported)| of_violation(object, reported)).chain(problems)
    });
    let notification = |level, text: &String| json!({"level": level, "message": {"text": text}});
    let unused = results.idle_exceptions().filter(|(idle, _)| !idle.has_expired);
    let notifications = (unplaced.iter())
        .map(|problem| notification(level_of_problems(strict), &problem.description()))
        .chain(unused.map(|(_, why)| notification("warning", &why)));
    let gaps = results.gaps.iter().map(|why| notification("error", why));
    let invocation = json!({
        "executionSuccessful": results.gaps.is_empty(),
        "toolConfigurationNotifications": Value::from_iter(notifications),
        "toolExecutionNotifications": Value::from_iter(gaps),
    });
    let run = Run { tool: json!({"driver": driver}), invocations: [invocation], results: entries };
    write_pretty(out, &Log { schema: SCHEMA, version: "2.1.0", runs: [run] })
}

fn of_violation(object: &CheckedObject, reported: &Reported) -> Value {
    let level = match reported.severity() {
        _ if reported.change == Some(Change::Removed) => "none",
        Severity::Deny => "error",
        Severity::Warn => "warning",
        Severity::Audit => "note",
    };
    let at_field = object
        .origin
        .clone()
        .map(|it| Origin { line: reported.field_line.unwrap_or(it.line), ..it });
    let text = format!("{}: {reported}", object.reference);
    let mut entry = result(
        &reported.finding.violation.rule,
        level,
        text,
        at_field.as_ref(),
        Some(&object.reference),
    );
    if let Some(change) = reported.change {
        entry["baselineState"] = if change == Change::Added { "new" } else { "absent" }.into();
    }
    entry
}

fn rule_of(problem: &Problem) -> String {
    json!(problem.reason).as_str().unwrap_or_default().to_owned()
}

fn level_of_problems(strict: bool) -> &'static str {
    if strict { "error" } else { "warning" }
}

fn of_problem(problem: &Problem, strict: bool) -> Value {
    result(
        &rule_of(problem),
        level_of_problems(strict),
        problem.description(),
        problem.origin.as_ref(),
        problem.object.as_ref(),
    )
}

fn result(
    rule: &str,
    level: &str,
    text: String,
    origin: Option<&Origin>,
    object: Option<&ObjectRef>,
) -> Value {
    let mut location = Value::Null;
    if let Some(Origin { file, line }) = origin {
        let scheme = if file.starts_with('/') { "file://" } else { "" };
        let uri =
            format!("{scheme}{}", utf8_percent_encode(file.trim_start_matches("./"), ESCAPED));
        location["physicalLocation"] =
            json!({"artifactLocation": {"uri": uri}, "region": {"startLine": line}});
    }
    if let Some(object) = object {
        location["logicalLocations"] =
            json!([{"fullyQualifiedName": object.to_string(), "kind": "resource"}]);
    }
    json!({"ruleId": rule, "level": level, "message": {"text": text}, "locations": [location]})
}
