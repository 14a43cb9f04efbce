//! A controller's answer to `trimtab explain`, as text.

use std::io::{self, Write};
use std::time::Duration;

use trimtab_contract::{Time, format_duration};
use trimtab_daemon::controller::explain::{ExplainResponse, Explanation, Lines};

use super::{BOLD, DIM, plain, styled, tree};

pub fn write_explanations(out: &mut dyn Write, response: &ExplainResponse) -> io::Result<()> {
    for (position, explanation) in response.subjects.iter().enumerate() {
        if position > 0 {
            writeln!(out)?;
        }
        write_explanation(out, explanation, response.now)?;
    }
    Ok(())
}

fn write_explanation(out: &mut dyn Write, explanation: &Explanation, now: Time) -> io::Result<()> {
    let Explanation { plugin, subject, last_pass: pass, last_writes, report, next_pass } =
        explanation;
    let span =
        |from: Time, to: Time| format_duration(Duration::from_secs(to.since(from).as_secs()));
    let row = |out: &mut dyn Write, title: &str, text: &str| {
        writeln!(out, "  {}{}", styled(DIM, format!("{title:11}")), plain(text))
    };
    let rows = |out: &mut dyn Write, title: &str, lines: &Lines| {
        let titles = [title].into_iter().chain(std::iter::repeat(""));
        titles.zip(lines.iter()).try_for_each(|(title, line)| row(out, title, line))
    };

    writeln!(out, "{}", styled(BOLD, format!("{subject} ({plugin})")))?;
    let ago = span(pass.at, now);
    row(out, "Last pass", &format!("{ago} ago, took {}ms: {}", pass.duration_ms, pass.result))?;
    row(out, "Cause", &pass.cause)?;
    rows(out, "Problems", &pass.problems)?;
    rows(out, "Read", &pass.reads)?;
    if let Some(last) = last_writes {
        row(
            out,
            if last.sent { "Wrote" } else { "Planned" },
            &format!("{} ago", span(last.at, now)),
        )?;
        rows(out, "", &last.writes)?;
    }
    let next = next_pass.as_ref().map(|next| format!("in {}: {}", span(now, next.at), next.cause));
    row(out, "Next pass", next.as_deref().unwrap_or("when it, or anything that it read, changes"))?;
    let Some(report) = report else { return Ok(()) };
    match tree::parse_report(report) {
        Some(tree) => writeln!(out).and_then(|()| tree::write_report(out, &tree)),
        None => row(out, "Report", report.get()),
    }
}
