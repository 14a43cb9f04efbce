//! Files as people save them.

use serde_json::json;
use trimtab_yaml::to_string;

use crate::{lines, read};

fn saved_in_every_way(text: &str) -> Vec<Vec<u8>> {
    let mut files = Vec::new();
    for line_break in ["\n", "\r\n", "\r"] {
        for mark in ["", "\u{FEFF}"] {
            let text = format!("{mark}{}", text.replace('\n', line_break));
            files.push(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
            files.push(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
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
        assert_eq!(read(file), [json!({"a": 1}), json!({"b": 2})], "{file:?}");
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
