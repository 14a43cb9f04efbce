//! Decides when `--wait` ends.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use trimtab_core::secrets::Masked;

/// A fault must last this long, since the controllers may be about to act on what mends it.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq)]
pub enum Readiness {
    Ready,
    Waiting(Masked<String>),
    /// More time alone is not expected to help.
    Failed(Masked<String>),
}

#[derive(Default)]
pub struct Gate {
    failing_since: HashMap<String, Instant>,
}

impl Gate {
    /// Takes each thing that is waited for by its name, if any, and returns the readiness of all.
    pub fn judge(&mut self, awaited: &[(String, Readiness)], now: Instant) -> Readiness {
        let before = std::mem::take(&mut self.failing_since);
        let mut waiting = None;
        for (name, readiness) in awaited {
            let (Readiness::Waiting(why) | Readiness::Failed(why)) = readiness else { continue };
            let why =
                why.map(|why| if name.is_empty() { why.clone() } else { format!("{name}: {why}") });
            if let Readiness::Failed(_) = readiness {
                let since = before.get(name).copied().unwrap_or(now);
                if now - since >= GRACE {
                    return Readiness::Failed(why);
                }
                self.failing_since.insert(name.clone(), since);
            }
            waiting.get_or_insert(why);
        }
        waiting.map_or(Readiness::Ready, Readiness::Waiting)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_fault_that_lasts_ends_the_wait() {
        let (mut gate, start) = (Gate::default(), Instant::now());
        let (why, named) = (Masked::host_words("why"), Masked::host_words("web: why"));
        let mut at = |seconds, readiness| {
            let awaited = [("db".to_owned(), Readiness::Ready), ("web".to_owned(), readiness)];
            gate.judge(&awaited, start + Duration::from_secs(seconds))
        };
        let waiting = Readiness::Waiting(named.clone());
        assert_eq!(at(0, Readiness::Failed(why.clone())), waiting);
        assert_eq!(at(4, Readiness::Waiting(why.clone())), waiting);
        assert_eq!(at(6, Readiness::Failed(why.clone())), waiting);
        assert_eq!(at(11, Readiness::Failed(why)), Readiness::Failed(named));
        assert_eq!(at(12, Readiness::Ready), Readiness::Ready);
    }
}
