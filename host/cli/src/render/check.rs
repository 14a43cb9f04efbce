//! The results of `trimtab check`, as text, JSON or JUnit suites.

use std::io::{self, Write};

use serde_json::json;
use trimtab_contract::admission::{Severity, Violation};
use trimtab_core::files::CheckResult;
use trimtab_core::text::counted;

use super::junit::{self, JunitCase, JunitSuite};
use super::{DIM, RED, YELLOW, plain, styled};

pub fn write_text(out: &mut dyn Write, checked: &[CheckResult]) -> io::Result<()> {
    for CheckResult { origin, reference, violations, .. } in checked {
        for (_, violation) in violations {
            let severity = match violation.severity {
                Severity::Deny => styled(RED.bold(), "deny"),
                Severity::Warn => styled(YELLOW.bold(), "warn"),
                Severity::Audit => styled(DIM, "audit"),
            };
            let what = plain(format_args!("{reference}: {violation}"));
            writeln!(out, "{}: {severity}: {what}", plain(origin))?;
        }
    }
    let denied = checked.iter().filter(|object| object.is_denied()).count();
    let violations = checked.iter().flat_map(|object| &object.violations);
    let warnings = violations.filter(|(_, it)| it.severity == Severity::Warn).count();
    let objects = counted(checked.len(), "object");
    let warnings = counted(warnings, "warning");
    writeln!(out, "{objects} checked: {denied} denied, {warnings}")
}

pub fn write_json(out: &mut dyn Write, checked: &[CheckResult]) -> io::Result<()> {
    let mut found = Vec::new();
    for CheckResult { origin, reference, violations, .. } in checked {
        for (plugin, violation) in violations {
            let Violation { rule, severity, message, field, .. } = &**violation;
            let mut entry = json!({
                "file": origin.file, "line": origin.line, "object": reference,
                "plugin": plugin, "policy": rule, "severity": severity, "message": message,
            });
            entry["object"]["namespace"] = json!(reference.namespace);
            field.iter().for_each(|field| entry["field"] = json!(field));
            found.push(entry);
        }
    }
    writeln!(out, "{:#}", json!({"objects": checked.len(), "violations": found}))
}

pub fn write_junit(out: &mut dyn Write, checked: &[CheckResult]) -> io::Result<()> {
    junit::write(out, &suites(checked))
}

fn suites(checked: &[CheckResult]) -> Vec<JunitSuite> {
    let case = |object: &CheckResult| {
        let lines = |denials: bool| {
            let all = object.violations.iter().map(|(_, violation)| violation);
            let chosen = all.filter(|it| (it.severity == Severity::Deny) == denials);
            chosen.map(ToString::to_string).collect::<Vec<_>>().join("\n")
        };
        JunitCase {
            name: object.reference.to_string(),
            file: Some(object.origin.file.to_string()),
            line: Some(object.origin.line),
            failure: object.is_denied().then(|| lines(true)),
            output: lines(false),
            ..JunitCase::default()
        }
    };
    let suite = |file: &[CheckResult]| JunitSuite {
        name: file[0].origin.file.to_string(),
        cases: file.iter().map(case).collect(),
    };
    checked.chunk_by(|a, b| a.origin.file == b.origin.file).map(suite).collect()
}
