//! Clears away what others added or the server defaulted, where it makes a forced apply invalid.
//!
//! An apply removes only its own fields. So if someone renumbers a Service's port, applying ours
//! gives two ports of one name, and would be refused for ever. So would a Deployment's move to
//! `Recreate`, beside the defaults of a rolling update.

use serde_json::Value;
use trimtab_contract::Object;
use trimtab_contract::patch::{escape, merge_diff};
use trimtab_core::store::mark::{self, Mark};

use super::api::{ApiStatus, StatusCause};
use super::ignored_fields;

/// Resetting one of these parts would take others' sidecars and settings along.
const TOO_WIDE: [&str; 4] = ["spec", "template", "containers", "initContainers"];

/// Two merge patches to the live object.
pub(super) struct Repair {
    pub patch: Value,
    /// The repair together with all that is wanted. If a dry run of it finds fault with the same
    /// field, the wanted object is to blame, and the repair would only do harm.
    pub trial: Value,
}

/// Returns the repairs to try, the one that removes least first. Each deals with every cause.
pub(super) fn candidates(
    refusal: &ApiStatus,
    wanted: &Object,
    live: &Object,
    ignored: &[String],
) -> Vec<Repair> {
    let repair = |may_reset: bool| {
        let mut repaired = live.clone();
        for cause in &refusal.details.causes {
            if !may_reset || reset_part(cause, wanted, live, &mut repaired).is_none() {
                remove_named(cause, wanted, live, &mut repaired)?;
            }
        }
        for field in ignored_fields::find(ignored, &repaired, live) {
            field.copy_into(&mut repaired);
        }
        let mut patch = Object::from(merge_diff(live, &repaired)?);
        // A mark with no hash is outdated, so the apply follows even after a crash.
        if let Some(Ok(old)) = live.text(mark::POINTER).map(serde_json::from_str) {
            patch.set(mark::POINTER, Mark { hash: String::new(), ..old }.to_annotation());
        }
        overlay(&mut repaired, wanted);
        Some(Repair { patch: patch.into(), trial: merge_diff(live, &repaired)? })
    };
    let mut repairs: Vec<_> = [false, true].into_iter().filter_map(repair).collect();
    repairs.dedup_by(|a, b| a.patch == b.patch);
    repairs
}

/// Removes the unwanted fields that a cause names, from the map at fault or the one around the
/// field at fault. The wanted fields that they may exclude are set with them.
fn remove_named(
    cause: &StatusCause,
    wanted: &Object,
    live: &Object,
    repaired: &mut Object,
) -> Option<()> {
    let steps = steps_of(&cause.field);
    let words = steps.last().copied().into_iter();
    let words: Vec<_> = words.chain(cause.message.split(|c: char| !c.is_alphanumeric())).collect();
    [&steps[..], steps.split_last()?.1].into_iter().find_map(|steps| {
        let map = pointer_of(steps, wanted, live)?;
        let ours = wanted.at(&map);
        let keys = live.at(&map).as_object()?.keys();
        let named: Vec<_> =
            keys.filter(|key| ours[*key].is_null() && words.contains(&key.as_str())).collect();
        let pointer = |key: &str| format!("{map}/{}", escape(key));
        named.first()?;
        for key in named {
            repaired.remove(&pointer(key));
        }
        for (key, value) in ours.as_object().into_iter().flatten() {
            if !(value.is_object() || value.is_array()) || live.at(&pointer(key)).is_null() {
                repaired.set(&pointer(key), value.clone());
            }
        }
        Some(())
    })
}

/// Makes the part at fault exactly as wanted, which may be absent.
fn reset_part(
    cause: &StatusCause,
    wanted: &Object,
    live: &Object,
    repaired: &mut Object,
) -> Option<()> {
    let part = part_around(&cause.field, wanted, live)?;
    match wanted.at(&part) {
        _ if live.at(&part).is_null() => return None,
        Value::Null => _ = repaired.remove(&part),
        value => repaired.set(&part, value.clone()),
    }
    Some(())
}

/// Sets every wanted field. A list is replaced whole.
fn overlay(object: &mut Value, wanted: &Value) {
    match (object, wanted) {
        (Value::Object(object), Value::Object(wanted)) => {
            for (key, value) in wanted {
                overlay(object.entry(key).or_insert(Value::Null), value);
            }
        }
        (object, wanted) => object.clone_from(wanted),
    }
}

/// Returns the innermost list or map that holds a field, as a pointer that fits both objects.
fn part_around(field: &str, wanted: &Object, live: &Object) -> Option<String> {
    let mut steps = steps_of(field);
    steps.pop_if(|step| !is_index(step));
    steps.pop_if(|step| is_index(step));
    pointer_of(&steps, wanted, live).filter(|_| !steps.last().is_some_and(|s| TOO_WIDE.contains(s)))
}

fn steps_of(field: &str) -> Vec<&str> {
    field.split(['.', '[', ']']).filter(|step| !step.is_empty()).collect()
}

fn is_index(step: &str) -> bool {
    step.parse::<usize>().is_ok()
}

/// Returns the pointer to a part that may be repaired. Metadata, status and whole sections such as
/// `data` are never touched.
fn pointer_of(steps: &[&str], wanted: &Object, live: &Object) -> Option<String> {
    if !matches!(steps, ["spec"] | [_, _, ..]) || matches!(steps[0], "metadata" | "status") {
        return None;
    }
    steps.iter().try_fold(String::new(), |pointer, step| {
        let pointer = format!("{pointer}/{step}");
        let [ours, theirs] = [wanted, live].map(|object| &object.at(&pointer)["name"]);
        (!is_index(step) || (ours.is_string() && ours == theirs)).then_some(pointer)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pod(containers: Value) -> Object {
        json!({"spec": {"containers": containers}}).into()
    }

    #[test]
    fn a_part_is_the_innermost_list_or_map_and_never_a_whole_container() {
        let wanted = pod(json!([{"name": "web"}]));
        let live = pod(json!([{"name": "web"}, {"name": "sidecar"}]));
        for (field, part) in [
            ("spec.ports[1].name", Some("/spec/ports")),
            ("spec.ports[1]", Some("/spec/ports")),
            ("spec.strategy.rollingUpdate", Some("/spec/strategy")),
            ("spec.containers[0].ports[1].name", Some("/spec/containers/0/ports")),
            ("spec.containers[0].resources.requests", Some("/spec/containers/0/resources")),
            ("spec.containers[1].ports[0].name", None),
            ("spec.containers[0].image", None),
            ("spec.template.spec.dnsConfig", None),
            ("spec.selector", None),
            ("metadata.labels.a", None),
            ("", None),
        ] {
            assert_eq!(part_around(field, &wanted, &live).as_deref(), part, "{field}");
        }
    }

    #[test]
    fn an_index_that_names_another_item_in_each_object_is_not_followed() {
        let wanted = pod(json!([{"name": "web"}]));
        let live = pod(json!([{"name": "sidecar"}, {"name": "web"}]));
        assert_eq!(part_around("spec.containers[0].ports[1].name", &wanted, &live), None);
    }
}
