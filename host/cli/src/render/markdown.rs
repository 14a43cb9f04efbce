//! A plan as a comment on a pull request. All that is not the host's own words stands in code, where
//! no link, mention or tag has any effect.

use std::io::{self, Write};

use trimtab_core::text::{counted, printable};

use super::plan::{cause, remarks, totals, words};
use crate::plan::{Change, Plan};

/// GitHub takes 65,536 characters in a comment. Diffs give way to this, and the list never does.
const MAX_BYTES: usize = 65_000;

pub fn write_markdown(out: &mut dyn Write, plan: &Plan) -> io::Result<()> {
    let mut head = String::from("### trimtab plan\n\n");
    for (title, lines) in [
        ("**This plan is incomplete.** It could not read or foresee:", &plan.unforeseen),
        ("It assumes:", &plan.assumptions),
    ] {
        if !lines.is_empty() {
            let items: String = lines.iter().map(|line| format!("- {}\n", code(line))).collect();
            head += &format!("{title}\n\n{items}\n");
        }
    }
    let items: Vec<_> = plan.changes.iter().map(item).collect();
    let mut room =
        MAX_BYTES.saturating_sub(head.len() + items.iter().map(String::len).sum::<usize>());
    let mut diffs = Vec::from_iter(plan.changes.iter().map(|it| Some(folded(it.diff.as_ref()?))));
    // The shortest get the room, so that one large object does not crowd out the rest.
    let mut by_length = Vec::from_iter(diffs.iter_mut().flatten());
    by_length.sort_by_key(|diff| diff.len());
    let mut left_out = 0;
    for diff in by_length {
        match room.checked_sub(diff.len()) {
            Some(rest) => room = rest,
            None => {
                diff.clear();
                left_out += 1;
            }
        }
    }
    out.write_all(head.as_bytes())?;
    for (item, diff) in items.iter().zip(diffs) {
        write!(out, "{item}{}", diff.unwrap_or_default())?;
    }
    if left_out > 0 {
        writeln!(out, "\nThere is no room in a comment for {}.", counted(left_out, "more diff"))?;
    }
    writeln!(out, "{}**{}**", if items.is_empty() { "" } else { "\n" }, totals(plan))
}

fn item(change: &Change) -> String {
    let (verb, object) = (words(change.action).1, code(&change.object.to_string()));
    let remark = |(_, label, text): (_, _, String)| format!("  - **{label}:** {}\n", code(&text));
    let remarks: String = remarks(change).into_iter().map(remark).collect();
    format!("- **{verb}** {object} ({})\n{remarks}", code(&cause(change)))
}

fn folded(diff: &str) -> String {
    let fence = "`".repeat(longest_backticks(diff).max(2) + 1);
    let lines: String = diff.lines().map(|line| format!("  {line}\n")).collect();
    format!(
        "  <details><summary>Diff</summary>\n\n  {fence}diff\n{lines}  {fence}\n\n  </details>\n"
    )
}

fn code(text: &str) -> String {
    let (text, count) = (printable(text), longest_backticks(text));
    let (ticks, space) = ("`".repeat(count + 1), if count > 0 { " " } else { "" });
    format!("{ticks}{space}{text}{space}{ticks}")
}

fn longest_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_can_end_its_code_span_or_its_fence() {
        assert_eq!(code("<b>@all</b>"), "`<b>@all</b>`");
        assert_eq!(code("a`` [b](c)\n# d`"), "``` a`` [b](c)\\n# d` ```");
        assert!(folded(" ````\n").contains("  `````diff\n   ````\n  `````\n"));
    }
}
