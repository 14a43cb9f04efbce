//! Cuts a stream of JSON into its objects, so that a list is never in memory as a whole.

/// The API server stores objects that are nested far deeper than serde_json, here or in a guest,
/// will parse. This leaves room for the envelopes that an object is passed in.
const MAX_DEPTH: usize = 100;

/// This string stands in for whatever lies deeper than [`MAX_DEPTH`].
pub(super) const TOO_DEEP: &str = "(nested too deeply for trimtab)";

#[derive(Default)]
pub(super) struct Splitter {
    /// The number of brackets that are open around a piece.
    level: usize,
    /// Whether a bracket that opens at that level starts a piece.
    among_pieces: bool,
    depth: usize,
    in_string: bool,
    escaped: bool,
    piece: Vec<u8>,
    rest: Vec<u8>,
}

impl Splitter {
    /// Returns a splitter for one value after another, as a watch sends them.
    pub fn values() -> Self {
        Self { among_pieces: true, ..Self::default() }
    }

    /// Returns a splitter for the items of a list.
    pub fn items() -> Self {
        Self { level: 2, ..Self::default() }
    }

    /// Returns all that was not in a piece, with a `0` for each piece.
    pub fn rest(&self) -> &[u8] {
        &self.rest
    }

    /// Takes the next bytes of the stream, and calls `each` with every piece that they complete.
    pub fn push<E>(
        &mut self,
        mut bytes: &[u8],
        mut each: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        while !bytes.is_empty() {
            let plain = match (self.in_string, self.escaped) {
                (true, true) => Some(0),
                (true, false) => bytes.iter().position(|byte| matches!(byte, b'"' | b'\\')),
                (false, _) => bytes.iter().position(|byte| b"\"{}[]".contains(byte)),
            };
            let (run, after) = bytes.split_at(plain.unwrap_or(bytes.len()));
            self.keep(run);
            let Some((&byte, after)) = after.split_first() else { break };
            bytes = after;
            if self.step(byte) {
                each(&self.piece)?;
                self.piece.clear();
            }
        }
        Ok(())
    }

    /// Takes a byte that has a meaning. Returns whether it ends a piece.
    fn step(&mut self, byte: u8) -> bool {
        match byte {
            _ if self.escaped => self.escaped = false,
            b'\\' => self.escaped = true,
            b'"' => self.in_string = !self.in_string,
            b'{' | b'[' => {
                if self.depth + 1 == self.level {
                    self.among_pieces = byte == b'[';
                } else if self.depth == self.level + MAX_DEPTH {
                    self.keep(format!("\"{TOO_DEEP}\"").as_bytes());
                }
                self.depth += 1;
            }
            _ => {
                let was_in_piece = self.in_piece();
                self.keep(&[byte]);
                self.depth = self.depth.saturating_sub(1);
                let ended = was_in_piece && !self.in_piece();
                if ended {
                    self.keep(b"0");
                }
                return ended;
            }
        }
        self.keep(&[byte]);
        false
    }

    fn in_piece(&self) -> bool {
        self.among_pieces && self.depth > self.level
    }

    fn keep(&mut self, bytes: &[u8]) {
        if self.depth > self.level + MAX_DEPTH {
            return;
        }
        if self.in_piece() {
            self.piece.extend_from_slice(bytes);
        } else if self.level > 0 {
            self.rest.extend_from_slice(bytes);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    fn split(splitter: &mut Splitter, text: &str, chunk: usize) -> Vec<Value> {
        let mut pieces = Vec::new();
        for bytes in text.as_bytes().chunks(chunk) {
            let keep = |piece: &[u8]| serde_json::from_slice(piece).map(|value| pieces.push(value));
            splitter.push(bytes, keep).unwrap();
        }
        pieces
    }

    proptest! {
        #[test]
        fn pieces_are_the_same_wherever_the_chunks_end(
            texts in prop::collection::vec(r#"[\\"{}\[\]é\n,]{0,6}"#, 0..4),
            chunk in 1..40_usize,
        ) {
            let items: Vec<_> = texts.iter().map(|text| json!({text: [text, {"a": []}]})).collect();
            let metadata = json!({"continue": texts.concat(), "nested": {"b": [1]}});
            let list = json!({"items": items, "metadata": metadata}).to_string();
            let mut splitter = Splitter::items();
            prop_assert_eq!(&split(&mut splitter, &list, chunk), &items);
            let rest: Value = serde_json::from_slice(splitter.rest()).unwrap();
            prop_assert_eq!(&rest["metadata"], &metadata);

            let lines: String = items.iter().map(|item| format!("{item}\n")).collect();
            prop_assert_eq!(split(&mut Splitter::values(), &lines, chunk), items);
        }
    }

    #[test]
    fn only_what_lies_too_deep_is_cut() {
        let nested = |depth, core| format!("{}{core}{}", "[".repeat(depth), "]".repeat(depth));
        let read = |text: String| split(&mut Splitter::values(), &text, 7)[0].to_string();
        assert_eq!(read(nested(MAX_DEPTH, "1")), nested(MAX_DEPTH, "1"));
        assert_eq!(read(nested(5000, "\"]\"")), nested(MAX_DEPTH, &format!("\"{TOO_DEEP}\"")));
    }
}
