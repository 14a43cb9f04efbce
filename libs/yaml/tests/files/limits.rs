//! Each limit, from both sides.

use trimtab_yaml::objects;

use crate::{read, refusal};

const MIB: usize = 1 << 20;

fn object_of(bytes: usize) -> String {
    format!("{{\"a\": \"{}\"}}", "x".repeat(bytes - 1))
}

#[test]
fn an_object_may_hold_16_mib() {
    assert_eq!(read(object_of(16 * MIB)).len(), 1);
    let error = refusal(format!("\n{}", object_of(16 * MIB + 1)));
    assert_eq!(error.to_string(), "line 2: an object is larger than 16 MiB");
}

#[test]
fn a_list_may_be_larger_than_an_object() {
    let list = format!("{{\"items\": [{0}, {0}]}}", object_of(9 * MIB));
    assert_eq!(read(list).len(), 2);
}

#[test]
fn an_object_may_hold_a_million_values() {
    let array = |values: usize| format!("[{}\"\"]", "[],".repeat(values - 2));
    assert_eq!(read(array(1_000_000)).len(), 1);
    assert!(refusal(array(1_000_001)).message.contains("more than 1000000 values"));
}

#[test]
fn nesting_stops_at_100_levels() {
    for (open, close) in [("[", "]"), ("{\"a\":", "}"), ("{a: ", "}"), ("- ", "")] {
        let nested = |depth| format!("{}1{}", open.repeat(depth), close.repeat(depth));
        let in_envelope = format!("[[[[[[[[{}]]]]]]]]", read(nested(100))[0]);
        serde_json::from_str::<serde_json::Value>(&in_envelope).unwrap();
        for depth in [101, 100_000] {
            assert_eq!(refusal(nested(depth)).message, "nested more than 100 levels deep");
        }
    }
}

#[test]
fn aliases_cannot_nest_past_the_limit() {
    let levels: String = (0..100).map(|n| format!("k{n}: &a{} [*a{n}]\n", n + 1)).collect();
    assert!(refusal(format!("k: &a0 1\n{levels}")).message.contains("nested"));
}

/// Expands to ten to the power of `levels` strings.
fn alias_bomb(levels: usize) -> String {
    let level = |n| format!("k{n}: &a{} [{}]\n", n + 1, format!("*a{n},").repeat(10));
    format!("k: &a0 {}\n{}", "x".repeat(100), (0..levels).map(level).collect::<String>())
}

#[test]
fn alias_expansion_is_bounded_for_the_whole_file() {
    assert_eq!(read(alias_bomb(4)).len(), 1);
    assert_eq!(refusal(alias_bomb(30)).message, "aliases expand the file too far");
    let many = (alias_bomb(4) + "---\n").repeat(1000);
    assert!(objects(&many).count() < 20);
    assert_eq!(refusal(many).message, "aliases expand the file too far");
}

#[test]
fn anchors_cannot_hold_a_whole_dump_in_memory() {
    let item = format!("- a: {}\n", "x".repeat(MIB));
    assert!(refusal(format!("items: &all\n{}", item.repeat(17))).message.contains("anchors hold"));
}
