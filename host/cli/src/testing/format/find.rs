//! Finds the case files among the paths that a user gave.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use trimtab_load::input;

/// Returns the files at these paths that are meant as cases. A folder's files of objects are not.
pub fn find(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let holds_objects = |file: &Path| {
        let text = input::read_text(file).unwrap_or_default();
        let first = trimtab_yaml::objects(&text).next();
        matches!(first, Some(Ok(first)) if first.value["kind"].is_string()
            && first.value["caseVersion"].is_null())
    };
    let mut cases = Vec::new();
    for path in paths {
        let mut files = input::files_at(path)?;
        files.retain(|file| file == path || !holds_objects(file));
        if files.is_empty() {
            bail!("{}: the folder holds no case", path.display());
        }
        cases.extend(files);
    }
    Ok(cases)
}
