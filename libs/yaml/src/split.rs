//! Cuts a file into documents, and tells JSON from YAML.

use serde::de::IgnoredAny;

use crate::error::Error;
use crate::lines::{count_line_ends, lines};

const BOM: char = '\u{FEFF}';

/// The text of one document.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub text: &'a str,
    /// The line of the file on which `text` starts.
    pub line: usize,
    /// Whether `text` is one well-formed JSON value.
    pub is_json: bool,
}

pub(crate) struct Splitter<'a> {
    rest: &'a str,
    line: usize,
    /// What directly follows JSON must be JSON, or a broken line of JSON Lines could pass as YAML.
    after_json: bool,
}

impl<'a> Splitter<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, line: 1, after_json: false }
    }

    pub fn next_source(&mut self) -> Result<Option<Source<'a>>, Error> {
        self.skip_to_content();
        if self.rest.is_empty() {
            return Ok(None);
        }
        let json = self.json_length()?;
        self.after_json = json.is_some();
        let line = self.line;
        let text = self.take(json.unwrap_or_else(|| self.yaml_length()));
        Ok(Some(Source { text, line, is_json: json.is_some() }))
    }

    /// Skips blank lines, comments, directives and separators, but not the content's indentation.
    fn skip_to_content(&mut self) {
        while !self.rest.is_empty() {
            // Joining files leaves byte order marks in the middle.
            self.rest = self.rest.trim_start_matches(BOM);
            let content = self.rest.trim_start_matches([' ', '\t']);
            if let Some(rest) = after_separator(self.rest) {
                (self.rest, self.after_json) = (rest, false);
            } else if content.is_empty()
                || content.starts_with(['\r', '\n', '#'])
                || self.rest.starts_with("%YAML ")
            {
                self.take(lines(self.rest).next().map_or(0, str::len));
            } else {
                return;
            }
        }
    }

    /// Returns the length of the JSON value that comes next, or `None` for YAML, which may also
    /// start with a bracket.
    fn json_length(&self) -> Result<Option<usize>, Error> {
        let content = self.rest.trim_start();
        if !self.after_json && !content.starts_with(['{', '[']) && !is_json_comment(content) {
            return Ok(None);
        }
        let mut values = serde_json::Deserializer::from_str(self.rest).into_iter::<IgnoredAny>();
        let error = match values.next() {
            Some(Ok(_)) => return Ok(Some(values.byte_offset())),
            Some(Err(error)) => error,
            None => return Ok(None),
        };
        let end = self.bytes_read(&error);
        let line = self.line + count_line_ends(&self.rest[..self.rest.floor_char_boundary(end)]);
        if self.is_comment_at(end.saturating_sub(1)) {
            // YAML would take the comment for part of a key or a value.
            Err(Error::new(line, "invalid JSON: it allows no comments"))
        } else if self.after_json || error.is_eof() {
            Err(invalid_json(line, &error))
        } else {
            Ok(None)
        }
    }

    /// Returns how far serde_json read. Its own line number is of no use, since it counts only LF.
    fn bytes_read(&self, error: &serde_json::Error) -> usize {
        let earlier = self.rest.split_inclusive('\n').take(error.line().saturating_sub(1));
        earlier.map(str::len).sum::<usize>() + error.column()
    }

    /// After a colon on the same line, `//` and `/*` start a YAML value and not a comment.
    fn is_comment_at(&self, offset: usize) -> bool {
        self.rest.split_at_checked(offset).is_some_and(|(before, at)| {
            is_json_comment(at) && !before.trim_end_matches([' ', '\t']).ends_with(':')
        })
    }

    fn yaml_length(&self) -> usize {
        let mut lines = lines(self.rest);
        let first = lines.next();
        let others =
            lines.take_while(|line| after_separator(line.trim_start_matches(BOM)).is_none());
        first.into_iter().chain(others).map(str::len).sum()
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        self.line += count_line_ends(taken);
        taken
    }
}

pub(crate) fn is_json_comment(text: &str) -> bool {
    text.starts_with("//") || text.starts_with("/*")
}

fn after_separator(text: &str) -> Option<&str> {
    let rest = text.strip_prefix("---").or_else(|| text.strip_prefix("..."))?;
    let is_comment = rest.starts_with('#') && text.starts_with('-');
    (rest.is_empty() || rest.starts_with([' ', '\t', '\r', '\n']) || is_comment).then_some(rest)
}

/// serde_json's syntax errors quote no input. Their position is not the file's, so it is dropped.
pub(crate) fn invalid_json(line: usize, error: &serde_json::Error) -> Error {
    let error = error.to_string();
    let cause = error.split_once(" at line ").map_or(&*error, |(cause, _)| cause);
    Error::new(line, format!("invalid JSON: {cause}"))
}
