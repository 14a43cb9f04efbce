//! Cuts a file into documents, and tells JSON from YAML.

use serde::de::IgnoredAny;

use crate::Error;
use crate::encoding::line_breaks;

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
            let content = self.rest.trim_start_matches([' ', '\t', '\r']);
            if let Some(rest) = after_separator(self.rest) {
                (self.rest, self.after_json) = (rest, false);
            } else if content.is_empty()
                || content.starts_with(['\n', '#'])
                || self.rest.starts_with("%YAML ")
            {
                self.take(self.rest.find('\n').map_or(self.rest.len(), |end| end + 1));
            } else {
                return;
            }
        }
    }

    /// `None` for YAML, which may also start with a bracket.
    fn json_length(&self) -> Result<Option<usize>, Error> {
        let content = self.rest.trim_start();
        if !self.after_json && !content.starts_with(['{', '[']) && !is_json_comment(content) {
            return Ok(None);
        }
        let mut values = serde_json::Deserializer::from_str(self.rest).into_iter::<IgnoredAny>();
        match values.next() {
            Some(Ok(_)) => Ok(Some(values.byte_offset())),
            // YAML would take the comment for part of a key or a value.
            Some(Err(error)) if self.is_at_comment(&error) => {
                Err(Error::new(self.line + error.line() - 1, "invalid JSON: it allows no comments"))
            }
            Some(Err(error)) if self.after_json || error.is_eof() => {
                Err(invalid_json(self.line + error.line().saturating_sub(1), &error))
            }
            _ => Ok(None),
        }
    }

    fn is_at_comment(&self, error: &serde_json::Error) -> bool {
        let line = self.rest.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
        line.split_at_checked(error.column().saturating_sub(1))
            .is_some_and(|(before, at)| is_json_comment(at) && !before.trim_end().ends_with(':'))
    }

    fn yaml_length(&self) -> usize {
        let mut starts = self.rest.match_indices('\n').map(|(end, _)| end + 1);
        starts
            .find(|start| after_separator(self.rest[*start..].trim_start_matches(BOM)).is_some())
            .unwrap_or(self.rest.len())
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        self.line += line_breaks(taken.as_bytes());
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
