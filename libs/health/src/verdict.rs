//! The result of an assessment: a state, and the reason for it.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How well an object works. States are ordered from best to worst, so the state of a whole is the
/// `max` of its parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum State {
    Healthy,
    /// The object is paused on purpose.
    Suspended,
    /// The object does not work yet, but may get there unaided.
    Progressing,
    Missing,
    Unknown,
    /// The object has failed, or needs help.
    Degraded,
}

impl State {
    /// Returns the value of a gauge for this state, which is 0 if it is healthy and grows with the
    /// trouble. Alerts depend on these numbers.
    pub fn level(self) -> f64 {
        f64::from(self as u8)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Healthy => "Healthy",
            Self::Suspended => "Suspended",
            Self::Progressing => "Progressing",
            Self::Missing => "Missing",
            Self::Unknown => "Unknown",
            Self::Degraded => "Degraded",
        }
    }

    /// Returns this state with a message that gives the reason.
    pub fn because(self, message: impl Into<String>) -> Health {
        Health { state: self, message: message.into(), never_reported: false }
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Health {
    pub state: State,
    /// The reason for the state. It may be empty for a healthy object.
    pub message: String,
    /// Whether the object says nothing about its health, and its kind is not known to report any.
    /// It is then `Progressing`, perhaps for ever: a ServiceMonitor never gets a status.
    pub never_reported: bool,
}

impl Health {
    /// Returns whether there is nothing to wait for.
    pub fn is_settled(&self) -> bool {
        self.state == State::Healthy || self.never_reported
    }

    pub(crate) fn healthy() -> Self {
        State::Healthy.because("")
    }

    pub(crate) fn deleting() -> Self {
        State::Progressing.because("being deleted")
    }

    pub(crate) fn awaiting_status() -> Self {
        State::Progressing.because("waiting for its controller to report")
    }

    pub(crate) fn undeclared() -> Self {
        State::Progressing.because("its status does not say that it is ready")
    }

    pub(crate) fn never_reported() -> Self {
        Self { never_reported: true, ..State::Progressing.because("has never reported its health") }
    }
}

/// Returns the worst signal, and the first of equally bad ones. A pause explains why an object
/// makes no progress, so `Suspended` outranks `Progressing`.
pub(crate) fn worst(signals: impl Iterator<Item = Health>) -> Option<Health> {
    signals.min_by_key(|health| match health.state {
        State::Degraded => 0,
        State::Suspended => 1,
        State::Healthy => 3,
        _ => 2,
    })
}
