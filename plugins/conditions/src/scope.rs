//! The variables that expressions see.

use serde_json::Map;
use trimtab_cel::Variables;
use trimtab_sdk::conditions::Conditions;
use trimtab_sdk::prelude::*;

pub struct Scope<'a> {
    pub object: &'a Object,
    clock: Option<Time>,
    /// The variables are made on first use, so that a rule with no expression never converts the
    /// object.
    variables: Option<Variables>,
}

impl<'a> Scope<'a> {
    /// Expressions see `now` only if a `clock` is given.
    pub fn new(object: &'a Object, clock: Option<Time>) -> Self {
        Self { object, clock, variables: None }
    }

    /// Returns the variables, with `conditions` as a map from each visible type to its first entry.
    pub fn with(
        &mut self,
        conditions: &Conditions,
        visible: impl Fn(&str) -> bool,
    ) -> &mut Variables {
        let mut by_type = Map::new();
        for entry in conditions.iter().filter(|entry| visible(&entry.condition.type_)) {
            let Condition { type_, status, reason, message } = &entry.condition;
            let fields = || json!({"status": status, "reason": reason, "message": message});
            by_type.entry(type_).or_insert_with(fields);
        }
        let variables = self.variables.get_or_insert_with(|| {
            let mut variables = Variables::new();
            variables.bind_json("object", self.object);
            if let Some(now) = self.clock {
                variables.bind_timestamp("now", i64::try_from(now.unix_ms()).unwrap_or(i64::MAX));
            }
            variables
        });
        variables.bind_json("conditions", &by_type.into());
        variables
    }
}
