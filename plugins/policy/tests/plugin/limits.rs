//! Policies that are too costly, too deep or too large.

use super::*;

/// Each variable is this expression of the one before it, which it calls `@`.
fn chained(count: usize, link: &str) -> Value {
    let variable = |at: usize| {
        let before =
            at.checked_sub(1).map_or("'a'".into(), |before| format!("variables.v{before}"));
        json!({"name": format!("v{at}"), "expression": link.replace('@', &before)})
    };
    (0..count).map(variable).collect()
}

#[test]
fn a_policy_that_is_too_deep_or_too_large_is_refused_with_its_limit() {
    for (policy, cause) in [
        (json!({"variables": chained(600, "@")}), "more than 500 levels deep"),
        (json!({"variables": chained(1001, "1")}), "at most 1000 variables"),
        (json!({"validations": vec![json!({"expression": "true"}); 5001]}), "more than 5000 items"),
        (validating(&format!("'{}' == ''", "a".repeat(100_000))), "longer than 100000 characters"),
        (
            json!({"validations": [{"expression": "true", "message": "a".repeat(3 << 20)}]}),
            "limit of 3 MiB",
        ),
    ] {
        let refusal = load(&bound("p", policy, json!({}))).err().unwrap().to_string();
        assert!(refusal.contains(cause), "{refusal:.200}");
    }
}

#[test]
fn expressions_that_each_fit_stop_together_at_the_bindings_budget() {
    // A search costs the product of the lengths, so this is some 800,000 with little real work.
    let validation =
        json!({"expression": format!("!object.spec.a.matches('{}')", "b".repeat(400))});
    let outcome = |count| {
        let policy = json!({"validations": vec![validation.clone(); count]});
        denials(
            &load(&bound("p", policy, json!({}))).unwrap(),
            &pod(json!({"a": "a".repeat(80_000)})),
        )
    };
    assert!(outcome(12).is_empty());
    assert!(outcome(13)[0].contains("running out of cost budget"));
}

#[test]
fn an_operation_on_a_vast_value_is_stopped_before_it_starts() {
    for (expression, variables) in [
        ("variables.v59 == variables.v59", chained(60, "dyn([@, @])")),
        ("sets.contains(variables.v0, variables.v0)", chained(1, "lists.range(9000)")),
    ] {
        let mut policy = validating(expression);
        policy["variables"] = variables;
        let denial =
            denials(&load(&bound("p", policy, json!({}))).unwrap(), &pod(json!({}))).remove(0);
        assert!(denial.contains("cost limit exceeded"), "{denial}");
    }
}

#[test]
fn a_patch_that_doubles_at_each_step_is_stopped() {
    let copies =
        (0..40).map(|at| format!("JSONPatch{{op: 'copy', from: '/spec', path: '/spec/a{at}'}}"));
    for (expression, changes, cause) in [
        (format!("[{}]", Vec::from_iter(copies).join(", ")), json!({}), "copies too much"),
        (
            "Object{spec: variables.v39}".into(),
            json!({"variables": chained(40, "dyn([@, @])")}),
            "larger than 3 MiB",
        ),
    ] {
        let harness = load(&mutating("p", &expression, changes)).unwrap();
        let denial = denials(&harness, &pod(json!({"nodeName": "a".repeat(9000)}))).remove(0);
        assert!(denial.contains(cause), "{denial}");
    }
}

#[test]
fn a_named_time_zone_follows_its_daylight_saving() {
    let hour = |month| format!("timestamp('2026-{month}-01T12:00:00Z').getHours('Europe/Paris')");
    let policy = validating(&format!("{} == 13 && {} == 14", hour("01"), hour("07")));
    assert!(denials(&load(&bound("p", policy, json!({}))).unwrap(), &pod(json!({}))).is_empty());
}
