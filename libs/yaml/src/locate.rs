//! Finds the line of a field.

use crate::error::Error;
use crate::events::{Event, Events};
use crate::limits::AliasBudget;
use crate::reader::documents;
use crate::scalar::Scalar;
use crate::split::Splitter;

/// Returns the line of the field at `path`, such as `plugins[2].config.name`, in the first document.
///
/// A missing field has the line of its nearest ancestor. The result is `None` if even the path's
/// first step is missing, or if the document cannot be read.
pub fn line_of(text: &str, path: &str) -> Option<usize> {
    // Reading the document first also bounds the recursion below.
    let start = documents(text).next()?.ok()?.line;
    if path.is_empty() {
        return Some(start);
    }
    let mut sources = Splitter::new(text);
    loop {
        let mut events = Events::new(sources.next_source().ok()??, AliasBudget::for_file(text));
        let first = events.next().ok()?;
        if !matches!(first, Event::Scalar(Scalar::Null)) {
            return search(&mut events, &first, path).ok()?.map(|found| found.line);
        }
    }
}

struct Found {
    line: usize,
    /// The length of the part of the path that was not found.
    missing: usize,
}

/// Tries every field, since a key may itself hold dots and brackets.
fn search(events: &mut Events, first: &Event, path: &str) -> Result<Option<Found>, Error> {
    let mut best: Option<Found> = None;
    for index in 0.. {
        let (step, line, value) = match first {
            Event::Mapping => match events.key()? {
                Some(key) => (key.into_key().unwrap_or_default(), events.line(), events.next()?),
                None => break,
            },
            Event::Sequence => match events.next()? {
                Event::End => break,
                item => (format!("[{index}]"), events.line(), item),
            },
            _ => break,
        };
        let found = if let Some(rest) = after_step(path, &step) {
            let deeper = search(events, &value, rest)?;
            deeper.or(Some(Found { line, missing: rest.len() }))
        } else if step == "<<" {
            search(events, &value, path)?
        } else {
            events.skip(&value)?;
            None
        };
        // Of equal keys the last counts, as it does for the value.
        best = found.into_iter().chain(best).min_by_key(|found| found.missing);
    }
    Ok(best)
}

fn after_step<'a>(path: &'a str, step: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(step).filter(|_| !step.is_empty())?;
    if rest.is_empty() || rest.starts_with('[') { Some(rest) } else { rest.strip_prefix('.') }
}
