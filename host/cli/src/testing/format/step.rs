//! One step of a case: what it does, and what is expected afterwards.

use std::time::Duration;

use trimtab_core::files::Input;

use super::schema::{Admit, Expect, Script};

#[derive(Clone)]
pub struct Step {
    pub index: usize,
    pub action: StepAction,
    pub expect: Option<Expect>,
}

#[derive(Clone)]
pub enum StepAction {
    Given(Vec<Input>),
    Apply(Vec<Input>),
    Patch(Vec<Input>),
    Delete(Vec<String>),
    Advance(Duration),
    Admit(Box<Admit>),
    Endpoints(Script),
}

impl Step {
    /// Returns the path of one of its keys in the case. An empty key gives the step's own path.
    pub fn at(&self, key: &str) -> String {
        path_in_step(self.index, key)
    }

    pub fn changes_objects(&self) -> bool {
        !matches!(
            self.action,
            StepAction::Advance(_) | StepAction::Admit(_) | StepAction::Endpoints(_)
        )
    }
}

impl std::fmt::Display for Step {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let names = |inputs: &[Input]| {
            inputs.iter().map(|input| input.reference.to_string()).collect::<Vec<_>>().join(", ")
        };
        let action = match &self.action {
            StepAction::Given(_) => return f.write_str("the start"),
            StepAction::Apply(inputs) => format!("apply {}", names(inputs)),
            StepAction::Patch(inputs) => format!("patch {}", names(inputs)),
            StepAction::Delete(names) => format!("delete {}", names.join(", ")),
            StepAction::Advance(time) => {
                format!("advance {}", trimtab_contract::format_duration(*time))
            }
            StepAction::Admit(_) => "admit".to_owned(),
            StepAction::Endpoints(_) => "endpoints".to_owned(),
        };
        write!(f, "step {} ({action})", self.index)
    }
}

pub(super) fn path_in_step(index: usize, key: &str) -> String {
    match (index.checked_sub(1), key) {
        (None, "") => "given".to_owned(),
        (None, key) => key.to_owned(),
        (Some(index), "") => format!("steps[{index}]"),
        (Some(index), key) => format!("steps[{index}].{key}"),
    }
}
