//! Turns a file's bytes into text.

use std::borrow::Cow;

use crate::error::Error;
use crate::lines::count_line_ends;

/// Returns the text of a file in UTF-8, or in UTF-16 with a byte order mark, without the mark.
/// UTF-8 is not copied. As in kubectl, UTF-16 with no mark is an error.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed {
        // The decoder reports no position, but it leaves U+FFFD in place of malformed bytes.
        let before = text.split([char::REPLACEMENT_CHARACTER, '\0']).next();
        return Err(not_text(before.unwrap_or_default()));
    }
    refuse_nul(&text)?;
    Ok(text)
}

/// Refuses NUL, which neither YAML nor JSON allows. UTF-16 with no byte order mark is full of them.
pub(crate) fn refuse_nul(text: &str) -> Result<(), Error> {
    text.split_once('\0').map_or(Ok(()), |(before, _)| Err(not_text(before)))
}

fn not_text(before: &str) -> Error {
    let message = "neither UTF-8 text nor UTF-16 with a byte order mark; save the file as UTF-8";
    Error::new(1 + count_line_ends(before), message)
}
