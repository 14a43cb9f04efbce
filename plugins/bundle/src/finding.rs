//! Why one object is not yet as it should be.

use trimtab_health::State;
use trimtab_sdk::{ObjectKey, Refusal};

pub struct Finding {
    pub key: ObjectKey,
    pub state: State,
    pub message: String,
    pub fault: Option<Fault>,
}

/// A failed read or write, as opposed to an unhealthy object.
#[derive(PartialEq)]
pub enum Fault {
    Refused(Box<Refusal>),
    Unreadable,
}

impl Finding {
    pub fn new(key: &ObjectKey, state: State, message: impl ToString) -> Self {
        Self { key: key.clone(), state, message: message.to_string(), fault: None }
    }

    pub fn unreadable(key: &ObjectKey, error: impl ToString) -> Self {
        Self { fault: Some(Fault::Unreadable), ..Self::new(key, State::Unknown, error) }
    }

    /// Returns the refusal of the last write to this object, if there was one.
    pub fn refused(key: &ObjectKey, refusals: &[Refusal]) -> Option<Self> {
        let refusal = refusals.iter().find(|refusal| refusal.target.key() == *key)?;
        let fault = Some(Fault::Refused(refusal.clone().into()));
        Some(Self { fault, ..Self::new(key, State::Degraded, &refusal.message) })
    }

    pub fn describe(&self) -> String {
        match (&self.fault, self.message.as_str()) {
            (Some(Fault::Refused(refusal)), message) => {
                format!("refused ({}): {message}", refusal.reason)
            }
            (_, "") => self.state.to_string(),
            (_, message) => message.to_owned(),
        }
    }
}
