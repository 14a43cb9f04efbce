//! Components that the tests build with the Python and TypeScript SDKs.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::cluster::has_tools;
use super::project::Output;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

pub fn has_script_tools() -> bool {
    has_tools(&["componentize-py", "trimtab-build"])
}

/// Builds the project in this folder of the repository, and returns the file.
pub fn build_script(folder: &str) -> PathBuf {
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(folder).with_extension("wasm");
    let builder = match repository().join(folder).join("src/app.py").exists() {
        true => "scripts/with-python env PYTHONPATH=sdk/python python -m trimtab.build",
        false => "scripts/with-node trimtab-build",
    };
    let mut build = Command::new("sh");
    build.current_dir(repository()).args(builder.split(' '));
    Output::of(build.arg(folder).arg("-o").arg(&file), "").fine();
    file
}
