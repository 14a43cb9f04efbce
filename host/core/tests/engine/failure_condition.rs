//! A subject's condition tells of passes that keep failing.

use trimtab_core::store::Operation;

use crate::support::*;

const SECOND: Duration = Duration::from_secs(1);

fn with_condition() -> Manifest {
    let mut manifest = anything().reads(Grant::new("", "ConfigMap"));
    manifest.reconciles[0].failure_condition = Some("Ready".into());
    manifest
}

/// Returns a world in which `p` is Ready, and its passes fail in this way once it is `broken`.
fn ready(manifest: Manifest, kind: CallErrorKind) -> World {
    let world = World::new([probe("p"), config_map("source")]);
    world.run(plugin(manifest, move |call| {
        let source = call.read(get(&config_map("source")));
        call.failure = match &source {
            Ok(found) => found[0]["data"]["broken"].as_str().map(|why| kind.because(why)),
            Err(error) => Some(CallErrorKind::Transient.because(error.to_string())),
        };
        let size = source.map(|found| found[0]["data"]["size"].clone()).unwrap_or_default();
        let conditions =
            json!([{"type": "Other", "status": "True"}, {"type": "Ready", "status": "True"}]);
        call.set_status(json!({"conditions": conditions, "size": size}));
    }));
    world
}

fn condition(world: &World) -> Value {
    world.get(&probe("p"))["status"]["conditions"][1].clone()
}

#[test]
fn the_second_failure_in_a_row_turns_the_condition_false_until_a_pass_succeeds() {
    let world = ready(with_condition(), CallErrorKind::Trap);
    world.edit(&config_map("source"), "/data/broken", format!("{} at last", "x".repeat(5000)));
    world.settle();
    assert_eq!(condition(&world)["status"], "True");
    world.advance(SECOND);
    let failed = condition(&world);
    assert_eq!([&failed["status"], &failed["reason"]], ["False", "PluginFailed"]);
    let message = failed["message"].as_str().unwrap();
    assert!(
        message.starts_with("it trapped: x")
            && message.ends_with("x at last")
            && message.len() <= 1000
    );
    assert_eq!(world.get(&probe("p"))["status"]["conditions"][0]["status"], "True");

    world.writer.take_sent();
    world.advance(SECOND * 600);
    assert_eq!(world.writer.take_sent(), [""; 0]);
    world.edit(&config_map("source"), "/data", json!({}));
    world.settle().fine();
    assert_eq!(condition(&world)["status"], "True");
}

#[test]
fn a_failure_that_is_not_tried_again_shows_at_once() {
    let world = ready(with_condition(), CallErrorKind::Invalid);
    world.edit(&config_map("source"), "/data/broken", "no");
    world.settle();
    assert_eq!(condition(&world)["message"], "no");
    assert_eq!(world.next_pass("p"), None);
}

#[test]
fn the_condition_turns_true_only_once_the_server_confirms_what_was_read() {
    let world = ready(with_condition(), CallErrorKind::Invalid);
    world.edit(&config_map("source"), "/data/broken", "no");
    world.settle();
    world.edit(&config_map("source"), "/data", json!({}));
    world.reader.change_unseen("source", None);
    world.advance(SECOND * 10);
    assert_eq!(condition(&world)["status"], "False");
    world.reader.catch_up();
    world.advance(SECOND * 60).fine();
    assert_eq!(condition(&world)["status"], "True");
}

#[test]
fn a_status_that_is_refused_shows_too() {
    let world = ready(with_condition(), CallErrorKind::Trap);
    world.writer.before_each(|write, _| match &write.operation {
        Operation::Merge { body, .. } if body["status"]["size"] == "huge" => {
            Err(WriteError::refused(RefusalReason::Invalid, "request is too large"))
        }
        _ => Ok(()),
    });
    world.edit(&config_map("source"), "/data/size", "huge");
    world.settle();
    assert!(condition(&world)["message"].as_str().unwrap().ends_with("request is too large"));
}

#[test]
fn an_outage_shows_only_once_it_has_lasted() {
    let world = ready(with_condition(), CallErrorKind::Trap);
    world.reader.make_unavailable(Some("ConfigMap"));
    world.edit(&probe("p"), "/spec", "edited");
    world.advance(SECOND * 299);
    assert_eq!(condition(&world)["status"], "True");
    world.advance(SECOND * 301);
    assert_eq!(condition(&world)["status"], "False");
}

#[test]
fn the_host_writes_nothing_unless_the_manifest_asks_and_the_grants_allow() {
    let world = ready(anything().reads(Grant::new("", "ConfigMap")), CallErrorKind::Invalid);
    world.edit(&config_map("source"), "/data/broken", "no");
    world.settle().fails("no");
    assert_eq!(condition(&world)["status"], "True");

    let mut ungranted = with_condition();
    ungranted.writes.clear();
    world.run(plugin(ungranted, |call| call.failure = Some(CallErrorKind::Invalid.because("no"))));
    assert_eq!(condition(&world)["status"], "True");
}
