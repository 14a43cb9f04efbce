//! Parses tokens into a tree, by recursive descent.

mod named;

use super::lexer::{Parsed, Token};
use super::names;
use super::tree::{Literal, Node, Op, Tree};
use crate::operators::BINARY;

/// The API server's limit on the depth of a tree.
const MAX_HEIGHT: usize = 250;
/// Brackets cost the parser far more stack than a level of the tree costs the evaluator.
const MAX_NESTING: usize = 100;

pub fn parse<'s>(
    tokens: Vec<(Token<'s>, usize)>,
    variables: &'s [&'s str],
    has_patches: bool,
) -> Parsed<Tree> {
    let mut parser = Parser {
        tokens,
        position: 0,
        variables,
        has_patches,
        locals: Vec::new(),
        nesting: 0,
        tolerated: Ok(()),
    };
    let root = parser.expression()?;
    match parser.peek(0) {
        Token::End => Ok(Tree { root, tolerated: parser.tolerated }),
        _ => parser.expected("an operator"),
    }
}

struct Parser<'s> {
    tokens: Vec<(Token<'s>, usize)>,
    /// The position is never past the last token.
    position: usize,
    variables: &'s [&'s str],
    /// Whether the expression is a mutating policy's.
    has_patches: bool,
    locals: Vec<&'s str>,
    nesting: usize,
    tolerated: Parsed<()>,
}

impl<'s> Parser<'s> {
    fn expression(&mut self) -> Parsed<Node> {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            return self.too_deep();
        }
        let mut node = self.logic(true)?;
        let offset = self.offset();
        if self.eat("?") {
            let then = self.logic(true)?;
            self.expect(":")?;
            let otherwise = self.expression()?;
            node = self.node(Op::Conditional, vec![node, then, otherwise])?.at(offset);
        }
        self.nesting -= 1;
        Ok(node)
    }

    /// Parses a chain of `||` if `decisive`, and otherwise of `&&`.
    fn logic(&mut self, decisive: bool) -> Parsed<Node> {
        let operand =
            |parser: &mut Self| if decisive { parser.logic(false) } else { parser.binary(0) };
        let symbol = if decisive { "||" } else { "&&" };
        let first = operand(self)?;
        if !self.is(0, symbol) {
            return Ok(first);
        }
        let mut operands = vec![first];
        while self.eat(symbol) {
            operands.push(operand(self)?);
        }
        self.node(Op::Logic { decisive }, operands)
    }

    fn binary(&mut self, loosest: u8) -> Parsed<Node> {
        let mut left = self.unary()?;
        while let Some(&(_, level, operator)) =
            BINARY.iter().find(|entry| entry.1 >= loosest && self.is(0, entry.0))
        {
            let offset = self.offset();
            self.position += 1;
            let right = self.binary(level + 1)?;
            left = self.node(Op::Binary(operator), vec![left, right])?.at(offset);
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<Node> {
        let mut prefixes = Vec::new();
        loop {
            let prefix = if self.eat("!") {
                Op::Not
            } else if !matches!(self.peek(1), Token::Integer(_)) && self.eat("-") {
                Op::Negate
            } else {
                break;
            };
            // As on the API server, two of a kind cancel out, whatever the operand's type.
            match (prefixes.last(), &prefix) {
                (Some(Op::Not), Op::Not) | (Some(Op::Negate), Op::Negate) => _ = prefixes.pop(),
                _ => prefixes.push(prefix),
            }
        }
        let operand = self.postfix()?;
        prefixes.into_iter().rev().try_fold(operand, |node, op| self.node(op, vec![node]))
    }

    fn postfix(&mut self) -> Parsed<Node> {
        let start = self.offset();
        let mut node = self.primary()?.at(start);
        loop {
            let offset = self.offset();
            node = if self.eat(".") {
                self.member(node)?.at(offset)
            } else if self.eat("[") {
                self.index(node)?.at(offset)
            } else {
                return Ok(node);
            };
        }
    }

    fn member(&mut self, receiver: Node) -> Parsed<Node> {
        let optional = self.eat("?");
        let offset = self.offset();
        let name = self.name()?;
        if optional || !self.eat("(") {
            let select = Op::Select { field: name.into(), optional, bracketed: false };
            return self.node(select, vec![receiver]);
        }
        match names::macro_named(name) {
            Some(form) => self.fold(&form, receiver),
            None => self.call(name, offset, Some(receiver)),
        }
    }

    fn index(&mut self, container: Node) -> Parsed<Node> {
        let optional = self.eat("?");
        let key = self.expression()?;
        self.expect("]")?;
        match key.op {
            Op::Literal(Literal::Str(field)) => {
                self.node(Op::Select { field, optional, bracketed: true }, vec![container])
            }
            _ => self.node(Op::Index { optional }, vec![container, key]),
        }
    }

    fn primary(&mut self) -> Parsed<Node> {
        if self.eat("(") {
            let inner = self.expression()?;
            return self.expect(")").map(|()| inner);
        }
        if self.eat("[") {
            return self.collection(Op::List, "]");
        }
        if self.eat("{") {
            return self.collection(Op::Map, "}");
        }
        if self.eat(".") || matches!(self.peek(0), Token::Name(_)) {
            return self.named();
        }
        let sign = if self.eat("-") { -1 } else { 1 };
        let literal = match self.peek(0) {
            Token::Literal(literal) => literal.clone(),
            Token::Integer(magnitude) => match i64::try_from(sign * i128::from(*magnitude)) {
                Ok(number) => Literal::Int(number),
                Err(_) => {
                    return Err((self.offset(), "this number is too large for an int".into()));
                }
            },
            _ => return self.expected("a value"),
        };
        self.position += 1;
        Ok(Node::leaf(Op::Literal(literal)))
    }

    fn collection(&mut self, op: Op, close: &str) -> Parsed<Node> {
        let mut operands = Vec::new();
        if self.is(1, close) {
            self.eat(",");
        }
        while !self.eat(close) {
            let optional = self.eat("?");
            if matches!(op, Op::Map) {
                operands.push(self.expression()?);
                self.expect(":")?;
            } else if matches!(op, Op::Object(_)) {
                let offset = self.offset();
                operands
                    .push(Node::leaf(Op::Literal(Literal::Str(self.name()?.into()))).at(offset));
                self.expect(":")?;
            }
            let item = self.expression()?;
            operands.push(if optional { self.node(Op::Unwrap, vec![item])? } else { item });
            if !self.eat(",") && !self.is(0, close) {
                return self.expected(&format!("`,` or `{close}`"));
            }
        }
        self.node(op, operands)
    }

    fn node(&self, op: Op, operands: Vec<Node>) -> Parsed<Node> {
        let node = Node::new(op, operands);
        if node.height > MAX_HEIGHT { self.too_deep() } else { Ok(node) }
    }

    fn tolerate(&mut self, offset: usize, objection: String) {
        if self.tolerated.is_ok() {
            self.tolerated = Err((offset, objection));
        }
    }

    fn peek(&self, ahead: usize) -> &Token<'s> {
        self.tokens.get(self.position + ahead).map_or(&Token::End, |(token, _)| token)
    }

    fn offset(&self) -> usize {
        self.tokens[self.position].1
    }

    fn is(&self, ahead: usize, symbol: &str) -> bool {
        matches!(self.peek(ahead), Token::Symbol(found) if *found == symbol)
    }

    fn eat(&mut self, symbol: &str) -> bool {
        let found = self.is(0, symbol);
        self.position += usize::from(found);
        found
    }

    fn expect(&mut self, symbol: &str) -> Parsed<()> {
        if self.eat(symbol) { Ok(()) } else { self.expected(&format!("`{symbol}`")) }
    }

    fn name(&mut self) -> Parsed<&'s str> {
        let Token::Name(name) = *self.peek(0) else { return self.expected("a name") };
        self.position += 1;
        Ok(name)
    }

    fn expected<T>(&self, wanted: &str) -> Parsed<T> {
        let found = match self.peek(0) {
            Token::Name(text) | Token::Symbol(text) => format!("`{text}`"),
            Token::Integer(_) | Token::Literal(_) => "a literal".to_owned(),
            Token::End => "the end".to_owned(),
        };
        Err((self.offset(), format!("syntax error: expected {wanted}, found {found}")))
    }

    fn too_deep<T>(&self) -> Parsed<T> {
        Err((self.offset(), "the expression is nested too deeply".into()))
    }
}
