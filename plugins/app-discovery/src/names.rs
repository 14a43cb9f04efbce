//! kAppNav's rules for turning any text into a name or a label. Objects that it made are found
//! again only if these give the same results.

const MAX_NAME: usize = 253;
const MAX_LABEL: usize = 63;

pub fn object_name(text: &str) -> String {
    let mut bytes = cleaned(&text.to_ascii_lowercase(), b".-");
    bytes.dedup_by(|next, previous| (*next, *previous) == (b'.', b'.'));
    ended(bytes, MAX_NAME)
}

pub fn label_value(text: &str) -> String {
    ended(cleaned(text, b".-_"), MAX_LABEL)
}

pub fn label_key(text: &str) -> String {
    match text.split_once('/') {
        Some((prefix, name)) => format!("{}/{}", object_name(prefix), label_value(name)),
        None => label_value(text),
    }
}

fn cleaned(text: &str, punctuation: &[u8]) -> Vec<u8> {
    let allowed = |byte: &u8| byte.is_ascii_alphanumeric() || punctuation.contains(byte);
    let start = (!text.starts_with(|c: char| c.is_ascii_alphanumeric())).then_some(b'0');
    let rest = text.bytes().map(|byte| if allowed(&byte) { byte } else { b'.' });
    start.into_iter().chain(rest).collect()
}

fn ended(mut bytes: Vec<u8>, limit: usize) -> String {
    bytes.truncate(limit);
    if !bytes.last().is_some_and(u8::is_ascii_alphanumeric) {
        if bytes.len() == limit {
            bytes.truncate(limit - 2);
        }
        bytes.push(b'0');
    }
    bytes.into_iter().map(char::from).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use trimtab_sdk::Selector;

    use super::*;

    #[test]
    fn text_becomes_a_name_or_a_label() {
        assert_eq!(object_name("_My  Café!"), "0.my.caf.0");
        assert_eq!(label_value("_My  Café!"), "0_My..Caf...0");
        assert_eq!(label_key("Acme  Inc/My App"), "acme.inc/My.App");
        assert_eq!(object_name(&"a".repeat(300)).len(), 253);
        assert_eq!(label_value(&format!("{}-b", "a".repeat(62))), format!("{}0", "a".repeat(61)));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_gives_a_valid_label_that_stays_as_it_is(text in "[aZ9._/ é-]{0,70}") {
            let (key, value) = (label_key(&text), label_value(&text));
            prop_assert!(Selector::label(&key, &value).is_ok(), "{key}={value}");
            prop_assert_eq!(label_value(&value), value);
            prop_assert_eq!(object_name(&object_name(&text)), object_name(&text));
        }
    }
}
