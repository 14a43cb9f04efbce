//! The outermost sections of a component or a core module.

use anyhow::{Context, Result, bail};
use wasmparser::{Chunk, Parser, Payload};

/// Steps over code, and over what is nested.
pub(crate) fn top_level(wasm: &[u8]) -> Result<Vec<Payload<'_>>> {
    let (mut parser, mut rest, mut payloads) = (Parser::new(0), wasm, Vec::new());
    loop {
        let Chunk::Parsed { consumed, payload } = parser.parse(rest, true)? else {
            bail!("it is cut short");
        };
        let skipped = match &payload {
            Payload::End(_) => return Ok(payloads),
            Payload::ModuleSection { unchecked_range, .. }
            | Payload::ComponentSection { unchecked_range, .. } => unchecked_range.len(),
            Payload::CodeSectionStart { size, .. } => {
                parser.skip_section();
                *size as usize
            }
            _ => 0,
        };
        rest = rest.get(consumed + skipped..).context("it is cut short")?;
        payloads.push(payload);
    }
}
