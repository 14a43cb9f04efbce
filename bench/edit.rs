//! From an edit of a new plugin to the result of its cases, and of its native tests.

use std::fs;
use std::process::Command;

use crate::measure::{Target, heading, interleave, row};
use crate::support::project::{Output, Project};

/// A language, its plugin's file, the limit in CPU seconds, some code, and an edit of that code.
const LANGUAGES: [(&str, &str, f64, &str, &str); 3] = [
    ("Rust", "src/lib.rs", 10.0, "replicas > 1", "replicas > 1 && replicas < NUMBER"),
    ("Python", "src/app.py", 20.0, "< 2", "not in range(2, NUMBER)"),
    ("TypeScript", "src/app.ts", 10.0, "< 2", "< 2 || spec.replicas > NUMBER"),
];
const UNIT_LIMIT_SECONDS: f64 = 1.0;

pub fn measure() {
    heading("From an edit to the result of the cases, in CPU seconds");
    for (language, file, limit, code, edited) in LANGUAGES {
        let project = Project::new();
        project.trimtab(&format!("new budgets --lang {}", language.to_lowercase())).fine();
        let first = make(&project, "test", "1 passed");
        let (path, mut edits) = (project.path("budgets").join(file), 1);
        let source = fs::read_to_string(&path).unwrap();
        assert!(source.contains(code));
        // Each edit changes the code, so that no cache has the component.
        let [[edit]] = interleave(5, |_| {
            edits += 1;
            let edited = edited.replace("NUMBER", &(std::process::id() * 10 + edits).to_string());
            fs::write(&path, source.replace(code, &edited)).unwrap();
            [make(&project, "test", "1 passed")]
        });
        row(language, "s", edit, ("the limit", limit), Target::AtMost(1.0));
        row(language, "s", edit, ("the first build", first), Target::None);
        let [[unit]] = interleave(5, |_| [make(&project, "unit", "pass")]);
        let natively = format!("{language}, natively");
        row(&natively, "s", unit, ("the limit", UNIT_LIMIT_SECONDS), Target::AtMost(1.0));
    }
}

/// Returns the CPU seconds that a target takes, which must print `proof`.
fn make(project: &Project, target: &str, proof: &str) -> f64 {
    let mut shell = Command::new("bash");
    shell.args(["-c", &format!("TIMEFORMAT='%U %S'; time make {target}")]).env("LC_ALL", "C");
    shell.current_dir(project.path("budgets")).env("TRIMTAB_CACHE_DIR", Project::cache());
    let output = Output::of(shell.env_remove("CARGO_TARGET_DIR").env_remove("MAKEFLAGS"), "");
    let output = output.fine().prints(&[proof]);
    let times = output.stderr.lines().last().unwrap().split(' ');
    times.map(|seconds| seconds.parse::<f64>().unwrap()).sum()
}
