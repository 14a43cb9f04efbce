//! The commonest ways in which the API server rewrites a value of a built-in kind. Knowing them
//! beforehand keeps a restart, or `trimtab diff`, from taking them for drift.

use serde_json::Value;
use trimtab_quantity::Quantity;

/// Fields for which absent means zero. For others, such as `allowPrivilegeEscalation`, it does not.
const OMITTED_IF_ZERO: [&str; 12] = [
    "hostIPC",
    "hostNetwork",
    "hostPID",
    "hostPort",
    "initialDelaySeconds",
    "minReadySeconds",
    "paused",
    "publishNotReadyAddresses",
    "readOnly",
    "stdin",
    "stdinOnce",
    "tty",
];

const MAPS_OF_QUANTITIES: [&str; 3] = ["hard", "limits", "requests"];

/// Returns whether two values at a JSON pointer mean the same.
pub fn is_known_rewrite(path: &str, sent: &Value, live: &Value) -> bool {
    let Some(in_spec) = path.strip_prefix("/spec/") else { return false };
    let mut segments = in_spec.rsplit('/');
    let field = segments.next().unwrap_or_default();
    let parent = segments.next().unwrap_or_default();
    if live.is_null() {
        return OMITTED_IF_ZERO.contains(&field) && (*sent == 0 || *sent == false);
    }
    (field == "sizeLimit" || MAPS_OF_QUANTITIES.contains(&parent))
        && quantity(sent).is_some_and(|sent| Some(sent) == quantity(live))
}

fn quantity(value: &Value) -> Option<Quantity> {
    match value {
        Value::String(text) => text.parse().ok(),
        Value::Number(number) => number.to_string().parse().ok(),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_quantity_is_the_same_in_any_unit_where_a_quantity_belongs() {
        let cpu = "/spec/resources/limits/cpu";
        for (sent, live) in
            [(json!(0.1), "100m"), (json!(2), "2"), (json!("1024Mi"), "1Gi"), (json!("1e3"), "1k")]
        {
            assert!(is_known_rewrite(cpu, &sent, &json!(live)), "{sent}");
            assert!(!is_known_rewrite("/data/limits/cpu", &sent, &json!(live)), "{sent}");
        }
        for (sent, live) in [("1G", "1Gi"), ("100m", "101m"), ("1x", "1"), ("1m", "1M"), ("a", "b")]
        {
            assert!(!is_known_rewrite(cpu, &json!(sent), &json!(live)), "{sent}");
        }
    }

    #[test]
    fn only_a_zero_that_is_the_default_may_be_absent() {
        assert!(is_known_rewrite("/spec/minReadySeconds", &json!(0), &Value::Null));
        assert!(!is_known_rewrite("/spec/minReadySeconds", &json!(5), &Value::Null));
        assert!(!is_known_rewrite("/spec/allowPrivilegeEscalation", &json!(false), &Value::Null));
    }
}
