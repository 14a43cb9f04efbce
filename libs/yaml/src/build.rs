//! Builds one object from events, within the limits on its size.

use serde_json::{Map, Value};

use crate::error::Error;
use crate::events::{Event, Events};
use crate::limits::{MAX_BYTES, MAX_DEPTH, MAX_VALUES, too_deep};
use crate::scalar::Scalar;

pub(crate) struct Builder {
    /// The line on which the object starts.
    pub line: usize,
    bytes: usize,
    values: usize,
}

impl Builder {
    pub fn new(line: usize) -> Self {
        Self { line, bytes: 0, values: 0 }
    }

    /// Builds the value that starts with `first`, inside `depth` mappings and sequences.
    pub fn value(
        &mut self,
        events: &mut Events,
        first: Event,
        depth: usize,
    ) -> Result<Value, Error> {
        self.count(1, first.text_length())?;
        match first {
            Event::Scalar(scalar) => scalar.into_value().map_err(|why| events.error(why)),
            Event::End => Err(events.error("a value is missing")),
            _ if depth == MAX_DEPTH => Err(too_deep(events.line())),
            Event::Sequence => {
                let mut items = Vec::new();
                loop {
                    match events.next()? {
                        Event::End => return Ok(items.into()),
                        item => items.push(self.value(events, item, depth + 1)?),
                    }
                }
            }
            Event::Mapping => {
                let mut fields = Map::new();
                while let Some(key) = events.key()? {
                    let first = events.next()?;
                    self.field(events, &mut fields, key, first, depth + 1)?;
                }
                Ok(fields.into())
            }
        }
    }

    /// Adds a field. As in kubectl the last one wins, whether it is written out or merged in.
    pub fn field(
        &mut self,
        events: &mut Events,
        fields: &mut Map<String, Value>,
        key: Scalar,
        first: Event,
        depth: usize,
    ) -> Result<(), Error> {
        let line = events.line();
        if let Scalar::Merge = key {
            let sources = match self.value(events, first, depth)? {
                Value::Array(sources) => sources,
                source => vec![source],
            };
            // Among the mappings of one `<<`, the first wins.
            for source in sources.into_iter().rev() {
                let Value::Object(source) = source else {
                    return Err(Error::new(line, "`<<` needs a mapping or a list of mappings"));
                };
                fields.extend(source);
            }
        } else {
            let key = key.into_key().map_err(|why| Error::new(line, why))?;
            self.count(0, key.len())?;
            fields.insert(key, self.value(events, first, depth)?);
        }
        Ok(())
    }

    fn count(&mut self, values: usize, bytes: usize) -> Result<(), Error> {
        self.values += values;
        self.bytes += bytes;
        if self.bytes > MAX_BYTES {
            Err(Error::new(self.line, format!("an object is larger than {} MiB", MAX_BYTES >> 20)))
        } else if self.values > MAX_VALUES {
            Err(Error::new(self.line, format!("an object has more than {MAX_VALUES} values")))
        } else {
            Ok(())
        }
    }
}
