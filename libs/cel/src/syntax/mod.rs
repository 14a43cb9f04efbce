//! Parses source text into a tree in which every name is resolved.

mod lexer;
mod names;
mod parser;
mod tree;

pub use tree::{Fold, Literal, Node, Op};

use crate::error::CompileError;

pub fn parse(source: &str, variables: &[&str]) -> Result<Node, CompileError> {
    let tree = lexer::tokens(source).and_then(|tokens| parser::parse(tokens, variables));
    tree.map_err(|(offset, message)| {
        let before = &source[..offset];
        CompileError {
            line: before.matches('\n').count() + 1,
            column: before.chars().rev().take_while(|c| *c != '\n').count() + 1,
            message,
        }
    })
}
