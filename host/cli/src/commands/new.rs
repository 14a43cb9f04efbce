//! `trimtab new`.

use anyhow::Result;

use super::output::{Exit, print};
use crate::scaffold::{self, Language};

/// Start a plugin: a new folder with a working example, a case and a Makefile
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  trimtab new budgets && make -C budgets test
  trimtab new budgets --lang python
  trimtab new budgets --lang typescript")]
pub struct Args {
    /// The name of the plugin and of its folder: lower-case letters, digits and hyphens
    name: String,
    /// The language to write it in
    #[arg(long, value_enum, default_value = "rust", value_name = "LANGUAGE")]
    lang: Language,
}

pub fn execute(Args { name, lang }: Args) -> Result<Exit> {
    scaffold::create(&name, lang)?;
    let source = lang.main_file();
    print(|out| {
        writeln!(out, "Created {name}. The plugin is {name}/{source}. To build and test it:\n")?;
        writeln!(out, "  cd {name}\n  make test")
    })?;
    Ok(Exit::Fine)
}
