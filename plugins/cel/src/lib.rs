//! CEL with the Kubernetes libraries, over JSON.
//!
//! ```
//! use trimtab_cel::{Expression, Variables};
//!
//! let rule = Expression::compile("self.replicas > 1 && now > timestamp('2020-01-01T00:00:00Z')", &["self", "now"])?;
//! let mut variables = Variables::new();
//! variables.bind_json("self", &serde_json::json!({"replicas": 3}));
//! variables.bind_timestamp("now", 1_700_000_000_000);
//! assert!(rule.eval_bool(&variables)?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::sync::LazyLock;

use kube_cel::KubeCelExt;
use kube_cel::cel::{self, Context, ExecutionError, Value};

static LIBRARIES: LazyLock<Context<'static>> = LazyLock::new(|| Context::default().with_all());

const FUNCTIONS: &str = "add asApproximateFloat asInteger base64.decode base64.encode bytes charAt cidr compareTo contains \
containsCIDR containsIP distinct double duration endsWith family find findAll first flatten format \
format.byte format.date format.datetime format.dns1035Label format.dns1035LabelPrefix \
format.dns1123Label format.dns1123LabelPrefix format.dns1123Subdomain format.dns1123SubdomainPrefix \
format.labelValue format.named format.qualifiedName format.uri format.uuid getDate getDayOfMonth \
getDayOfWeek getDayOfYear getEscapedPath getFullYear getHost getHostname getHours getMilliseconds \
getMinutes getMonth getPort getQuery getScheme getSeconds hasValue indexOf int ip ip.isCanonical \
isCIDR isCIDRv4 isCIDRv6 isGlobalUnicast isGreaterThan isIP isIPv4 isIPv6 isInteger isLessThan \
isLinkLocalMulticast isLinkLocalUnicast isLoopback isQuantity isSemver isSorted isURL isUnspecified \
join jsonpatch.escapeKey last lastIndexOf lists.range lowerAscii major masked matches math.abs \
math.bitAnd math.bitNot math.bitOr math.bitShiftLeft math.bitShiftRight math.bitXor math.ceil \
math.floor math.greatest math.isFinite math.isInf math.isNaN math.least math.round math.sign \
math.sqrt math.trunc max min minor optional.none optional.of optional.ofNonZeroValue or orValue \
patch prefixLength quantity replace reverse semver sets.contains sets.equivalent sets.intersects \
sign size slice sort split startsWith string strings.quote sub substring sum timestamp trim uint \
upperAscii url validate value \
";

/// Why an expression was refused. Lines and columns count from 1, within the expression.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {message}")]
pub struct CompileError {
    pub line: usize,
    pub column: usize,
    pub message: String,
}

/// Why an expression has no value. The text never quotes an object.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct EvalError(String);

/// The values of an expression's variables. One set serves any number of expressions.
#[derive(Debug, Clone, Default)]
pub struct Variables(Vec<(String, Value)>);

impl Variables {
    pub fn new() -> Self {
        Self::default()
    }

    /// Binds `name`, in place of any earlier value.
    pub fn bind_json(&mut self, name: &str, value: &serde_json::Value) -> &mut Self {
        self.0.push((name.into(), from_json(value)));
        self
    }

    /// Binds `name` to a CEL timestamp, given in milliseconds since the Unix epoch.
    pub fn bind_timestamp(&mut self, name: &str, unix_ms: i64) -> &mut Self {
        let source = format!("timestamp('1970-01-01T00:00:00Z') + duration('{unix_ms}ms')");
        let time = cel::Program::compile(&source).ok().and_then(|p| p.execute(&LIBRARIES).ok());
        self.0.push((name.into(), time.unwrap_or(Value::Null)));
        self
    }
}

/// A compiled expression.
#[derive(Debug, Clone)]
pub struct Expression(cel::IdedExpr);

impl Expression {
    /// Refuses bad syntax, unknown functions, and variables other than `variables`.
    pub fn compile(source: &str, variables: &[&str]) -> Result<Self, CompileError> {
        let parser = cel::parser::Parser::new().enable_optional_syntax(true);
        let tree = parser.parse(source).map_err(|errors| {
            let first = errors.errors.first();
            let (line, column) = first.map_or((1, 1), |error| error.pos);
            let message = first.map_or("syntax error".into(), |error| error.msg.clone());
            CompileError { line: line.max(1) as usize, column: column.max(1) as usize, message }
        })?;
        check(&tree, &mut variables.to_vec()).map_err(|(what, name)| {
            let before = &source[..source.find(name).unwrap_or(0)];
            CompileError {
                line: before.matches('\n').count() + 1,
                column: before.chars().rev().take_while(|c| *c != '\n').count() + 1,
                message: format!("unknown {what} `{name}`"),
            }
        })?;
        Ok(Self(tree))
    }

    pub fn eval_bool(&self, variables: &Variables) -> Result<bool, EvalError> {
        match self.eval(variables)? {
            Value::Bool(value) => Ok(value),
            other => Err(EvalError(format!("expected bool, got {}", other.type_of()))),
        }
    }

    pub fn eval_string(&self, variables: &Variables) -> Result<String, EvalError> {
        match self.eval(variables)? {
            Value::String(value) => Ok(value.to_string()),
            other => Err(EvalError(format!("expected string, got {}", other.type_of()))),
        }
    }

    pub fn eval_json(&self, variables: &Variables) -> Result<serde_json::Value, EvalError> {
        to_json(&self.eval(variables)?)
    }

    fn eval(&self, variables: &Variables) -> Result<Value, EvalError> {
        let mut scope = LIBRARIES.new_inner_scope();
        for (name, value) in &variables.0 {
            scope.add_variable_from_value(name, value);
        }
        scope.resolve(&self.0).map_err(|error| {
            EvalError(match error {
                ExecutionError::NoSuchKey(key) => format!("no such key: {key}"),
                ExecutionError::FunctionError { function, .. } => format!("{function} failed"),
                _ => "no such overload".into(),
            })
        })
    }
}

fn check<'a>(
    tree: &'a cel::IdedExpr,
    names: &mut Vec<&'a str>,
) -> Result<(), (&'static str, &'a str)> {
    use cel::common::ast::{EntryExpr, Expr};
    let known = |name: &str| {
        !name.starts_with(char::is_alphabetic) || FUNCTIONS.split(' ').any(|f| f == name)
    };
    match &tree.expr {
        Expr::Ident(name) if !names.contains(&name.as_str()) => Err(("variable", name)),
        Expr::Select(select) => check(&select.operand, names),
        Expr::List(list) => list.elements.iter().try_for_each(|item| check(item, names)),
        Expr::Map(map) => map.entries.iter().try_for_each(|entry| match &entry.expr {
            EntryExpr::MapEntry(entry) => check(&entry.key, names).and(check(&entry.value, names)),
            EntryExpr::StructField(field) => Err(("field", field.field.as_str())),
        }),
        Expr::Struct(message) => Err(("type", &message.type_name)),
        Expr::Call(call) => {
            match call.target.as_deref() {
                Some(cel::IdedExpr { expr: Expr::Ident(prefix), .. })
                    if known(&format!("{prefix}.{}", call.func_name)) => {}
                _ if !known(&call.func_name) => return Err(("function", &call.func_name)),
                Some(target) => check(target, names)?,
                None => {}
            }
            call.args.iter().try_for_each(|argument| check(argument, names))
        }
        Expr::Comprehension(fold) => {
            check(&fold.iter_range, names)?;
            names.extend([fold.iter_var.as_str(), fold.accu_var.as_str()]);
            check(&fold.loop_step, names)?;
            names.truncate(names.len() - 2);
            Ok(())
        }
        _ => Ok(()),
    }
}

fn from_json(json: &serde_json::Value) -> Value {
    use serde_json::Value as Json;
    match json {
        Json::Null => Value::Null,
        Json::Bool(value) => Value::Bool(*value),
        Json::Number(n) => {
            n.as_i64().map(Value::Int).or(n.as_f64().map(Value::Float)).unwrap_or(Value::Null)
        }
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => items.iter().map(from_json).collect::<Vec<_>>().into(),
        Json::Object(members) => members
            .iter()
            .map(|(k, v)| (k.clone(), from_json(v)))
            .collect::<std::collections::HashMap<_, _>>()
            .into(),
    }
}

fn to_json(value: &Value) -> Result<serde_json::Value, EvalError> {
    Ok(match value {
        Value::Null => serde_json::Value::Null,
        Value::Bool(value) => (*value).into(),
        Value::Int(value) => (*value).into(),
        Value::UInt(value) => (*value).into(),
        Value::Float(value) => (*value).into(),
        Value::String(text) => text.as_str().into(),
        Value::Timestamp(time) => time.to_rfc3339().into(),
        Value::List(items) => items.iter().map(to_json).collect::<Result<_, _>>()?,
        Value::Map(map) => map
            .map
            .iter()
            .map(|(k, v)| Ok((k.to_string(), to_json(v)?)))
            .collect::<Result<_, _>>()?,
        other => return Err(EvalError(format!("{} has no JSON form", other.type_of()))),
    })
}
