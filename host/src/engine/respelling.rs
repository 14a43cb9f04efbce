//! The commonest ways in which the API server stores a value of a built-in kind otherwise than it
//! was sent. Knowing them beforehand keeps a restart, or a preview, from taking them for drift.

use serde_json::Value;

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

/// Whether two values at a JSON pointer mean the same.
pub fn is_respelt(path: &str, sent: &Value, stored: &Value) -> bool {
    let Some(in_spec) = path.strip_prefix("/spec/") else { return false };
    let mut segments = in_spec.rsplit('/');
    let (field, parent) =
        (segments.next().unwrap_or_default(), segments.next().unwrap_or_default());
    if stored.is_null() {
        return OMITTED_IF_ZERO.contains(&field) && (*sent == 0 || *sent == false);
    }
    (field == "sizeLimit" || MAPS_OF_QUANTITIES.contains(&parent))
        && quantity(sent)
            .zip(quantity(stored))
            .is_some_and(|(a, b)| (a - b).abs() <= a.abs() * 1e-15)
}

fn quantity(value: &Value) -> Option<f64> {
    let Some(text) = value.as_str() else { return value.as_f64() };
    let number = text.trim_end_matches(char::is_alphabetic);
    let power =
        |unit: &str, units: &str| Some(units.find(unit).filter(|_| unit.len() == 1)? as i32);
    let unit = &text[number.len()..];
    let scale = match unit.strip_suffix('i') {
        _ if unit.is_empty() => 1.0,
        Some(binary) => 1024_f64.powi(power(binary, " KMGTPE")?),
        None => 1000_f64.powi(power(unit, "num kMGTPE")? - 3),
    };
    Some(number.parse::<f64>().ok()? * scale)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_quantity_is_the_same_in_any_unit_where_a_quantity_belongs() {
        let cpu = "/spec/resources/limits/cpu";
        for (sent, stored) in
            [(json!(0.1), "100m"), (json!(2), "2"), (json!("1024Mi"), "1Gi"), (json!("1e3"), "1k")]
        {
            assert!(is_respelt(cpu, &sent, &json!(stored)), "{sent}");
            assert!(!is_respelt("/data/limits/cpu", &sent, &json!(stored)), "{sent}");
        }
        for (sent, stored) in
            [("1G", "1Gi"), ("100m", "101m"), ("1x", "1"), ("1m", "1M"), ("a", "b")]
        {
            assert!(!is_respelt(cpu, &json!(sent), &json!(stored)), "{sent}");
        }
    }

    #[test]
    fn only_a_zero_that_is_the_default_may_be_absent() {
        assert!(is_respelt("/spec/minReadySeconds", &json!(0), &Value::Null));
        assert!(!is_respelt("/spec/minReadySeconds", &json!(5), &Value::Null));
        assert!(!is_respelt("/spec/allowPrivilegeEscalation", &json!(false), &Value::Null));
    }
}
