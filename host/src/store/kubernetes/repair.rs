//! Clears away what others added, where it makes a forced apply invalid.
//!
//! An apply removes nobody else's fields. So if someone renumbers a Service's port, applying ours
//! gives two ports of one name, and would be refused for ever.

use serde_json::{Value, json};
use trimtab_contract::Object;
use trimtab_contract::patch::merge_diff;

use super::api::Status;
use super::managers;

/// A merge patch that makes each part at fault exactly as wanted. `None` unless every such part is
/// one that we apply, and that others have written to.
pub(super) fn patch(
    refusal: &Status,
    wanted: &Object,
    live: &Object,
    manager: &str,
) -> Option<Value> {
    let mut repaired = live.clone();
    for cause in &refusal.details.causes {
        let part = part_around(&cause.field)?;
        let has_rival = managers::of_field(live, &part).iter().any(|other| other != manager);
        if wanted.at(&part).is_null() || !has_rival {
            return None;
        }
        repaired.set(&part, wanted.at(&part).clone());
    }
    let mut patch = merge_diff(live, &repaired)?;
    patch["metadata"] =
        json!({"uid": live.uid(), "resourceVersion": live.at("/metadata/resourceVersion")});
    Some(patch)
}

/// The outermost list that holds a field, or else its map. Never the whole `spec`, or metadata.
fn part_around(field: &str) -> Option<String> {
    let (part, _) = field.split_once('[').or_else(|| field.rsplit_once('.'))?;
    (part.starts_with("spec.")).then(|| format!("/{}", part.replace('.', "/")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_is_a_list_or_a_map_below_the_spec() {
        assert_eq!(part_around("spec.ports[1].name").unwrap(), "/spec/ports");
        assert_eq!(part_around("spec.strategy.rollingUpdate").unwrap(), "/spec/strategy");
        for field in ["spec.selector", "metadata.labels.a", "data[key]", ""] {
            assert_eq!(part_around(field), None, "{field}");
        }
    }
}
