//! Conversions between types, and sizes.

use crate::Value::{self, *};
use crate::operators::checked;
use crate::{EvalError, Result, fail};

const TWO_TO_THE_63: f64 = (1u64 << 63) as f64;

overloads! { arena;
    Function "dyn"(value) => value;
    Function "type"(value) => Type(value.type_name());
    Function "size"(value @ (Str(_) | Bytes(_) | List(_) | Map(_))) => size(value);
    Method "size"(value @ (Str(_) | Bytes(_) | List(_) | Map(_))) => size(value);

    Function "int"(Int(number) | Duration(number)) => Int(number);
    Function "int"(Uint(number)) => Int(checked(number.try_into().ok())?);
    Function "int"(Double(number)) => Int(checked((number.abs() < TWO_TO_THE_63).then_some(number as i64))?);
    Function "int"(Str(text)) => Int(parsed(text.parse().ok(), "int")?);
    Function "int"(Timestamp(time)) => Int(time.unix_seconds());

    Function "uint"(Uint(number)) => Uint(number);
    Function "uint"(Int(number)) => unsigned(number.try_into().ok())?;
    Function "uint"(Double(number)) => unsigned((0.0..2.0 * TWO_TO_THE_63).contains(&number).then_some(number as u64))?;
    Function "uint"(Str(text)) => Uint(parsed(text.parse().ok(), "uint")?);

    Function "double"(Double(number)) => Double(number);
    Function "double"(Int(number)) => Double(number as f64);
    Function "double"(Uint(number)) => Double(number as f64);
    Function "double"(Str(text)) => Double(parsed(text.parse().ok(), "double")?);

    Function "bool"(Bool(value)) => Bool(value);
    Function "bool"(Str(text)) => Bool(parsed(boolean(text), "bool")?);

    Function "bytes"(Bytes(bytes)) => Bytes(bytes);
    Function "bytes"(Str(text)) => Bytes(text.as_bytes());

    Function "string"(Str(text)) => Str(text);
    Function "string"(Bytes(bytes)) => Str(utf8(bytes)?);
    Function "string"(value) => match text_of(value) {
        Some(text) => arena.string(text),
        None => return Ok(None),
    };
}

fn size<'a>(value: Value) -> Value<'a> {
    Value::count(match value {
        Str(text) => text.chars().count(),
        Bytes(bytes) => bytes.len(),
        List(items) => items.len(),
        Map(entries) => entries.len(),
        _ => 0,
    })
}

pub(super) fn parsed<T>(value: Option<T>, wanted: &str) -> Result<T> {
    value
        .ok_or_else(|| EvalError::new(format!("type conversion error from 'string' to '{wanted}'")))
}

pub(super) fn utf8(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).or_else(|_| fail("invalid UTF-8 in bytes, cannot convert to string"))
}

fn unsigned<'a>(number: Option<u64>) -> Result<Value<'a>> {
    number.map(Uint).ok_or_else(|| EvalError::new("unsigned integer overflow"))
}

fn boolean(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

/// What `string` gives, for the types that it takes.
pub fn text_of(value: Value) -> Option<String> {
    Some(match value {
        Str(text) => text.to_owned(),
        Bool(value) => value.to_string(),
        Int(number) => number.to_string(),
        Uint(number) => number.to_string(),
        Double(number) => double_text(number),
        Duration(nanos) => format!("{}s", nanos as f64 / 1e9),
        Timestamp(time) => time.to_string(),
        Ip(address) => address.to_string(),
        Cidr(range) => range.to_string(),
        _ => return None,
    })
}

/// Go's `%g`.
fn double_text(number: f64) -> String {
    if number.is_infinite() {
        return if number > 0.0 { "+Inf" } else { "-Inf" }.to_owned();
    }
    let scientific = format!("{number:e}");
    match scientific.split_once('e').map(|(digits, power)| (digits, power.parse::<i32>())) {
        Some((digits, Ok(power))) if !(-4..6).contains(&power) => format!("{digits}e{power:+03}"),
        _ => number.to_string(),
    }
}
