//! The event that both parsers produce.

use crate::scalar::Scalar;

#[derive(Clone)]
pub(crate) enum Event<'a> {
    Scalar(Scalar<'a>),
    /// Keys and values follow in turn, until the matching `End`.
    Mapping,
    Sequence,
    End,
}

impl Event<'_> {
    /// Returns the length of a string, and 0 for any other event.
    pub fn text_length(&self) -> usize {
        match self {
            Event::Scalar(Scalar::Text(text)) => text.len(),
            _ => 0,
        }
    }
}
