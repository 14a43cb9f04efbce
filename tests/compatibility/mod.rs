//! What was built against a release, or stored by one, works today.
//!
//! Nothing in a release's folder may change once it is released.

use serde_json::json;

use crate::support::guests::{guest, repository};
use crate::support::project::{NOW, Output, Project};

fn in_release(project: &Project, line: &str) -> Output {
    let mut command = project.command(&line.split(' ').collect::<Vec<_>>());
    Output::of(command.current_dir(repository().join("tests/compatibility/0.1")), "")
}

#[test]
fn a_guest_cases_and_a_recording_of_0_1_pass() {
    let project = Project::new();
    project.write("plugins/frozen.wasm", std::fs::read(guest("frozen-0-1")).unwrap());
    let plugins = project.path("plugins");
    let line = format!("test cases --plugin-dir {}", plugins.display());
    in_release(&project, &line).fine().prints(&["3 passed"]);
}

#[test]
fn objects_that_0_1_stored_are_as_wanted_and_still_ours() {
    let project = Project::new();
    let line = format!("run -c trimtab.yaml --now {NOW} -o json -f");
    let unchanged = in_release(&project, "run -c trimtab.yaml -f objects.yaml -o diff").fine();
    assert_eq!(unchanged.stdout, "");

    let mut objects = in_release(&project, &format!("{line} objects.yaml")).fine().items();
    let bundle = objects.iter_mut().find(|object| object["kind"] == "Bundle").unwrap();
    bundle["metadata"]["deletionTimestamp"] = json!(NOW);
    let deleted = project.write_objects("deleted.jsonl", &objects);
    let left = in_release(&project, &format!("{line} {}", deleted.display())).fine().items();
    let kinds: Vec<_> = left.iter().map(|object| &object["kind"]).collect();
    assert_eq!(kinds, ["ConfigMap", "Namespace", "CustomResourceDefinition"]);
}
