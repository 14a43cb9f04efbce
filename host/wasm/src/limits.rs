//! The limits on what one call may use.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use trimtab_contract::{format_duration, parse_duration};
use trimtab_quantity::Quantity;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a mapping of limits, such as `time`")]
pub struct Limits {
    /// The time that a call may run. The wait for a watch to sync does not count.
    #[serde(serialize_with = "write_duration", deserialize_with = "read_duration")]
    pub time: Duration,
    pub memory: Size,
    /// The largest outcome or verdict. It also bounds the arguments of any one read.
    pub output: Size,
    /// How many times the guest may call `cluster` and `sources`.
    pub reads: u32,
    /// What is logged beyond this is dropped, and the call goes on.
    pub log: Size,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            time: Duration::from_secs(10),
            memory: Size(256 << 20),
            output: Size(32 << 20),
            reads: 50_000,
            log: Size(64 << 10),
        }
    }
}

/// A number of bytes, written as in Kubernetes: `65536`, `64Ki`, `1.5Gi`, `1G`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size(pub usize);

/// A size is written in the first of these units that divides it.
const UNITS: [(&str, usize); 7] = [
    ("Gi", 1 << 30),
    ("Mi", 1 << 20),
    ("Ki", 1 << 10),
    ("G", 1_000_000_000),
    ("M", 1_000_000),
    ("k", 1_000),
    ("", 1),
];

impl std::str::FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // Kubernetes reads `Mi` as 0, and `512m` and `1.5` as parts of bytes. Here all are mistakes.
        let lacks_unit = text.parse::<f64>().is_ok_and(|bytes| bytes.fract() != 0.0);
        let is_meant = text.contains(|c: char| c.is_ascii_digit())
            && !text.ends_with(['m', 'u', 'n'])
            && !lacks_unit;
        let amount = text.parse::<Quantity>().ok().filter(|_| is_meant).map(Quantity::ceil);
        // A quantity that is too large stops at the greatest 64-bit integer.
        let bytes = amount.filter(|it| *it < i64::MAX.into()).and_then(|it| it.try_into().ok());
        bytes.map(Self).ok_or_else(|| format!("`{text}` is not a size such as 512Ki or 64Mi"))
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whole = UNITS.iter().find(|(_, unit)| self.0 >= *unit && self.0.is_multiple_of(*unit));
        let (suffix, unit) = whole.unwrap_or(&("", 1));
        write!(f, "{}{suffix}", self.0 / unit)
    }
}

impl Serialize for Size {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        scalar_text(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

pub fn read_duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    parse_duration(&scalar_text(deserializer)?).map_err(serde::de::Error::custom)
}

pub fn write_duration<S: Serializer>(
    duration: &Duration,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&format_duration(*duration))
}

fn scalar_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Ok(match serde_json::Value::deserialize(deserializer)? {
        serde_json::Value::String(text) => text,
        other => other.to_string(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_read_back() {
        for (text, bytes) in [("64Mi", 64 << 20), ("1Gi", 1 << 30), ("2k", 2000), ("17", 17)] {
            assert_eq!(text.parse(), Ok(Size(bytes)));
            assert_eq!(Size(bytes).to_string(), text);
        }
        for (text, bytes) in [("1.5Gi", 3 << 29), ("1Ti", 1 << 40), ("1e3", 1000), ("0.1Ki", 103)] {
            assert_eq!(text.parse(), Ok(Size(bytes)));
        }
        for text in ["64MB", "512m", "-1", "", "Mi", "99999999999999999999Gi"] {
            assert!(text.parse::<Size>().is_err(), "{text}");
        }
    }
}
