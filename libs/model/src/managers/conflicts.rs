//! Why an apply without force is refused.

use std::fmt;

/// A field that another manager owns, and that an apply would change.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Conflict {
    pub manager: String,
    /// The path in the server's spelling, such as `.spec.containers[name="web"].image`.
    pub field: String,
}

/// The conflicts of one apply, sorted. There is at least one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Conflicts(pub Vec<Conflict>);

impl fmt::Display for Conflicts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let by_manager = self.0.chunk_by(|a, b| a.manager == b.manager).map(|conflicts| {
            let fields: Vec<_> = conflicts.iter().map(|conflict| conflict.field.as_str()).collect();
            format!("{} has set {}", conflicts[0].manager, fields.join(", "))
        });
        f.write_str(&by_manager.collect::<Vec<_>>().join("; "))
    }
}
