//! Measures JSON without parsing it, since parsed JSON can take a hundred times its text's memory.

use http::StatusCode;

use super::error::ApiError;

/// A parsed mapping takes some 700 bytes however little it holds, and any other value some 50.
/// The largest objects that etcd stores have less than half as many of either.
const MAX_MAPPINGS: usize = 100_000;
const MAX_VALUES: usize = 500_000;

#[derive(Debug, Default, PartialEq)]
pub struct JsonShape {
    pub depth: usize,
    /// The mappings that are not empty.
    mappings: usize,
    values: usize,
}

impl JsonShape {
    /// The text need not be valid JSON.
    pub fn of(json: &str) -> Self {
        let mut shape = Self { values: 1, ..Self::default() };
        let mut bytes = json.bytes();
        let mut depth = 0_usize;
        let mut in_string = false;
        let mut previous = b' ';
        while let Some(byte) = bytes.next() {
            if in_string {
                match byte {
                    b'"' => in_string = false,
                    b'\\' => _ = bytes.next(),
                    _ => {}
                }
                continue;
            }
            match byte {
                _ if byte.is_ascii_whitespace() => continue,
                b'"' => in_string = true,
                b'[' | b'{' => depth += 1,
                b']' | b'}' => depth = depth.saturating_sub(1),
                _ => {}
            }
            if matches!(previous, b'[' | b'{' | b',') && !matches!(byte, b']' | b'}') {
                shape.values += 1;
                shape.mappings += usize::from(previous == b'{');
            }
            shape.depth = shape.depth.max(depth);
            previous = byte;
        }
        shape
    }
}

/// Refuses JSON that would take too much memory to parse. `what` names it in the error.
pub fn ensure_parsable(json: &str, what: impl std::fmt::Display) -> Result<(), ApiError> {
    let JsonShape { mappings, values, .. } = JsonShape::of(json);
    if mappings <= MAX_MAPPINGS && values <= MAX_VALUES {
        return Ok(());
    }
    let why = format!(
        "{what} has {values} values, of which {mappings} are mappings; \
         the limits are {MAX_VALUES} and {MAX_MAPPINGS}"
    );
    Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, why))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_outside_strings_counts() {
        let shape = JsonShape::of(r#"{"a": ["\"[[{,", { }, {"b\\": [1, 2]}], "c": []}"#);
        assert_eq!(shape, JsonShape { depth: 4, mappings: 2, values: 9 });
    }
}
