//! Evaluates policies against one request. Messages are the API server's.

use std::borrow::Cow;
use std::cell::OnceCell;

use trimtab_cel::{Arena, EvalError, Readers, Value};
use trimtab_sdk::{Cluster, ReadError, Result, Review, Severity, Violation};

use crate::compile::{Program, Validation};
use crate::params::BindingError;
use crate::policy::{Binding, Policy};
use crate::request::{Input, Inputs};
use crate::spec::{FailurePolicy, Reason};

const MAX_MESSAGE_BYTES: usize = 5 * 1024;
const MAX_ANNOTATION_BYTES: usize = 10 * 1024;

/// Gathers what the policies say to one request.
pub struct Evaluation<'e, 'a> {
    inputs: &'e Inputs<'a>,
    cluster: Cluster<'e>,
    violations: Vec<Violation>,
    /// The distinct values of each audit annotation.
    annotations: Vec<(String, Vec<String>)>,
}

impl<'e, 'a> Evaluation<'e, 'a> {
    pub fn new(inputs: &'e Inputs<'a>, cluster: Cluster<'e>) -> Self {
        Self { inputs, cluster, violations: Vec::new(), annotations: Vec::new() }
    }

    /// Evaluates each binding of a policy. The policy's own rules must cover the request.
    pub fn evaluate_policy(&mut self, policy: &'a Policy) -> Result<()> {
        for binding in &policy.bindings {
            let cause = match self.evaluate_binding(policy, binding) {
                Ok(()) => continue,
                Err(BindingError::Misconfigured(cause)) => cause.to_owned(),
                Err(BindingError::Read(error @ ReadError::Unavailable(_))) => error.to_string(),
                // A missing grant is not the policy's failure, so `Ignore` must not hide it.
                Err(BindingError::Read(error)) => return Err(error.into()),
            };
            self.error(policy, &[Severity::Deny], &format!("failed to configure binding: {cause}"));
        }
        Ok(())
    }

    pub fn report(self, review: &mut Review) {
        self.violations.into_iter().for_each(|violation| review.violation(violation));
        for (key, values) in self.annotations {
            review.audit_annotation(key, values.join(", "));
        }
    }

    fn evaluate_binding(
        &mut self,
        policy: &'a Policy,
        binding: &'a Binding,
    ) -> Result<(), BindingError> {
        let inputs = self.inputs;
        let applies = binding.matcher.covers(inputs.request)
            && policy.matcher.selects_object(inputs)
            && binding.matcher.selects_object(inputs)
            && policy.matcher.selects_namespace(inputs)?
            && binding.matcher.selects_namespace(inputs)?;
        if !applies {
            return Ok(());
        }
        if policy.shapes[Input::Namespace as usize].is_read() {
            // Inside an expression, `||` could absorb a failed read.
            inputs.namespace_object()?;
        }
        match &binding.params {
            None => self.validate(binding, &Activation::new(policy, inputs, None)),
            Some(params) => {
                for json in params.find(inputs.request.namespace(), self.cluster)? {
                    let json = match json {
                        Cow::Borrowed(json) => json,
                        Cow::Owned(json) => inputs.arena.str(&json),
                    };
                    self.validate(binding, &Activation::new(policy, inputs, Some(json)));
                }
            }
        }
        Ok(())
    }

    fn validate(&mut self, binding: &Binding, activation: &Activation<'_, 'a>) {
        let policy = activation.policy;
        match activation.conditions_hold() {
            Ok(true) => {}
            Ok(false) => return,
            Err(message) => return self.error(policy, &binding.severities, &message),
        }
        for validation in &policy.validations {
            match activation.run(&validation.test) {
                Ok(Value::Bool(true)) => {}
                Ok(_) => self.add_violation(
                    policy,
                    &binding.severities,
                    activation.message(validation),
                    validation.reason,
                ),
                Err(error) => {
                    self.error(policy, &binding.severities, &validation.test.error_message(&error))
                }
            }
        }
        for (key, program) in &policy.annotations {
            match activation.run(program).and_then(|value| {
                if matches!(value, Value::Null) { Ok("") } else { value.as_str() }
            }) {
                Ok(value) => self.annotate(policy, key, value.trim()),
                Err(error) => self.error(policy, &[Severity::Deny], &program.error_message(&error)),
            }
        }
    }

    fn error(&mut self, policy: &Policy, severities: &[Severity], message: &str) {
        if policy.failure_policy == FailurePolicy::Fail {
            self.add_violation(policy, severities, message, Reason::Invalid);
        }
    }

    fn add_violation(
        &mut self,
        policy: &Policy,
        severities: &[Severity],
        message: &str,
        reason: Reason,
    ) {
        for severity in severities {
            let mut violation = Violation::new(*severity, &policy.name, message);
            violation.reason = Some(format!("{reason:?}"));
            if !self.violations.contains(&violation) {
                self.violations.push(violation);
            }
        }
    }

    fn annotate(&mut self, policy: &Policy, key: &str, value: &str) {
        if value.is_empty() {
            return;
        }
        // The API server puts the webhook's name and a slash in front, and allows no second slash.
        let key = format!("{}_{key}", policy.name);
        let value = value[..value.floor_char_boundary(MAX_ANNOTATION_BYTES)].to_owned();
        match self.annotations.iter_mut().find(|(known, _)| *known == key) {
            Some((_, values)) if values.contains(&value) => {}
            Some((_, values)) => values.push(value),
            None => self.annotations.push((key, vec![value])),
        }
    }
}

type Lazy<'a> = OnceCell<Result<Value<'a>, EvalError>>;

/// The variables of one policy with one parameter object.
struct Activation<'s, 'a> {
    policy: &'a Policy,
    inputs: &'s Inputs<'a>,
    params_json: Option<&'a str>,
    params: Lazy<'a>,
    variables: Vec<Lazy<'a>>,
}

impl<'s, 'a> Activation<'s, 'a> {
    fn new(policy: &'a Policy, inputs: &'s Inputs<'a>, params_json: Option<&'a str>) -> Self {
        Self {
            policy,
            inputs,
            params_json,
            params: Lazy::new(),
            variables: vec![Lazy::new(); policy.variables.len()],
        }
    }

    fn arena(&self) -> &'a Arena {
        self.inputs.arena
    }

    fn run(&self, program: &'a Program) -> Result<Value<'a>, EvalError> {
        program.expression.evaluate(self.arena(), &|position| self.variable(position))
    }

    fn variable(&self, position: usize) -> Result<Value<'a>, EvalError> {
        match (Input::ALL.get(position), self.params_json) {
            (Some(Input::Params), Some(json)) => self
                .params
                .get_or_init(|| {
                    self.policy.shapes[position].parse(json, Readers::ALL, self.arena())
                })
                .clone(),
            (Some(input), _) => self.inputs.get(*input),
            (None, _) => {
                let (name, program) = &self.policy.variables[position - Input::COUNT];
                let explain = |error| {
                    EvalError::new(format!(
                        "composited variable \"{name}\" fails to evaluate: {error}"
                    ))
                };
                self.variables[position - Input::COUNT]
                    .get_or_init(|| self.run(program).map_err(explain))
                    .clone()
            }
        }
    }

    /// Returns whether the match conditions hold. One that is false wins over errors in the others.
    fn conditions_hold(&self) -> Result<bool, String> {
        // The API server gives match conditions no Namespace.
        let variable = |position| {
            if position == Input::Namespace as usize {
                Ok(Value::Null)
            } else {
                self.variable(position)
            }
        };
        let mut errors = Vec::new();
        for condition in &self.policy.conditions {
            match condition.expression.evaluate(self.arena(), &variable).and_then(Value::as_bool) {
                Ok(true) => {}
                Ok(false) => return Ok(false),
                Err(error) => errors.extend(
                    Some(condition.error_message(&error)).filter(|new| !errors.contains(new)),
                ),
            }
        }
        match &errors[..] {
            [] => Ok(true),
            [only] => Err(only.clone()),
            several => Err(format!("[{}]", several.join(", "))),
        }
    }

    /// A computed message that fails, or is blank, too long or not one line, gives way to the fixed
    /// one.
    fn message(&self, validation: &'a Validation) -> &'a str {
        let computed = validation
            .message_expression
            .as_ref()
            .and_then(|program| self.run(program).and_then(Value::as_str).ok());
        let is_fit = |text: &&str| {
            !text.is_empty() && text.len() <= MAX_MESSAGE_BYTES && !text.contains('\n')
        };
        computed.map(str::trim).filter(is_fit).unwrap_or(&validation.message)
    }
}
