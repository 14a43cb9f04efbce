//! A document as a flat stream, the same for YAML and JSON, with aliases already expanded.

mod event;
mod json;
mod yaml;

pub(crate) use event::Event;

use crate::error::Error;
use crate::limits::AliasBudget;
use crate::scalar::Scalar;
use crate::split::Source;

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

    /// Returns the line of the last event. Events that an alias replays have the line of the alias.
    pub fn line(&self) -> usize {
        match &self.syntax {
            Syntax::Json(tokens) => tokens.line,
            Syntax::Yaml(nodes) => nodes.line,
        }
    }

    /// Returns the next key of a mapping, or `None` at its end.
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
