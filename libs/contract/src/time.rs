//! Instants and durations. A plugin has no clock, so the host passes it the time of each call.

use std::fmt;
use std::ops::Add;
use std::str::FromStr;
use std::time::Duration;

use jiff::{Span, SpanRelativeTo, Timestamp};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// An instant, to the millisecond. It displays as Kubernetes writes it: RFC 3339, whole seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(u64);

/// An error that holds text which is not a time or a duration.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TimeError {
    /// The text is not an RFC 3339 time.
    #[error("`{0}` is not an RFC 3339 time such as 2030-01-31T12:00:00Z")]
    Instant(String),
    /// The text is not a duration, or is a negative one.
    #[error("`{0}` is not a duration such as 500ms, 90s, 1h30m or 7d")]
    Duration(String),
}

impl Time {
    /// Creates the instant that is this many milliseconds after 1970-01-01T00:00:00Z.
    pub const fn from_unix_ms(ms: u64) -> Self {
        Self(ms)
    }

    /// Returns the milliseconds since 1970-01-01T00:00:00Z.
    pub const fn unix_ms(self) -> u64 {
        self.0
    }

    /// Returns the time that has passed since `earlier`, or zero if that is in the future.
    pub fn since(self, earlier: Time) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }

    fn timestamp(self) -> Timestamp {
        let ms = i64::try_from(self.0).unwrap_or(i64::MAX);
        Timestamp::from_millisecond(ms).unwrap_or(Timestamp::MAX)
    }
}

impl Add<Duration> for Time {
    type Output = Time;

    fn add(self, duration: Duration) -> Time {
        Time(self.0.saturating_add(u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)))
    }
}

impl FromStr for Time {
    type Err = TimeError;

    /// A time before 1970, such as Go's zero time, reads as 1970.
    fn from_str(text: &str) -> Result<Self, TimeError> {
        let timestamp: Timestamp = text.parse().map_err(|_| TimeError::Instant(text.to_owned()))?;
        Ok(Time(u64::try_from(timestamp.as_millisecond()).unwrap_or(0)))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.0}", self.timestamp())
    }
}

/// Keeps the milliseconds where there are any, so that a recorded call replays exactly.
impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.timestamp())
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

/// Parses a duration such as `500ms`, `90s`, `1h30m` or `7d`. A day is 24 hours.
pub fn parse_duration(text: &str) -> Result<Duration, TimeError> {
    text.parse::<Span>()
        .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()))
        .and_then(Duration::try_from)
        .map_err(|_| TimeError::Duration(text.to_owned()))
}

/// Writes a duration so that [`parse_duration`] reads it back.
pub fn format_duration(duration: Duration) -> String {
    let signed = jiff::SignedDuration::try_from(duration).unwrap_or(jiff::SignedDuration::MAX);
    format!("{signed:#}").replace(' ', "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_display_in_whole_seconds_and_serialise_exactly() {
        let time: Time = "2030-01-31T13:00:00.250+01:00".parse().unwrap();
        assert_eq!(time.to_string(), "2030-01-31T12:00:00Z");
        assert_eq!(serde_json::to_value(time).unwrap(), "2030-01-31T12:00:00.25Z");
        assert!("yesterday".parse::<Time>().is_err());
    }

    #[test]
    fn durations_read_back() {
        for (text, ms) in [("500ms", 500), ("1m30s", 90_000), ("168h", 604_800_000), ("0s", 0)] {
            assert_eq!(parse_duration(text), Ok(Duration::from_millis(ms)));
            assert_eq!(format_duration(Duration::from_millis(ms)), text);
        }
        assert_eq!(parse_duration("7d"), parse_duration("168h"));
        assert!(parse_duration("-1s").is_err() && parse_duration("5").is_err());
    }
}
