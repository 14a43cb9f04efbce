//! Reads and writes YAML and JSON the way kubectl does.
//!
//! Bytes become text (`encoding`), text is cut into documents (`split`), a document becomes events
//! (`events`), and events become values (`build`), which `reader` hands out one at a time.

mod build;
mod encoding;
mod events;
mod locate;
mod reader;
mod scalar;
mod split;
mod write;

use serde_json::Value;

pub use locate::line_of;
pub use write::to_string;

/// One document of a file, or one item of a list.
#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    /// Where its content starts, counted from 1.
    pub line: usize,
    pub value: Value,
}

/// Why a file cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct Error {
    /// Counted from 1.
    pub line: usize,
    /// Never quotes the file, which may hold Secrets.
    pub message: String,
}

impl Error {
    fn new(line: usize, message: impl Into<String>) -> Self {
        Self { line, message: message.into() }
    }
}

/// The documents of a YAML or JSON file, read one at a time. Empty ones are skipped, and nothing
/// follows an error.
pub fn documents(bytes: &[u8]) -> impl Iterator<Item = Result<Document, Error>> {
    reader::read(bytes, reader::Lists::Keep)
}

/// Like [`documents`], but a list gives its items, one at a time, so it may be of any size.
///
/// ```
/// let file = b"apiVersion: v1\nkind: PodList\nitems:\n- metadata: {name: web}\n";
/// let pod = trimtab_yaml::objects(file).next().unwrap()?;
/// assert_eq!((pod.line, pod.value["kind"].as_str()), (4, Some("Pod")));
/// # Ok::<(), trimtab_yaml::Error>(())
/// ```
pub fn objects(bytes: &[u8]) -> impl Iterator<Item = Result<Document, Error>> {
    reader::read(bytes, reader::Lists::Expand)
}
