//! Produces events from JSON that serde_json has already found well-formed. serde_json itself can
//! neither pause between a list's items nor tell their lines.

use std::borrow::Cow;

use super::event::Event;
use crate::error::Error;
use crate::lines::ends_line;
use crate::scalar::Scalar;
use crate::split::{Source, invalid_json};

pub(super) struct Tokens<'a> {
    rest: &'a str,
    pub line: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(source: Source<'a>) -> Self {
        Self { rest: source.text, line: source.line }
    }

    pub fn next(&mut self) -> Result<Event<'a>, Error> {
        let start = self.rest.bytes().enumerate().position(|(at, byte)| {
            self.line += usize::from(ends_line(self.rest, at));
            !matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b',' | b':')
        });
        self.rest = &self.rest[start.ok_or_else(|| Error::new(self.line, "unexpected end"))?..];
        let bracket = match self.rest.as_bytes()[0] {
            b'{' => Event::Mapping,
            b'[' => Event::Sequence,
            b'}' | b']' => Event::End,
            b'"' => return self.string().map(|text| Event::Scalar(Scalar::Text(text))),
            _ => return self.literal().map(Event::Scalar),
        };
        self.take(1);
        Ok(bracket)
    }

    fn string(&mut self) -> Result<Cow<'a, str>, Error> {
        let bytes = self.rest.as_bytes();
        let (mut end, mut has_escapes) = (1, false);
        while bytes[end] != b'"' {
            has_escapes |= bytes[end] == b'\\';
            end += if bytes[end] == b'\\' { 2 } else { 1 };
        }
        let quoted = self.take(end + 1);
        if has_escapes {
            serde_json::from_str(quoted).map_err(|error| invalid_json(self.line, &error))
        } else {
            Ok(Cow::Borrowed(&quoted[1..end]))
        }
    }

    fn literal(&mut self) -> Result<Scalar<'a>, Error> {
        let end = self.rest.find([',', ']', '}', ' ', '\t', '\r', '\n']);
        match Scalar::plain(self.take(end.unwrap_or(self.rest.len())).into()) {
            Scalar::Text(_) => Err(Error::new(self.line, "invalid JSON: number out of range")),
            scalar => Ok(scalar),
        }
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }
}
