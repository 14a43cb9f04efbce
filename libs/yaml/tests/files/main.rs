//! The reader and the writer, through their public functions.

mod errors;
mod forms;
mod kubectl;
mod limits;
mod lists;
mod properties;

use serde_json::Value;
use trimtab_yaml::{Error, objects};

fn read(file: impl AsRef<[u8]>) -> Vec<Value> {
    objects(file.as_ref()).map(|object| object.unwrap().value).collect()
}

fn lines(file: impl AsRef<[u8]>) -> Vec<usize> {
    objects(file.as_ref()).map(|object| object.unwrap().line).collect()
}

fn refusal(file: impl AsRef<[u8]>) -> Error {
    let mut objects = objects(file.as_ref());
    let error = objects.find_map(Result::err).expect("the file is refused");
    assert!(objects.next().is_none(), "nothing follows an error");
    error
}
