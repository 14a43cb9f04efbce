//! Produces events from YAML. An alias replays the events of its anchor.

use std::collections::BTreeMap;
use std::ops::Range;

use granit_parser::{ErrorKind, Event as Parsed, Parser, ScalarStyle, ScanError, StrInput};

use super::event::Event;
use crate::error::Error;
use crate::limits::{AliasBudget, MAX_BYTES, too_deep};
use crate::lines::lines;
use crate::scalar::Scalar;
use crate::split::Source;

/// Each event counts for this many bytes besides its text, so that empty values are not free.
const EVENT_BYTES: usize = 8;

pub(super) struct Nodes<'a> {
    parser: Parser<'a, StrInput<'a>>,
    source: Source<'a>,
    pub line: usize,
    depth: usize,
    /// This holds each event that is inside an anchor once, however the anchors nest.
    recorded: Vec<Event<'a>>,
    recorded_bytes: usize,
    /// The anchors being recorded, innermost last.
    recording: Vec<OpenAnchor>,
    anchors: BTreeMap<usize, Range<usize>>,
    replaying: Range<usize>,
}

struct OpenAnchor {
    id: usize,
    depth: usize,
    start: usize,
}

impl<'a> Nodes<'a> {
    pub fn new(source: Source<'a>) -> Self {
        let options = granit_parser::options! { emit_comments: false };
        Self {
            parser: Parser::new_from_str_with_options(source.text, options),
            source,
            line: source.line,
            depth: 0,
            recorded: Vec::new(),
            recorded_bytes: 0,
            recording: Vec::new(),
            anchors: BTreeMap::new(),
            replaying: 0..0,
        }
    }

    pub fn next(&mut self, budget: &mut AliasBudget) -> Result<Event<'a>, Error> {
        let (event, anchor) = loop {
            if let Some(index) = self.replaying.next() {
                break (self.replay(index, budget)?, 0);
            }
            match self.parse()? {
                Parsed::Scalar(text, style, anchor, tag) => {
                    let scalar = match tag {
                        Some(tag) => Scalar::tagged(text, &tag).map_err(|why| self.error(why))?,
                        None if style == ScalarStyle::Plain => Scalar::plain(text),
                        None => Scalar::Text(text),
                    };
                    break (Event::Scalar(scalar), anchor);
                }
                Parsed::MappingStart(_, anchor, _) => break (Event::Mapping, anchor),
                Parsed::SequenceStart(_, anchor, _) => break (Event::Sequence, anchor),
                Parsed::MappingEnd | Parsed::SequenceEnd => break (Event::End, 0),
                Parsed::Alias(id) => {
                    let events = self.anchors.get(&id).cloned();
                    self.replaying =
                        events.ok_or_else(|| self.error("an anchor contains itself"))?;
                }
                Parsed::StreamEnd => break (Event::Scalar(Scalar::Null), 0),
                _ => {}
            }
        };
        self.record(&event, anchor)?;
        Ok(event)
    }

    pub fn finish(&mut self) -> Result<(), Error> {
        loop {
            match self.parse()? {
                Parsed::StreamEnd => return Ok(()),
                Parsed::DocumentEnd => {}
                _ => return Err(self.error("more follows the document; is a `---` missing?")),
            }
        }
    }

    fn parse(&mut self) -> Result<Parsed<'a>, Error> {
        match self.parser.next_event() {
            None => Ok(Parsed::StreamEnd),
            Some(Ok((event, span))) => {
                self.line = self.source.line + span.start.line().saturating_sub(1);
                Ok(event)
            }
            Some(Err(error)) => Err(self.explain(&error)),
        }
    }

    fn explain(&self, error: &ScanError) -> Error {
        let index = error.marker().line().saturating_sub(1);
        let line = self.source.line + index;
        // The parser often notices a mistake only on the next line.
        let nearby = lines(self.source.text).enumerate().take(index + 1).skip(index.max(1) - 1);
        for (index, text) in nearby {
            if text.trim_start_matches(' ').starts_with('\u{A0}') || text.contains(":\u{A0}") {
                let message = "invalid YAML: a no-break space stands where a space should";
                return Error::new(self.source.line + index, message);
            }
        }
        let cause = match error.kind() {
            ErrorKind::RecursionLimitExceeded => return too_deep(line),
            ErrorKind::UnexpectedCharacter { character: '`' } => {
                "unexpected backtick; remove the Markdown fence, or quote the value"
            }
            // The parser's own message for this error would quote the input.
            ErrorKind::UnexpectedCharacter { .. } => "unexpected character; quote the value",
            cause => &cause.to_string(),
        };
        Error::new(line, format!("invalid YAML: {cause}"))
    }

    fn replay(&self, index: usize, budget: &mut AliasBudget) -> Result<Event<'a>, Error> {
        let event = &self.recorded[index];
        let left = budget.0.checked_sub(EVENT_BYTES + event.text_length());
        budget.0 = left.ok_or_else(|| self.error("aliases expand the file too far"))?;
        Ok(event.clone())
    }

    /// `anchor` is the id of the anchor that starts at `event`, or 0.
    fn record(&mut self, event: &Event<'a>, anchor: usize) -> Result<(), Error> {
        if anchor != 0 {
            let start = self.recorded.len();
            self.recording.push(OpenAnchor { id: anchor, depth: self.depth, start });
        }
        match event {
            Event::Mapping | Event::Sequence => self.depth += 1,
            Event::End => self.depth -= 1,
            Event::Scalar(_) => {}
        }
        if self.recording.is_empty() {
            return Ok(());
        }
        self.recorded_bytes += EVENT_BYTES + event.text_length();
        if self.recorded_bytes > MAX_BYTES {
            return Err(self.error(format!("anchors hold more than {} MiB", MAX_BYTES >> 20)));
        }
        self.recorded.push(event.clone());
        if let Some(closed) = self.recording.pop_if(|open| open.depth == self.depth) {
            self.anchors.insert(closed.id, closed.start..self.recorded.len());
        }
        Ok(())
    }

    fn error(&self, message: impl Into<String>) -> Error {
        Error::new(self.line, message)
    }
}
