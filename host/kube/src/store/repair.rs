//! Clears away what others added, where it makes a forced apply invalid.
//!
//! An apply removes nobody else's fields. So if someone renumbers a Service's port, applying ours
//! gives two ports of one name, and would be refused for ever.

use serde_json::Value;
use trimtab_contract::Object;
use trimtab_contract::patch::merge_diff;
use trimtab_core::store::mark::{self, Mark};

use super::api::ApiStatus;
use super::managers;

/// Resetting one of these parts would take others' sidecars and settings along.
const TOO_WIDE: [&str; 4] = ["spec", "template", "containers", "initContainers"];

/// Returns a merge patch that makes each part at fault exactly as wanted. Returns `None` unless
/// every such part is one that we apply, and that others have written to.
pub(super) fn patch(
    refusal: &ApiStatus,
    wanted: &Object,
    live: &Object,
    manager: &str,
) -> Option<Value> {
    let mut repaired = live.clone();
    for cause in &refusal.details.causes {
        let part = part_around(&cause.field, wanted, live)?;
        let has_other_manager =
            managers::of_field(live, &part).iter().any(|other| other != manager);
        if wanted.at(&part).is_null() || !has_other_manager {
            return None;
        }
        repaired.set(&part, wanted.at(&part).clone());
    }
    let mut patch = Object::from(merge_diff(live, &repaired)?);
    // A mark with no hash is outdated, so the apply follows even after a crash.
    let mark =
        Mark { hash: String::new(), ..serde_json::from_str(live.text(mark::POINTER)?).ok()? };
    patch.set(mark::POINTER, mark.to_annotation());
    Some(patch.into())
}

/// Returns the innermost list or map that holds a field, as a pointer that fits both objects.
fn part_around(field: &str, wanted: &Object, live: &Object) -> Option<String> {
    let mut steps: Vec<_> = field.split(['.', '[', ']']).filter(|step| !step.is_empty()).collect();
    let is_index = |step: &&str| step.parse::<usize>().is_ok();
    steps.pop_if(|step| !is_index(step));
    steps.pop_if(|step| is_index(step));
    if steps.first() != Some(&"spec") || TOO_WIDE.contains(steps.last()?) {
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
