//! `trimtab completions`.

use anyhow::Result;
use clap_complete::Shell;

use super::output::{Exit, print_data};

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  source <(trimtab completions bash)
  trimtab completions zsh > \"${fpath[1]}/_trimtab\"
  trimtab completions fish > ~/.config/fish/completions/trimtab.fish")]
pub struct Args {
    shell: Shell,
}

pub fn execute(args: Args, mut definition: clap::Command) -> Result<Exit> {
    // clap_complete panics if a write fails, as one to a closed pipe does.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut definition, "trimtab", &mut script);
    print_data(|out| out.write_all(&script))?;
    Ok(Exit::Fine)
}
