//! Compiles a policy's expressions, each over the variables that it may see.

use trimtab_cel::{CompileError, EvalError, Expression};

use crate::request::{self, Input};
use crate::spec::{self, Reason};

const NO_AUTHORIZER: &str = "`authorizer` is not supported: only the API server can ask it";

pub struct Program {
    source: String,
    pub expression: Expression,
}

pub struct Validation {
    pub test: Program,
    pub message: String,
    pub message_expression: Option<Program>,
    pub reason: Reason,
}

impl Program {
    pub fn error_message(&self, error: &EvalError) -> String {
        format!("expression '{}' resulted in error: {error}", self.source)
    }
}

pub struct Compiler {
    names: Vec<String>,
    has_params: bool,
}

impl Compiler {
    pub fn new(has_params: bool) -> Self {
        Self { names: Input::NAMES.map(String::from).into(), has_params }
    }

    pub fn declare(&mut self, variable: &str) -> Result<(), String> {
        let name = format!("variables.{variable}");
        if self.names.contains(&name) {
            return Err(format!("name: `{variable}` is declared twice"));
        }
        self.names.push(name);
        Ok(())
    }

    pub fn validation(&self, spec: spec::ValidationSpec) -> Result<Validation, String> {
        let message = match spec.message.trim() {
            "" => format!("failed expression: {}", spec.expression.trim()),
            message => message.to_owned(),
        };
        let source = Some(spec.message_expression).filter(|source| !source.is_empty());
        Ok(Validation {
            test: self.compile("expression", spec.expression)?,
            message,
            message_expression: source
                .map(|source| self.compile("messageExpression", source))
                .transpose()?,
            reason: spec.reason,
        })
    }

    pub fn compile(&self, field: &str, source: String) -> Result<Program, String> {
        let names: Vec<_> = self.names.iter().map(String::as_str).collect();
        let expression = Expression::compile(&source, &names).map_err(|error| {
            let is_authorizer = error.message.starts_with("unknown variable `authorizer`");
            let message = if is_authorizer { NO_AUTHORIZER.to_owned() } else { error.message };
            format!("{field}: {}", CompileError { message, ..error })
        })?;
        if !self.has_params && expression.reads("params").is_some() {
            return Err(format!("{field}: `params` needs spec.paramKind"));
        }
        let is_unknown = |member: &&str| !request::MEMBERS.contains(member);
        if let Some(unknown) =
            expression.reads("request").and_then(|shape| shape.member_names().find(is_unknown))
        {
            return Err(format!("{field}: `request` has no field `{unknown}`"));
        }
        Ok(Program { source, expression })
    }
}
