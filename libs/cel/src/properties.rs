//! Runs every function of the library on values at the edges of their types.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::json;

use crate::library::{Style, signatures};
use crate::{Expression, Variables};

const PRIVATE: &str = "hunter2";

#[rustfmt::skip]
const EDGES: [&str; 58] = [
    "0", "1", "-1", "3", "9223372036854775807", "-9223372036854775808", "18446744073709551615u",
    "0.5", "1e308", "(0.0 / 0.0)", "(-1.0 / 0.0)", "true", "null", "b'\\xff'", "self",
    "''", "'é😀é'", "'é'", "'%s%.99f%d%x'", "'%.9999999999999999999e'", "'(a*)*|'", "'-23:59'",
    "'+99999999999:0'", "'9e999999999999'", "'1e-2147483648'", "'9223372036854775807Ei'",
    "'9999999999999999999h'", "'.5ns'", "'::ffff:1.2.3.4/128'", "'https://[::1]:99999/%é?%=%'",
    "[]", "[1, 9223372036854775807]", "['é', self]", "[[1], 2.5, null]", "[1.0, 0.0 / 0.0, -1.0]",
    "{}", "{'a': 1, 2: []}", "optional.none()", "optional.of(self)", "type(1)",
    "timestamp('0001-01-01T00:00:00Z')", "timestamp('9999-12-31T23:59:59.999999999Z')",
    "duration('9223372036854775807ns')", "(duration('-9223372036854775807ns') - duration('1ns'))",
    "[duration('2000000h'), duration('2000000h')]", "quantity('9223372036854775807')",
    "quantity('-1n')", "quantity('9e28')", "quantity('0')", "ip('255.255.255.255')", "ip('::')",
    "cidr('0.0.0.0/0')", "cidr('::1/128')", "url('/')", "url('https://a:1/b?c=d&c')",
    "semver('18446744073709551615.0.0-a.1')", "format.dns1123Label()", "format.uri()",
];
const OPERATORS: [&str; 9] = ["+", "-", "*", "/", "%", "<", "==", "in", "||"];

fn spell(name: &str, style: Style, operands: &[String]) -> String {
    match style {
        Style::Function => format!("{name}({})", operands.join(", ")),
        Style::Method => format!("({}).{name}({})", operands[0], operands[1..].join(", ")),
    }
}

fn expression() -> impl Strategy<Value = String> {
    select(&EDGES).prop_map(String::from).prop_recursive(2, 8, 3, |inner| {
        let operands = || prop::collection::vec(inner.clone(), 4);
        prop_oneof![
            3 => (any::<Index>(), operands()).prop_map(|(which, operands)| {
                let (name, style, arity) = *which.get(&signatures().collect::<Vec<_>>());
                spell(name, style, &operands[..arity])
            }),
            1 => (select(&OPERATORS), operands()).prop_map(|(sign, x)| format!("({} {sign} {})", x[0], x[1])),
            1 => operands().prop_map(|x| format!("(-({}))", x[0])),
            1 => operands().prop_map(|x| format!("({})[{}]", x[0], x[1])),
        ]
    })
}

/// Any answer will do but a panic, or an error that quotes the object.
fn evaluate(source: &str) {
    let Ok(expression) = Expression::compile(source, &["self"]) else { return };
    let mut variables = Variables::new();
    let answer = std::panic::catch_unwind(move || {
        expression.eval_json(variables.bind_json("self", &json!(PRIVATE)))
    });
    let error = answer.unwrap_or_else(|_| panic!("{source} panics")).err();
    let error = error.map(|error| error.to_string()).unwrap_or_default();
    assert!(!error.contains(PRIVATE) || error.starts_with("no such key"), "{source}: {error}");
}

proptest! {
    /// One operand goes through every edge, since few have the type that a function wants.
    #[test]
    fn no_function_panics(which: Index, operands in prop::collection::vec(expression(), 4), at: Index) {
        let (name, style, arity) = *which.get(&signatures().collect::<Vec<_>>());
        for edge in EDGES {
            let mut operands = operands.clone();
            operands[at.index(arity.max(1))] = edge.into();
            evaluate(&spell(name, style, &operands[..arity]));
        }
    }

    #[test]
    fn no_function_panics_on_plain_edges(which: Index, rest in prop::collection::vec(select(&EDGES[..18]), 3)) {
        let (name, style, arity) = *which.get(&signatures().collect::<Vec<_>>());
        for first in EDGES {
            let operands: Vec<_> = [first].iter().chain(&rest).map(|edge| edge.to_string()).collect();
            evaluate(&spell(name, style, &operands[..arity]));
        }
    }

    #[test]
    fn no_operator_panics(left in expression(), sign in select(&OPERATORS)) {
        EDGES.iter().for_each(|right| evaluate(&format!("{left} {sign} {right}")));
    }
}

#[test]
fn every_edge_is_a_value() {
    for edge in EDGES {
        let expression = Expression::compile(&format!("[{edge}].size() == 1"), &["self"]).unwrap();
        assert_eq!(
            expression.eval_bool(Variables::new().bind_json("self", &json!(""))),
            Ok(true),
            "{edge}"
        );
    }
}
