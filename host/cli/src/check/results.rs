//! What `check` found.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;
use trimtab_contract::admission::{Severity, Violation};
use trimtab_contract::{Object, ObjectRef};
use trimtab_core::engine::describe_value;
use trimtab_core::files::Origin;
use trimtab_core::secrets::Masked;
use trimtab_core::text::counted;

use super::tally::{ExceptionUse, PolicyName};
use crate::problems::Problem;

pub struct CheckResults {
    /// How many objects were checked.
    pub count: usize,
    /// Every input, or of a cluster, each owner that has a finding.
    pub objects: Vec<CheckedObject>,
    pub problems: Vec<Problem>,
    /// How many objects each policy judged.
    pub judged: BTreeMap<PolicyName, usize>,
    pub exceptions: Vec<ExceptionUse>,
    /// Whether the findings are only those that differ from an earlier set of policies.
    pub is_comparison: bool,
    /// The reasons why some objects of a cluster may be missing.
    pub gaps: Vec<String>,
}

/// What the plugins said of one object.
pub struct CheckedObject {
    /// An object of a cluster has none.
    pub origin: Option<Origin>,
    /// The object's reference, with its namespace. The name is its `generateName` if it has no
    /// other.
    pub reference: ObjectRef,
    pub is_update: bool,
    pub violations: Vec<Reported>,
    /// The object as mutating plugins left it, if they changed it.
    pub mutated: Option<Box<Object>>,
    /// The JSON pointers at which they did.
    pub mutated_at: Vec<Masked<String>>,
}

/// A violation with its plugin. Many objects of a cluster may share one.
#[derive(PartialEq, Serialize)]
pub struct Finding {
    pub plugin: String,
    pub violation: Masked<Violation>,
    /// The value of the violation's field, if the plugin gave it.
    pub value: Option<Masked<Value>>,
}

/// A finding on one object.
pub struct Reported {
    pub finding: Arc<Finding>,
    /// The line of the violation's field, or of the nearest one around it.
    pub field_line: Option<usize>,
    pub change: Option<Change>,
    /// How many objects have it: the owner itself, and those that it controls.
    pub count: usize,
    /// The object that the finding is from, unless that is the owner itself.
    pub example: Option<Arc<ObjectRef>>,
}

/// How a finding differs from what the earlier policies say.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Change {
    Added,
    Removed,
}

impl CheckResults {
    /// Returns each exception that excused nothing, with a warning that says why.
    pub fn idle_exceptions(&self) -> impl Iterator<Item = (&ExceptionUse, String)> {
        self.exceptions.iter().filter(|it| it.count == 0).map(|idle| {
            let why = match idle.has_expired {
                true => format!("expired at {}", idle.expires),
                false => {
                    format!("covers nothing that fails among the {}", counted(self.count, "object"))
                }
            };
            (idle, format!("the exception `{}` {why}", idle.name))
        })
    }
}

impl CheckedObject {
    pub fn is_denied(&self) -> bool {
        self.violations.iter().any(Reported::denies)
    }
}

impl Finding {
    /// Returns the finding as a line, without its field if [`Self::field`] has that.
    pub fn headline(&self) -> String {
        match self.value {
            Some(_) => format!("{}: {}", self.violation.rule, self.violation.message),
            None => self.violation.to_string(),
        }
    }

    /// Says what the field's value is, if that is known.
    pub fn field(&self) -> Option<String> {
        Some(describe_value(self.violation.field.as_ref()?, self.value.as_ref()?))
    }
}

impl Reported {
    pub fn new(finding: Finding) -> Self {
        Self { finding: finding.into(), field_line: None, change: None, count: 1, example: None }
    }

    pub fn severity(&self) -> Severity {
        self.finding.violation.severity
    }

    pub fn denies(&self) -> bool {
        self.severity() == Severity::Deny && self.change != Some(Change::Removed)
    }

    /// Says which objects below the owner have the finding, if any do.
    pub fn spread(&self) -> Option<String> {
        match (self.count, &self.example) {
            (1, None) => None,
            (1, Some(example)) => Some(format!("in {example}")),
            (count, None) => Some(format!("in {count} objects")),
            (count, Some(example)) => Some(format!("in {count} objects, such as {example}")),
        }
    }
}

/// It displays all that is known, on one line.
impl std::fmt::Display for Reported {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.change == Some(Change::Removed) {
            f.write_str("no longer: ")?;
        }
        f.write_str(&self.finding.headline())?;
        self.finding
            .field()
            .into_iter()
            .chain(self.spread())
            .try_for_each(|it| write!(f, " ({it})"))
    }
}
