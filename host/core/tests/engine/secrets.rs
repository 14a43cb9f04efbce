//! Secret values reach only plugins that name Secrets, and are masked in what those plugins say.

use trimtab_contract::outcome::Event;
use trimtab_core::guest::{Level, LogLine};

use crate::support::*;

fn reading(grant: Grant) -> Manifest {
    manifest([]).reads(grant)
}

fn patching() -> Manifest {
    manifest([may(&[Verb::Patch], "Secret")])
}

/// Runs a plugin that reads the Secret, and then says its password wherever it can.
fn talk(manifest: Manifest) -> Passes {
    World::new([probe("p"), secret()]).run(plugin(manifest, |call| {
        call.read(get(&secret())).unwrap();
        let message = format!("it is {PASSWORD}");
        call.logs.push(LogLine { level: Level::Debug, message: message.clone() });
        call.outcome.report = Some(json!(message));
        call.outcome.next = Next::Retry(message.clone());
        call.outcome.events.push(Event { warning: true, reason: "Said".into(), message });
    }))
}

#[test]
fn only_a_grant_that_names_secrets_reveals_them() {
    let world = World::new([probe("p"), secret()]);
    let seen = |manifest| world.read(&manifest, get(&secret())).unwrap()[0].take();
    assert_eq!(seen(reading(Grant::new("", "Secret")))["data"]["password"], ENCODED_PASSWORD);
    for manifest in [reading(Grant::any_kind()), patching()] {
        let hidden = seen(manifest);
        assert_eq!(hidden["metadata"]["name"], "s");
        let text = hidden.to_string();
        assert!(!text.contains(PASSWORD) && !text.contains(ENCODED_PASSWORD), "{text}");
    }
}

#[test]
fn a_patch_cannot_copy_out_what_the_plugin_may_not_read() {
    let world = World::new([probe("p"), secret()]);
    let patch =
        |operation| world.run(doing(patching(), [json_patch(&secret(), json!([operation]))]));
    patch(json!({"op": "copy", "from": "/data", "path": "/metadata/labels"})).fails("no such path");
    patch(json!({"op": "add", "path": "/metadata/labels", "value": {"a": "b"}})).fine();
    assert_eq!(world.get(&secret())["data"]["password"], ENCODED_PASSWORD);
}

#[test]
fn a_value_that_the_plugin_read_is_masked_in_all_that_it_says() {
    let passes = talk(reading(Grant::new("", "Secret")));
    let pass = passes.last();
    assert_eq!(pass.logs[0].message, "it is ***");
    assert_eq!(pass.events[0].message, "it is ***");
    assert_eq!(pass.report.as_deref().unwrap(), "it is ***");
    assert_eq!(*pass.retry().unwrap(), "it is ***");
}

#[test]
fn an_event_does_not_confirm_a_guess_at_a_hidden_value() {
    let passes = talk(reading(Grant::any_kind()));
    assert_eq!(passes.last().events[0].message, format!("it is {PASSWORD}"));
}
