//! Parses what has a name: variables, types, functions and macros.

use super::Parser;
use crate::library::{self, Style};
use crate::patch::{ESCAPE_KEY, JSON_PATCH, OBJECT, mark_nested_maps};
use crate::syntax::lexer::{Parsed, Token};
use crate::syntax::names::{self, Macro, TYPES};
use crate::syntax::tree::{Literal, Node, Op};

const NOT_A_FIELD: &str = "`has` takes a field, as in `has(a.b)`; for a key, write `'b' in a`";

impl Parser<'_> {
    /// Parses a variable, type or function, any of which may have dots in its name.
    pub(super) fn named(&mut self) -> Parsed<Node> {
        let offset = self.offset();
        let first = self.name()?;
        if self.eat("(") {
            return if first == "has" { self.has(offset) } else { self.call(first, offset, None) };
        }
        let local = self.locals.iter().rev().position(|local| *local == first);
        if let Some(depth) = local.filter(|_| !self.continues_function(first)) {
            return Ok(Node::leaf(Op::Local(depth)));
        }
        let mut name = first.to_owned();
        if self.has_patches && [OBJECT, JSON_PATCH].contains(&first) {
            while first == OBJECT && self.eat(".") {
                name = format!("{name}.{}", self.name()?);
            }
            self.expect("{")?;
            let mut object = self.collection(Op::Object(name.into()), "}")?;
            if first == OBJECT {
                object.operands.iter_mut().for_each(|field| mark_nested_maps(field, false));
            }
            return Ok(object);
        }
        let mut optional = false;
        loop {
            if let Some(position) = self.variables.iter().position(|known| *known == name) {
                let variable = Node::leaf(Op::Variable(position));
                return if optional {
                    self.resolved("optional.of", offset, Style::Function, vec![variable])
                } else {
                    Ok(variable)
                };
            }
            if let Some(known) = TYPES.iter().find(|known| **known == name) {
                return Ok(Node::leaf(Op::Literal(Literal::Type(known))));
            }
            let is_prefix =
                |known: &str| known.strip_prefix(&name).is_some_and(|rest| rest.starts_with('.'));
            let mut known = self
                .variables
                .iter()
                .copied()
                .chain(TYPES)
                .chain(library::names().map(|name| -> &str { name }));
            if !known.any(is_prefix) || !self.eat(".") {
                return Err((offset, self.unknown(&name)));
            }
            optional = self.eat("?");
            name = format!("{name}.{}", self.name()?);
            if self.eat("(") {
                return self.call(&name, offset, None);
            }
        }
    }

    /// A function such as `ip.isCanonical` is not hidden by a macro's variable named `ip`.
    fn continues_function(&self, prefix: &str) -> bool {
        let is_call = self.is(0, ".") && self.is(2, "(");
        matches!(self.peek(1), Token::Name(rest) if is_call && library::has(&format!("{prefix}.{rest}")))
    }

    fn unknown(&self, name: &str) -> String {
        match (self.peek(1), self.is(0, ".") && self.is(2, "(")) {
            (Token::Name(method), true)
                if !library::has(method) && names::macro_named(method).is_none() =>
            {
                format!("unknown variable `{name}`, or function `{name}.{method}`")
            }
            _ => format!("unknown variable `{name}`"),
        }
    }

    fn has(&mut self, offset: usize) -> Parsed<Node> {
        let argument = self.expression()?;
        let ends_in_field =
            self.position >= 2 && self.tokens[self.position - 2].0 == Token::Symbol(".");
        let is_bracketed = self.tokens[self.position - 1].0 == Token::Symbol(")");
        self.expect(")")?;
        match argument.op {
            Op::Select { field, optional: false, bracketed } if ends_in_field || is_bracketed => {
                if bracketed {
                    self.tolerate(offset, NOT_A_FIELD.into());
                }
                self.node(Op::Has(field), argument.operands.into())
            }
            // A declared variable is always there, but it may fail to evaluate.
            Op::Variable(_) if ends_in_field => {
                let present =
                    self.resolved("optional.of", offset, Style::Function, vec![argument])?;
                self.resolved("hasValue", offset, Style::Method, vec![present])
            }
            _ => Err((offset, NOT_A_FIELD.into())),
        }
    }

    pub(super) fn call(
        &mut self,
        name: &str,
        offset: usize,
        receiver: Option<Node>,
    ) -> Parsed<Node> {
        let style = if receiver.is_some() { Style::Method } else { Style::Function };
        let mut operands = Vec::from_iter(receiver);
        let mut more = !self.is(0, ")");
        while more {
            operands.push(self.expression()?);
            more = self.eat(",");
        }
        self.expect(")")?;
        self.resolved(name, offset, style, operands)
    }

    fn resolved(
        &self,
        name: &str,
        offset: usize,
        style: Style,
        operands: Vec<Node>,
    ) -> Parsed<Node> {
        if name == ESCAPE_KEY && !self.has_patches {
            return Err((offset, format!("only a mutating policy has the function `{name}`")));
        }
        let op = names::call(name, style, &operands, self.variables);
        let op = op.map_err(|message| (offset, message))?;
        self.node(op, operands)
    }

    pub(super) fn fold(&mut self, form: &Macro, range: Node) -> Parsed<Node> {
        let outer = self.locals.len();
        let mut bound = 0;
        while bound < *form.variables.start() || (bound < *form.variables.end() && self.is(1, ","))
        {
            let offset = self.offset();
            let name = self.name()?;
            if self.locals[outer..].contains(&name) {
                return Err((offset, format!("both variables are named `{name}`")));
            }
            if !names::is_identifier(name) || name == "__result__" {
                self.tolerate(offset, format!("reserved identifier: {name}"));
            }
            self.locals.push(name);
            self.expect(",")?;
            bound += 1;
        }
        let mut operands = vec![range, self.expression()?];
        if form.may_filter && self.eat(",") {
            operands.push(self.expression()?);
        }
        self.expect(")")?;
        self.locals.truncate(outer);
        self.node(Op::Fold { fold: form.fold, pairs: bound == 2 }, operands)
    }
}
