//! A folder of recordings that stays within a size, by dropping the oldest.
//!
//! A recording's name ends in a hash of its content. Only a file of which that holds is ever
//! deleted, so other files are safe, and so is a recording that someone has edited or renamed.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use trimtab_contract::Time;
use trimtab_core::hash::sha256_hex;
use trimtab_disk::atomic_file::{self, OWNER_ONLY};

const PREFIX: &str = "call-";
const MAX_FILES: usize = 10_000;
const MAX_ABOUT: usize = 120;

pub struct Folder {
    path: PathBuf,
    limit: usize,
    /// The size of each recording by its name. Names sort by age.
    files: BTreeMap<String, usize>,
}

impl Folder {
    pub fn open(path: &Path, limit: usize) -> Result<Self> {
        fs::create_dir_all(path)?;
        tempfile::tempfile_in(path)?;
        let mut folder = Self { path: path.to_owned(), limit, files: BTreeMap::new() };
        for entry in fs::read_dir(path)? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            folder.files.extend(folder.size_if_own(&name).map(|size| (name, size)));
        }
        Ok(folder)
    }

    pub fn add(&mut self, time: Time, about: &str, text: &str) -> Result<PathBuf> {
        ensure!(text.len() <= self.limit, "its {} bytes are more than --record-limit", text.len());
        let mut used: usize = self.files.values().sum();
        while (used + text.len() > self.limit || self.files.len() >= MAX_FILES)
            && let Some((oldest, size)) = self.files.pop_first()
        {
            used -= size;
            if self.size_if_own(&oldest).is_some() {
                fs::remove_file(self.path.join(oldest))?;
            }
        }
        let safe = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
        let about: String = about.chars().take(MAX_ABOUT).map(safe).collect();
        let name = format!("{PREFIX}{:013}-{about}{}", time.unix_ms(), ending(text.as_bytes()));
        atomic_file::replace(&self.path.join(&name), &[text.as_bytes()], OWNER_ONLY)?;
        self.files.insert(name.clone(), text.len());
        Ok(self.path.join(name))
    }

    fn size_if_own(&self, name: &str) -> Option<usize> {
        let path = self.path.join(name);
        let is_likely = name.starts_with(PREFIX) && name.ends_with(".yaml") && path.is_file();
        let content = is_likely.then(|| fs::read(path).ok())??;
        name.ends_with(&ending(&content)).then_some(content.len())
    }
}

fn ending(content: &[u8]) -> String {
    format!("-{}.yaml", &sha256_hex(content)[..12])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_go_across_restarts_and_edited_or_foreign_files_stay() {
        let root = tempfile::tempdir().unwrap();
        let foreign = root.path().join("call-0-notes.yaml");
        fs::write(&foreign, "x".repeat(100)).unwrap();
        let add = |ms| {
            let mut folder = Folder::open(root.path(), 25).unwrap();
            folder.add(Time::from_unix_ms(ms), "../a b", "0123456789").unwrap()
        };
        let edited = add(1);
        let oldest = add(2);
        fs::write(&edited, "mine now").unwrap();
        let kept = [foreign, edited, add(3), add(4)];
        assert!(kept.iter().all(|file| file.exists()) && !oldest.exists());
        assert_eq!(fs::read_dir(root.path()).unwrap().count(), kept.len());
        assert!(Folder::open(root.path(), 5).unwrap().add(Time::default(), "", "123456").is_err());
    }
}
