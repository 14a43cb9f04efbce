//! `trimtab push`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use trimtab_fetch::Reference;
use trimtab_load::input;
use trimtab_wasm::Interface;

use super::args::wasm_host;
use super::output::{Exit, print_data};

/// Upload a plugin to an OCI registry, and print its reference with the digest
#[derive(clap::Args)]
#[command(after_help = "\
Credentials come from Docker's config.json.

Examples:
  trimtab push build/quota.wasm oci://registry.example.com/plugins/quota:1.2.0")]
pub struct Args {
    /// The plugin's .wasm file
    file: PathBuf,
    /// oci://HOST/REPOSITORY:TAG
    // This is a string because clap's errors would quote a password in it.
    reference: String,
}

pub fn execute(Args { file, reference }: Args) -> Result<Exit> {
    let reference: Reference = reference.parse()?;
    let wasm = input::read_file(&file)?;
    let file_name = file.file_name().unwrap_or_default().to_string_lossy();
    let cannot = || format!("cannot push {} to {reference}", file.display());
    let Interface { imports, exports } =
        wasm_host()?.interface_of(&file_name, &wasm).with_context(cannot)?;
    let pinned = trimtab_fetch::push(&reference, &file_name, wasm, &imports, &exports)
        .with_context(cannot)?;
    print_data(|out| writeln!(out, "{pinned}"))?;
    Ok(Exit::Fine)
}
