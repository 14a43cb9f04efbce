//! Lists give their items.

use serde_json::json;
use trimtab_yaml::{documents, objects};

use crate::{lines, read, refusal};

#[test]
fn items_inherit_the_type_wherever_the_list_states_it() {
    let expected = [json!({"apiVersion": "v1", "kind": "Pod", "a": 1}), json!({"kind": "Node"})];
    for file in [
        "kind: PodList\napiVersion: v1\nitems:\n- a: 1\n- kind: Node\n",
        "metadata: {kind: x}\nitems:\n\n- a: 1\n- kind: Node\nkind: PodList\napiVersion: v1\n",
        r#"{"apiVersion": "v1",
            "items":
            [
              {"a": 1},
              {"kind": "Node"}
            ], "kind": "PodList"}"#,
    ] {
        assert_eq!(read(file), expected, "{file}");
        assert_eq!(lines(file), [4, 5], "{file}");
    }
}

#[test]
fn a_plain_list_gives_its_items_no_type() {
    assert_eq!(read("{apiVersion: v1, kind: List, items: [{a: 1}]}"), [json!({"a": 1})]);
}

#[test]
fn lists_within_lists_are_flattened_in_order() {
    let file = "items: [{a: 1}, {kind: PodList, items: [{a: 2}, {a: 3}]}, {a: 4}]";
    let pod = |a| json!({"kind": "Pod", "a": a});
    assert_eq!(read(file), [json!({"a": 1}), pod(2), pod(3), json!({"a": 4})]);
}

#[test]
fn an_empty_list_gives_nothing() {
    assert!(read("kind: List\nitems: []\n---\nkind: List\nitems:\n").is_empty());
}

#[test]
fn items_share_anchors() {
    assert_eq!(read("items:\n- &x {a: 1}\n- <<: *x\n"), [json!({"a": 1}), json!({"a": 1})]);
}

#[test]
fn only_objects_expands_and_only_at_the_top() {
    let list = documents("items: [1]").next().unwrap().unwrap();
    assert_eq!(list.value, json!({"items": [1]}));
    assert_eq!(read("spec: {items: [1]}"), [json!({"spec": {"items": [1]}})]);
}

#[test]
fn an_item_is_handed_out_before_the_next_is_read() {
    let mut items = objects("kind: List\nitems:\n- kind: Pod\n- kind: .nan\n");
    assert_eq!(items.next().unwrap().unwrap().value, json!({"kind": "Pod"}));
    assert_eq!(items.next().unwrap().unwrap_err().line, 4);
}

#[test]
fn two_lists_without_a_separator_are_refused() {
    assert_eq!(refusal("items: [{}]\nitems: [{}]\n").line, 2);
}
