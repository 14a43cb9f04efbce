//! What holds for any value and any bytes.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};
use trimtab_yaml::{decode, documents, line_of, to_string};

use crate::results;

/// Text made of what means something in YAML or JSON, which random characters would rarely hit.
fn tricky_text(pieces: usize) -> impl Strategy<Value = String> {
    let syntax = "\n|\n  |\r| |\t|: |:|- |-|? |#|,|[|]|{|}|\"|'|\\|>|---|...|%|!|!!int |&a |*a|<<|~|=|/|*|\
        y|no|null|0|1|9|0x|0b|.|e|_|+|a|items|kind|\u{85}|\u{A0}|\u{2028}|\u{FEFF}|é|😀";
    let piece = prop_oneof![
        20 => select(syntax.split('|').chain(["|"]).collect::<Vec<_>>()).prop_map(String::from),
        1 => any::<char>().prop_map(String::from),
    ];
    prop::collection::vec(piece, 0..pieces).prop_map(|pieces| pieces.concat())
}

pub fn any_value() -> impl Strategy<Value = Value> {
    let is_no_integer = |float: &f64| float.fract() != 0.0 || float.abs() > 1e19;
    let leaf = prop_oneof![
        1 => Just(Value::Null),
        1 => any::<bool>().prop_map(Value::from),
        1 => any::<i64>().prop_map(Value::from),
        1 => any::<f64>().prop_filter("whole", is_no_integer).prop_map(Value::from),
        10 => tricky_text(6).prop_map(Value::from),
    ];
    let key = || prop_oneof![50 => tricky_text(4), 1 => Just("k".repeat(1100))];
    leaf.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((key(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #[test]
    fn a_value_reads_back_from_yaml_and_from_json(value in any_value()) {
        let mut files = vec![to_string(&value)];
        if value.is_object() || value.is_array() {
            files.extend([format!("{value}"), format!("{value:#}")]);
        }
        for file in files {
            let read = documents(&file).next().transpose().unwrap();
            prop_assert_eq!(&read.map(|read| read.value).unwrap_or_default(), &value, "{}", file);
        }
    }

    /// Damage to a sound file reaches deeper into the reader than random text does.
    #[test]
    fn a_damaged_file_reads_the_same_however_it_is_saved(
        values in prop::collection::vec(any_value(), 1..3),
        as_json: bool,
        (at, cut, inserted) in (any::<Index>(), 0..4_usize, tricky_text(3)),
    ) {
        let items = values.iter().map(|value| json!({"apiVersion": "v1", "kind": "K", "spec": value}));
        let list = json!({"apiVersion": "v1", "kind": "List", "items": Value::from_iter(items)});
        let sound = if as_json { format!("{list:#}") } else { to_string(&list) };
        let mut chars: Vec<_> = sound.chars().collect();
        let at = 1 + at.index(chars.len() - 1);
        chars.splice(at..chars.len().min(at + cut), inserted.chars().filter(|c| !"\r\0".contains(*c)));
        let file = String::from_iter(chars);
        let read = |bytes: &[u8]| -> Result<Vec<_>, _> {
            let found = results(bytes).into_iter().map(|read| read.map(|object| (object.line, object.value)));
            found.map(|read| read.map_err(|error| error.line)).collect()
        };
        let windows = format!("\u{FEFF}{}", file.replace('\n', "\r\n"));
        let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        prop_assert_eq!(read(windows.as_bytes()), read(file.as_bytes()), "{}", file);
        prop_assert_eq!(read(file.replace('\n', "\r").as_bytes()), read(file.as_bytes()), "{}", file);
        prop_assert_eq!(read(&utf16), read(file.as_bytes()), "{}", file);
    }

    #[test]
    fn any_file_gives_objects_or_an_error_at_one_of_its_lines(
        file in prop_oneof![4 => tricky_text(30).prop_map(Vec::from), 1 => any::<Vec<u8>>()],
        path in tricky_text(4),
    ) {
        let last = 2 + file.iter().filter(|byte| b"\r\n".contains(byte)).count();
        let lines = results(&file).into_iter().map(|read| read.map_or_else(|e| e.line, |object| object.line));
        for line in lines.chain(decode(&file).ok().and_then(|text| line_of(&text, &path))) {
            prop_assert!((1..=last).contains(&line));
        }
    }
}
