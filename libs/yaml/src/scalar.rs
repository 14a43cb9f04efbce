//! What a scalar means to kubectl: YAML 1.1 as go-yaml v2 reads it, then a trip through JSON.

use std::borrow::Cow;

use base64::Engine;
use granit_parser::Tag;
use serde_json::Value;

#[derive(Clone)]
pub(crate) enum Scalar<'a> {
    Null,
    Bool(bool),
    Integer(i64),
    Float(f64),
    Text(Cow<'a, str>),
    /// An unquoted `<<`, which is special only as a key.
    Merge,
}

impl<'a> Scalar<'a> {
    /// Reads a scalar that has no quotes and no tag.
    pub fn plain(text: Cow<'a, str>) -> Self {
        match &*text {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Self::Bool(true),
            "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Self::Bool(false),
            "true" | "True" | "TRUE" => Self::Bool(true),
            "false" | "False" | "FALSE" => Self::Bool(false),
            ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Self::Float(f64::INFINITY),
            "-.inf" | "-.Inf" | "-.INF" => Self::Float(f64::NEG_INFINITY),
            ".nan" | ".NaN" | ".NAN" => Self::Float(f64::NAN),
            "<<" => Self::Merge,
            other => number(other).unwrap_or(Self::Text(text)),
        }
    }

    pub fn tagged(text: Cow<'a, str>, tag: &Tag) -> Result<Self, &'static str> {
        match tag.suffix_in_namespace("tag:yaml.org,2002:").as_deref() {
            Some("binary") => {
                let bytes = base64::prelude::BASE64_STANDARD.decode(text.replace(['\r', '\n'], ""));
                let bytes = bytes.map_err(|_| "a !!binary value is not base64")?;
                let text = String::from_utf8(bytes).map_err(|_| "a !!binary value is not text")?;
                Ok(Self::Text(text.into()))
            }
            Some("merge") if text == "<<" => Ok(Self::Merge),
            Some(name @ ("null" | "bool" | "int" | "float")) => match (name, Self::plain(text)) {
                ("float", Self::Integer(integer)) => Ok(Self::Float(integer as f64)),
                ("null", scalar @ Self::Null)
                | ("bool", scalar @ Self::Bool(_))
                | ("int", scalar @ Self::Integer(_))
                | ("float", scalar @ Self::Float(_)) => Ok(scalar),
                _ => Err("a value does not fit its tag"),
            },
            _ => Ok(Self::Text(text)),
        }
    }

    pub fn into_value(self) -> Result<Value, &'static str> {
        Ok(match self {
            Self::Null => Value::Null,
            Self::Bool(flag) => flag.into(),
            Self::Integer(integer) => integer.into(),
            Self::Float(float) if !float.is_finite() => {
                return Err("JSON has no infinity and no NaN; quote the value");
            }
            // Go prints a whole float without a point, and then reads it as an integer.
            Self::Float(float) => {
                float.to_string().parse::<i64>().map_or(float.into(), Value::from)
            }
            Self::Text(text) => text.into(),
            Self::Merge => "<<".into(),
        })
    }

    pub fn into_key(self) -> Result<String, &'static str> {
        Ok(match self {
            Self::Null => return Err("a key is empty or null; quote it"),
            Self::Bool(flag) => flag.to_string(),
            Self::Integer(integer) => integer.to_string(),
            Self::Float(float) => float_key(float as f32),
            Self::Text(text) => text.into_owned(),
            Self::Merge => "<<".into(),
        })
    }
}

fn number(text: &str) -> Option<Scalar<'static>> {
    let is_digit = |character: char| character.is_ascii_digit();
    let is_number = match text.as_bytes().first()? {
        b'0'..=b'9' | b'+' | b'-' => true,
        // After a leading point, an underscore must stand between digits.
        b'.' => text
            .match_indices('_')
            .all(|(at, _)| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit)),
        _ => false,
    };
    if !is_number {
        return None;
    }
    let text = if text.contains('_') { Cow::Owned(text.replace('_', "")) } else { text.into() };
    // Rust's grammar of floats is go-yaml's, but for `inf` and `nan`.
    integer(&text).or_else(|| text.parse().ok().filter(|f: &f64| f.is_finite()).map(Scalar::Float))
}

fn integer(text: &str) -> Option<Scalar<'static>> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if digits.starts_with(['+', '-']) {
        // go-yaml accepts a sign after this one prefix.
        return i64::from_str_radix(text.strip_prefix("0b")?, 2).ok().map(Scalar::Integer);
    }
    let magnitude = u64::from_str_radix(digits, radix).ok()?;
    let sign = if text.starts_with('-') { -1 } else { 1 };
    match i64::try_from(sign * i128::from(magnitude)) {
        Ok(integer) => Some(Scalar::Integer(integer)),
        Err(_) => (unsigned.len() == text.len()).then_some(Scalar::Float(magnitude as f64)),
    }
}

/// Formats a key as Go's shortest `%g` does, with YAML's names for what is not finite.
fn float_key(float: f32) -> String {
    let scientific = format!("{float:e}");
    let parts = scientific.split_once('e');
    match parts.and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((_, -4..6)) => float.to_string(),
        Some((digits, power)) => format!("{digits}e{power:+03}"),
        None => scientific.replace("inf", ".inf").replace("NaN", ".nan"),
    }
}
