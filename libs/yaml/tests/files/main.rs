//! The reader and the writer, through their public functions.

mod errors;
mod forms;
mod kubectl;
mod limits;
mod lists;
mod properties;

use serde_json::Value;
use trimtab_yaml::{Document, Error, decode, objects};

const LINE_ENDS: [&str; 3] = ["\n", "\r\n", "\r"];

/// Decodes and reads a file. An error of either step is the last entry.
fn results(file: impl AsRef<[u8]>) -> Vec<Result<Document, Error>> {
    decode(file.as_ref()).map_or_else(|error| vec![Err(error)], |text| objects(&text).collect())
}

fn read(file: impl AsRef<[u8]>) -> Vec<Value> {
    results(file).into_iter().map(|object| object.unwrap().value).collect()
}

fn lines(file: impl AsRef<[u8]>) -> Vec<usize> {
    results(file).into_iter().map(|object| object.unwrap().line).collect()
}

fn refusal(file: impl AsRef<[u8]>) -> Error {
    let mut objects = results(file).into_iter();
    let error = objects.find_map(Result::err).expect("the file is refused");
    assert!(objects.next().is_none(), "nothing follows an error");
    error
}
