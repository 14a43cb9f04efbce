//! Parses source text into a tree in which every name is resolved.

mod lexer;
mod names;
mod parser;
mod tree;

pub use lexer::Parsed;
pub use names::is_identifier;
pub use tree::{Fold, Literal, Node, Op, Tree};

/// The API server's limit on the length of an expression.
const MAX_CHARACTERS: usize = 100_000;

pub fn parse(source: &str, variables: &[&str], has_patches: bool) -> Parsed<Tree> {
    if source.chars().nth(MAX_CHARACTERS).is_some() {
        return Err((0, format!("the expression is longer than {MAX_CHARACTERS} characters")));
    }
    parser::parse(lexer::tokens(source)?, variables, has_patches)
}
