//! Files as people save them.

use serde_json::json;
use trimtab_yaml::{decode, to_string};

use crate::{LINE_ENDS, lines, read};

fn utf16(text: &str) -> [Vec<u8>; 2] {
    [u16::to_le_bytes, u16::to_be_bytes].map(|order| text.encode_utf16().flat_map(order).collect())
}

fn saved_in_every_way(text: &str) -> Vec<Vec<u8>> {
    let mut files = Vec::new();
    for line_break in LINE_ENDS {
        for mark in ["", "\u{FEFF}"] {
            let text = format!("{mark}{}", text.replace('\n', line_break));
            if !mark.is_empty() {
                files.extend(utf16(&text));
            }
            files.push(text.trim_end().into());
            files.push(text.into());
        }
    }
    files
}

#[test]
fn encodings_and_line_breaks_change_neither_values_nor_lines() {
    let yaml = "# note\nname: é😀\n--- # next\ntext: |\n  a\n  b\n";
    let json = "\n{\"name\": \"é😀\"}\n\n{\n\t\"text\": \"a\\nb\\n\"\n}\n";
    for file in [yaml, json].into_iter().flat_map(saved_in_every_way) {
        assert_eq!(read(&file), [json!({"name": "é😀"}), json!({"text": "a\nb\n"})], "{file:?}");
        assert_eq!(lines(&file), [2, 4], "{file:?}");
    }
}

#[test]
fn utf16_with_no_byte_order_mark_is_refused() {
    for file in ["a: 1\n", "# note\na: é\n", "{\"a\": 1}"].into_iter().flat_map(utf16) {
        assert_eq!(
            decode(&file).unwrap_err().to_string(),
            "line 1: neither UTF-8 text nor UTF-16 with a byte order mark; save the file as UTF-8",
        );
    }
}

#[test]
fn a_replacement_character_that_was_written_is_text() {
    for file in saved_in_every_way("a: \u{FFFD}\n") {
        assert_eq!(read(file), [json!({"a": "\u{FFFD}"})]);
    }
}

#[test]
fn every_line_end_is_a_line_feed_in_a_scalar() {
    let yaml = "a: |+\n  x\n\nb: >\n  x\n  y\n\n  z\nc: \"x\n\n  y\\\n  z\"\nd: x\n  y\n";
    let expected = [json!({"a": "x\n\n", "b": "x y\nz\n", "c": "x\nyz", "d": "x y"})];
    for file in saved_in_every_way(yaml) {
        assert_eq!(read(&file), expected, "{file:?}");
    }
}

#[test]
fn one_file_may_mix_line_ends() {
    let file =
        "# note\r{\"a\":1}\r\n{\"a\":2}\r{\"a\":3}\n---\ra: 4\r---\r\nitems:\n- a: 5\r- a: 6";
    assert_eq!(read(file), [1, 2, 3, 4, 5, 6].map(|a| json!({"a": a})));
    assert_eq!(lines(file), [2, 3, 4, 6, 9, 10]);
}

#[test]
fn documents_may_be_separated_in_any_usual_way() {
    for file in [
        "---\n---\n# only a comment\n---\na: 1\n---\n\n---\nnull\n---\nb: 2\n---",
        "%YAML 1.1\n---\na: 1\n...\n%YAML 1.1\n---\nb: 2\n...\n",
        "  a: 1\n---#comment\n    b: 2",
        "\u{FEFF}a: 1\n\u{FEFF}---\n\u{FEFF}b: 2",
        "--- {a: 1}\n--- !!map\nb: 2",
        "{a: 1}\n---\n{\"b\": 2,}",
        "{\"a\":1}{\"b\":2}",
        "{\"a\":1}\n\u{FEFF}{\"b\":2}\n",
        "{\"a\":1} # comment\n---\nb: 2",
    ] {
        for file in LINE_ENDS.map(|line_end| file.replace('\n', line_end)) {
            assert_eq!(read(&file), [json!({"a": 1}), json!({"b": 2})], "{file:?}");
        }
    }
}

#[test]
fn a_file_without_content_has_no_documents() {
    for file in ["", "\n \t\n", "\u{FEFF}", "# comment", "---", "---\n...\n"] {
        assert!(read(file).is_empty(), "{file:?}");
    }
}

#[test]
fn an_indented_separator_is_text() {
    assert_eq!(read("a: |\n  x\n  ---\n  y\n"), [json!({"a": "x\n---\ny\n"})]);
}

#[test]
fn thousands_of_documents_keep_their_lines() {
    let file = "a: &x 1\nb: *x\n---\n".repeat(5000);
    assert_eq!(lines(file), (1..15_000).step_by(3).collect::<Vec<_>>());
}

#[test]
fn output_has_the_layout_of_kubectl() {
    let yaml = "\
args:
- --port=80
- \"yes\"
- \"0644\"
- \"2024-01-02T03:04:05Z\"
empty: {}
ports:
- cpu: 500m
  nested:
  - - 1
    - null
script: |
  one

    two
terminal: \"\\u001B[2J\"
";
    assert_eq!(to_string(&read(yaml)[0]), yaml);
}
