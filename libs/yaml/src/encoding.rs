//! Turns a file's bytes into text.

use std::borrow::Cow;

use crate::Error;

/// UTF-8, the usual case, is not copied. A byte order mark stays, for `split` to skip.
pub(crate) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    // Without a byte order mark, UTF-16 shows in the zero byte of its first, ASCII, character.
    let text = match bytes {
        [0xFF, 0xFE, ..] | [1..=0x7F, 0, ..] => Cow::Owned(utf16(bytes, u16::from_le_bytes)?),
        [0xFE, 0xFF, ..] | [0, 1..=0x7F, ..] => Cow::Owned(utf16(bytes, u16::from_be_bytes)?),
        _ => Cow::Borrowed(
            str::from_utf8(bytes).map_err(|error| not_text(&bytes[..error.valid_up_to()]))?,
        ),
    };
    if let Some(nul) = text.find('\0') {
        return Err(not_text(text[..nul].as_bytes()));
    }
    if text.contains('\r') && !text.trim_end().contains('\n') {
        return Ok(Cow::Owned(text.replace("\r\n", "\n").replace('\r', "\n")));
    }
    Ok(text)
}

pub(crate) fn line_breaks(text: &[u8]) -> usize {
    text.iter().filter(|byte| **byte == b'\n').count()
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Error> {
    let (pairs, odd_byte) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(character.map_err(|_| not_text(text.as_bytes()))?);
    }
    if odd_byte.is_empty() { Ok(text) } else { Err(not_text(text.as_bytes())) }
}

fn not_text(before: &[u8]) -> Error {
    Error::new(1 + line_breaks(before), "not UTF-8 or UTF-16 text; save the file as UTF-8")
}
