//! `trimtab new`. The tutorial's tests build and run the plugin of each language.

use std::fs;
use std::process::Command;

use crate::support::cluster::has_tools;
use crate::support::project::{Output, Project};

fn make(project: &Project, arguments: &[&str]) -> Output {
    let mut make = Command::new("make");
    make.current_dir(project.path("no")).args(arguments).env_remove("MAKEFLAGS");
    make.env("TRIMTAB_CACHE_DIR", Project::cache()).env("PIP_NO_INDEX", "1").env_remove("TRIMTAB");
    Output::of(&mut make, "")
}

#[test]
fn a_bad_name_or_an_existing_path_is_refused_and_nothing_is_written() {
    let project = Project::new();
    for name in ["Budgets", "a_b", "1st", "a-", "a/b", ".", &"a".repeat(64)] {
        project.trimtab(&format!("new {name}")).exits(2, &["cannot be a plugin's name"]);
    }
    project.trimtab("new bundle").exits(2, &["a built-in plugin"]);
    assert_eq!(fs::read_dir(project.path("")).unwrap().count(), 0);

    project.trimtab("new trimtab-quota").exits(2, &["kept for later built-ins"]);
    for (name, file) in [("folder", "folder/Makefile"), ("file", "file")] {
        project.write(file, "mine");
        project.trimtab(&format!("new {name}")).exits(2, &["exists already"]);
        assert_eq!(fs::read_to_string(project.path(file)).unwrap(), "mine");
    }
    assert_eq!(fs::read_dir(project.path("folder")).unwrap().count(), 1);
}

#[test]
fn the_makefile_uses_the_binary_that_made_it_or_else_the_one_on_the_path() {
    let project = Project::new();
    project.trimtab("new no").fine().prints(&["no/src/lib.rs", "make test"]);
    make(&project, &["-n", "test"]).fine().prints(&["\"./.trimtab\" test"]);
    fs::remove_file(project.path("no/.trimtab")).unwrap();
    make(&project, &["-n", "test"]).fine().prints(&["\"trimtab\" test"]);
}

/// The name is one that YAML would read as a boolean.
#[test]
fn the_python_plugin_reports_a_syntax_error_with_its_line() {
    if !has_tools(&["componentize-py"]) {
        return;
    }
    let project = Project::new();
    project.trimtab("new no --lang python").fine();
    // Its tools are some of ours. With our whole list, it finds them installed and fetches nothing.
    project.write("no/scripts/requirements.txt", include_str!("../scripts/requirements.txt"));
    let source = fs::read_to_string(project.path("no/src/app.py")).unwrap();
    project.write("no/src/app.py", format!("\u{feff}{}\r\ndef (", source.replace('\n', "\r\n")));
    let line = source.lines().count() + 2;
    make(&project, &["test"])
        .exits(2, &[&format!("SyntaxError: invalid syntax (src/app.py:{line})")]);
}
