//! Parses and orders semantic versions.

use std::cmp::Ordering;

use semver::Version;

use crate::error::{Result, fail};

pub fn order(a: &str, b: &str) -> Result<Ordering> {
    Ok(parse(a)?.cmp_precedence(&parse(b)?))
}

pub fn parse(text: &str) -> Result<Version> {
    Version::parse(text).or_else(|error| match text.matches('.').count() {
        ..2 => fail("No Major.Minor.Patch elements found"),
        _ => fail(format!("invalid semantic version: {error}")),
    })
}
