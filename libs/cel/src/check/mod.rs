//! Checks an expression as the API server does before it stores a policy.

mod inference;
mod literals;
mod signatures;
mod types;

use std::collections::BTreeMap;

pub use types::Type;

use crate::library::Style;
use crate::patch::{JSON_PATCH, OBJECT};
use crate::syntax::{Fold, Literal, Node, Op, Parsed};
use crate::value::Arena;
use Type::*;
use inference::Inference;
use signatures::Signature;

pub fn check<'a>(root: &Node, variables: &[Type<'a>], arena: &'a Arena) -> Parsed<Type<'a>> {
    let mut checker = Checker {
        arena,
        variables,
        inference: Inference::new(arena),
        locals: Vec::new(),
        alike: Vec::new(),
        is_within_format: false,
        formatted: BTreeMap::new(),
    };
    let result = checker.visit(root)?;
    let Checker { mut inference, alike, .. } = checker;
    for (offset, first, later) in alike {
        let (first, later) = (inference.settle(first), inference.settle(later));
        if first != later {
            let advice = "a list or map needs items of one type, such as `dyn(…)`";
            return Err((offset, format!("{}: {advice}", mismatch(first, later))));
        }
    }
    Ok(inference.settle(result))
}

fn mismatch(wanted: Type, found: Type) -> String {
    format!("expected type '{wanted}' but found '{found}'")
}

struct Checker<'c, 'a> {
    arena: &'a Arena,
    variables: &'c [Type<'a>],
    inference: Inference<'a>,
    /// The variables of the enclosing macros, innermost last.
    locals: Vec<Type<'a>>,
    /// Items of one list or map, which must have the same type once all is inferred.
    alike: Vec<(usize, Type<'a>, Type<'a>)>,
    /// Anywhere in a call of `format`, a list or map may mix types.
    is_within_format: bool,
    /// The type of each node in such a call.
    formatted: BTreeMap<*const Node, Type<'a>>,
}

impl<'a> Checker<'_, 'a> {
    fn visit(&mut self, node: &Node) -> Parsed<Type<'a>> {
        let found = match (&node.op, &*node.operands) {
            (Op::Literal(literal), _) => self.literal(literal),
            (Op::Variable(position), _) => self.variables.get(*position).copied().unwrap_or(Dyn),
            (Op::Local(depth), _) => self.locals[self.locals.len() - 1 - depth],
            (Op::Select { field, optional, bracketed: false }, [of]) => {
                self.select(node, of, field, *optional)?
            }
            (Op::Has(field), [of]) => self.select(node, of, field, false).map(|_| Bool)?,
            (Op::Logic { .. }, operands) => {
                operands.iter().try_for_each(|operand| self.expect(operand, Bool)).map(|()| Bool)?
            }
            (Op::List, items) => List(self.common(items.iter())?),
            (Op::Object(name), fields) if !name.is_empty() => self.object(name, fields)?,
            (Op::Map | Op::Object(_), entries) => {
                let keys = self.common(entries.iter().step_by(2))?;
                Map(keys, self.common(entries.iter().skip(1).step_by(2))?)
            }
            (Op::Unwrap, [optional]) => match self.visit(optional)? {
                Optional(value) => *value,
                found => return Err((node.offset, mismatch(Optional(&Dyn), found))),
            },
            (Op::Fold { fold, pairs }, [range, bodies @ ..]) => {
                self.fold(node, *fold, *pairs, range, bodies)?
            }
            _ => self.call(node)?,
        };
        if self.is_within_format {
            self.formatted.insert(node, found);
        }
        Ok(found)
    }

    fn literal(&self, literal: &Literal) -> Type<'a> {
        match literal {
            Literal::Null => Null,
            Literal::Bool(_) => Bool,
            Literal::Int(_) => Int,
            Literal::Uint(_) => Uint,
            Literal::Double(_) => Double,
            Literal::Str(_) => Str,
            Literal::Bytes(_) => Bytes,
            Literal::Type(name) => Meta(self.arena.keep(Type::named(name))),
        }
    }

    fn resolved(&mut self, node: &Node) -> Parsed<Type<'a>> {
        self.visit(node).map(|found| self.inference.resolve(found))
    }

    fn expect(&mut self, node: &Node, wanted: Type<'a>) -> Parsed<()> {
        let found = self.visit(node)?;
        match self.inference.unify(&[found], &[wanted]) {
            true => Ok(()),
            false => Err((node.offset, mismatch(wanted, self.inference.resolve(found)))),
        }
    }

    fn select(&mut self, node: &Node, of: &Node, field: &str, optional: bool) -> Parsed<Type<'a>> {
        let (holder, optional) = match self.resolved(of)? {
            Optional(holder) => (*holder, true),
            holder => (holder, optional),
        };
        let selected = match holder {
            Map(_, value) => *value,
            Object(name, _) if name.starts_with(OBJECT) => Dyn,
            Object(_, fields) => match fields.iter().find(|(name, _)| *name == field) {
                Some((_, found)) => *found,
                None => {
                    let names: Vec<_> = fields.iter().map(|(name, _)| *name).collect();
                    let known = if names.is_empty() { "none".into() } else { names.join(", ") };
                    let message = format!("undefined field '{field}': {holder} has {known}");
                    return Err((node.offset, message));
                }
            },
            _ if self.inference.unify(&[Dyn], &[holder]) && holder.is_open() => Dyn,
            _ => {
                let message = format!("type '{holder}' does not support field selection");
                return Err((node.offset, message));
            }
        };
        Ok(if optional { Optional(self.arena.keep(selected)) } else { selected })
    }

    /// Any field of an `Object` may have any type.
    fn object(&mut self, name: &str, fields: &[Node]) -> Parsed<Type<'a>> {
        let declared = if name == JSON_PATCH { types::PATCH_FIELDS } else { &[] };
        for [key, value] in fields.as_chunks().0 {
            let field = key.literal().and_then(|it| it.as_str().ok()).unwrap_or_default();
            match declared.iter().find(|(known, _)| *known == field) {
                Some((_, wanted)) => self.expect(value, *wanted)?,
                None if declared.is_empty() => _ = self.visit(value)?,
                None => return Err((key.offset, format!("undefined field '{field}'"))),
            }
        }
        Ok(Object(self.arena.str(name), declared))
    }

    /// Returns the type of a list's items, or of a map's keys or values.
    fn common<'n>(&mut self, mut items: impl Iterator<Item = &'n Node>) -> Parsed<&'a Type<'a>> {
        let first = match items.next() {
            Some(item) => self.visit(item)?,
            None => self.inference.parameter(),
        };
        let mut common = first;
        for item in items {
            let found = self.visit(item)?;
            let fits = self.inference.unify(&[common], &[found]);
            common = if fits { common.most_general(found) } else { Dyn };
            if !self.is_within_format {
                self.alike.push((item.offset, first, found));
            }
        }
        Ok(self.arena.keep(common))
    }

    fn fold(
        &mut self,
        node: &Node,
        fold: Fold,
        pairs: bool,
        range: &Node,
        bodies: &[Node],
    ) -> Parsed<Type<'a>> {
        let Some((body, filter)) = bodies.split_last() else { return Ok(Dyn) };
        let (key, item) = self.bound_by(fold, pairs, range)?;
        let outer = self.locals.len();
        self.locals.extend(pairs.then_some(key).into_iter().chain([item]));
        filter.iter().try_for_each(|filter| self.expect(filter, Bool))?;
        let arena = self.arena;
        let result = match fold {
            Fold::All | Fold::Exists | Fold::ExistsOne => self.expect(body, Bool).map(|()| Bool)?,
            Fold::Filter => self.expect(body, Bool).map(|()| List(arena.keep(item)))?,
            Fold::List => List(arena.keep(self.visit(body)?)),
            Fold::Map => Map(arena.keep(key), arena.keep(self.visit(body)?)),
            Fold::MapEntries => {
                let [key, value] = [(); 2].map(|()| arena.keep(self.inference.parameter()));
                self.expect(body, Map(key, value)).map(|()| Map(key, value))?
            }
            Fold::OptMap => Optional(arena.keep(self.visit(body)?)),
            Fold::OptFlatMap => {
                let none = Optional(arena.keep(self.inference.parameter()));
                let branches = [Bool, self.visit(body)?, none];
                let found = self.overload("?:", Style::Function, &branches);
                found.map_err(|_| (body.offset, mismatch(none, branches[1])))?
            }
            Fold::SortBy => return Err((node.offset, undeclared("sortBy"))),
        };
        self.locals.truncate(outer);
        Ok(self.inference.resolve(result))
    }

    /// Returns the types of a macro's two variables. A lone variable has the second.
    fn bound_by(&mut self, fold: Fold, pairs: bool, range: &Node) -> Parsed<(Type<'a>, Type<'a>)> {
        match self.resolved(range)? {
            found if matches!(fold, Fold::OptMap | Fold::OptFlatMap) => {
                let value = self.overload("value", Style::Method, &[found]);
                Ok((Dyn, value.map_err(|_| (range.offset, mismatch(Optional(&Dyn), found)))?))
            }
            List(item) => Ok((Int, *item)),
            Map(key, value) => Ok((*key, if pairs { *value } else { *key })),
            found if self.inference.unify(&[Dyn], &[found]) && found.is_open() => Ok((Dyn, Dyn)),
            found => Err((range.offset, format!("a macro needs a list or a map, not '{found}'"))),
        }
    }

    /// Checks an operator or a function.
    fn call(&mut self, node: &Node) -> Parsed<Type<'a>> {
        let (name, style) = node.op.function();
        let was_within_format = self.is_within_format;
        self.is_within_format |= name == "format";
        let operands = node.operands.iter().map(|operand| self.visit(operand));
        let mut operands = operands.collect::<Parsed<Vec<_>>>()?;
        if let Op::Select { .. } = node.op {
            operands.push(Str);
        }
        let result = self.overload(name, style, &operands).map_err(|why| (node.offset, why))?;
        literals::check(node)?;
        if let ("format", [template, arguments]) = (name, &*node.operands) {
            literals::check_format(template, arguments, &mut |argument| {
                let found = self.formatted.get(&std::ptr::from_ref(argument));
                self.inference.settle(found.copied().unwrap_or(Dyn))
            })?;
        }
        self.is_within_format = was_within_format;
        Ok(result)
    }

    /// Returns the result of the overloads that fit, which is `dyn` if they disagree.
    fn overload(
        &mut self,
        name: &str,
        style: Style,
        operands: &[Type<'a>],
    ) -> Result<Type<'a>, String> {
        let mut result = None;
        let is_candidate =
            |it: &&Signature| it.style == style && it.operands.len() == operands.len();
        for signature in signatures::named(name).filter(is_candidate) {
            let inferred = signature.choices.is_empty().then(|| self.inference.parameter());
            for choice in inferred.into_iter().chain(signature.choices.iter().copied()) {
                let parameters = [choice, self.inference.parameter()];
                let instance = |of: &Type<'a>| of.instantiated(parameters, self.arena);
                let wanted: Vec<_> = signature.operands.iter().map(instance).collect();
                if self.inference.unify(operands, &wanted) {
                    let found = self.inference.resolve(instance(&signature.result));
                    result = Some(if result.is_none_or(|it| it == found) { found } else { Dyn });
                }
            }
        }
        result.ok_or_else(|| {
            if signatures::named(name).next().is_none() {
                return undeclared(name);
            }
            let types = operands.iter().map(|found| self.inference.resolve(*found).to_string());
            let types = types.collect::<Vec<_>>().join(", ");
            format!("found no matching overload for '{name}' applied to ({types})")
        })
    }
}

fn undeclared(function: &str) -> String {
    format!("undeclared reference to '{function}': Kubernetes 1.34 allows it in no new policy")
}
