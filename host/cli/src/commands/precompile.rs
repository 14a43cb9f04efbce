//! `trimtab precompile`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use trimtab_load::input;
use trimtab_wasm::precompile;

use super::output::Exit;
use crate::builtins::BUILT_INS;

/// Compile plugins ahead of time, for an image
///
/// With $TRIMTAB_PRECOMPILED_DIR set to the folder, trimtab starts without compiling them, on any
/// CPU of this architecture. The folder holds native code: guard it as you do the binary.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  trimtab precompile --into /usr/lib/trimtab
  trimtab precompile --into /usr/lib/trimtab plugins/*.wasm")]
pub struct Args {
    /// Components [default: the built-in plugins]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The folder to add them to
    #[arg(long, value_name = "DIR")]
    into: PathBuf,
}

pub fn execute(Args { files, into }: Args) -> Result<Exit> {
    let compile = |name: &str, wasm: &[u8]| {
        tracing::info!("compiling {name}");
        precompile(wasm, &into).with_context(|| format!("cannot compile {name}"))
    };
    if files.is_empty() {
        BUILT_INS.iter().try_for_each(|built_in| compile(built_in.name, built_in.wasm))?;
    }
    files.iter().try_for_each(|file| compile(&input::name_of(file), &input::read_file(file)?))?;
    Ok(Exit::Fine)
}
