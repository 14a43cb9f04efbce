//! A document as a flat stream, the same for YAML and JSON, with aliases already expanded.

mod json;
mod yaml;

use crate::Error;
use crate::scalar::Scalar;
use crate::split::Source;

/// What aliases may add to a file: this much, and [`ALIAS_FACTOR`] times its own size.
const ALIAS_BYTES: usize = 4 << 20;
const ALIAS_FACTOR: usize = 10;

#[derive(Clone)]
pub(crate) enum Event<'a> {
    Scalar(Scalar<'a>),
    /// Keys and values follow in turn, until the matching `End`.
    Mapping,
    Sequence,
    End,
}

impl Event<'_> {
    /// The length of a string; nothing for other events.
    pub fn text_length(&self) -> usize {
        match self {
            Event::Scalar(Scalar::Text(text)) => text.len(),
            _ => 0,
        }
    }
}

/// The bytes that aliases may still add. It is the file's, so many documents cannot multiply it.
#[derive(Clone, Copy)]
pub(crate) struct AliasBudget(usize);

impl AliasBudget {
    pub fn for_file(text: &str) -> Self {
        Self(text.len().saturating_mul(ALIAS_FACTOR).saturating_add(ALIAS_BYTES))
    }
}

pub(crate) struct Events<'a> {
    syntax: Syntax<'a>,
    pub budget: AliasBudget,
}

enum Syntax<'a> {
    Json(json::Tokens<'a>),
    Yaml(Box<yaml::Nodes<'a>>),
}

impl<'a> Events<'a> {
    pub fn new(source: Source<'a>, budget: AliasBudget) -> Self {
        let syntax = if source.is_json {
            Syntax::Json(json::Tokens::new(source))
        } else {
            Syntax::Yaml(Box::new(yaml::Nodes::new(source)))
        };
        Self { syntax, budget }
    }

    pub fn next(&mut self) -> Result<Event<'a>, Error> {
        match &mut self.syntax {
            Syntax::Json(tokens) => tokens.next(),
            Syntax::Yaml(nodes) => nodes.next(&mut self.budget),
        }
    }

    /// The line of the last event. For what an alias stands for, that of the alias.
    pub fn line(&self) -> usize {
        match &self.syntax {
            Syntax::Json(tokens) => tokens.line,
            Syntax::Yaml(nodes) => nodes.line,
        }
    }

    /// The next key of a mapping, or `None` at its end.
    pub fn key(&mut self) -> Result<Option<Scalar<'a>>, Error> {
        match self.next()? {
            Event::End => Ok(None),
            Event::Scalar(key) => Ok(Some(key)),
            _ => Err(self.error("a key cannot be a mapping or a list; is this a template?")),
        }
    }

    /// Passes over the value that starts with `first`.
    pub fn skip(&mut self, first: &Event) -> Result<(), Error> {
        let mut open = usize::from(matches!(first, Event::Mapping | Event::Sequence));
        while open > 0 {
            match self.next()? {
                Event::Mapping | Event::Sequence => open += 1,
                Event::End => open -= 1,
                Event::Scalar(_) => {}
            }
        }
        Ok(())
    }

    /// Checks that nothing follows the document's value.
    pub fn finish(&mut self) -> Result<(), Error> {
        match &mut self.syntax {
            Syntax::Json(_) => Ok(()),
            Syntax::Yaml(nodes) => nodes.finish(),
        }
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(self.line(), message)
    }
}
