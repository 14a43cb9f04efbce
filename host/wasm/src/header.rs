//! The first bytes of a component.

use anyhow::{Result, bail};

/// Refuses what is plainly no component, before any time is spent on it.
pub fn check_header(wasm: &[u8]) -> Result<()> {
    match wasm {
        [0, b'a', b's', b'm', _, _, 1, 0, ..] => Ok(()),
        [0, b'a', b's', b'm', _, _, 0, 0, ..] => bail!(
            "it is a core WebAssembly module, not a component; link it with wasm-component-ld, \
             or build for wasm32-wasip2"
        ),
        _ => bail!("it is not a WebAssembly component"),
    }
}
