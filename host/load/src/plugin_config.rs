//! A plugin's configuration, which remembers where each part of it was written.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use trimtab_core::files::Origin;

use crate::input;

#[derive(Clone)]
pub struct PluginConfig {
    /// What `configure` gets, with the documents of files appended.
    pub value: Value,
    /// The part of it that was written in place.
    pub inline: Value,
    /// The file that has `inline`, and the path to it there.
    inline_origin: Option<(PathBuf, String)>,
    /// How a plugin's refusal of a document may start, and where that document is.
    document_origins: Vec<(String, Origin)>,
}

/// Moving a line in a file is no reason to load a plugin again.
impl PartialEq for PluginConfig {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl PluginConfig {
    pub fn new(inline: Value, inline_origin: Option<(PathBuf, String)>) -> Self {
        Self {
            value: if inline.is_null() { json!({}) } else { inline.clone() },
            inline_origin: inline_origin.filter(|_| !inline.is_null()),
            inline,
            document_origins: Vec::new(),
        }
    }

    /// Adds documents to the list under `key`.
    pub fn append(&mut self, key: &str, documents: Vec<(Origin, Value)>) -> Result<()> {
        let entries =
            self.value.as_object_mut().context("its `config` must be a mapping to take files")?;
        let list = entries.entry(key).or_insert_with(|| json!([])).as_array_mut();
        let list =
            list.with_context(|| format!("its config.{key} must be a list to take files"))?;
        for (origin, document) in documents {
            let identity = document["kind"].as_str().zip(document["metadata"]["name"].as_str());
            if let Some((kind, name)) = identity {
                self.document_origins.push((format!("{kind} `{name}`"), origin.clone()));
            }
            self.document_origins.push((format!("{key}[{}]", list.len()), origin));
            list.push(document);
        }
        Ok(())
    }

    /// Puts its file and line before each line of a refusal that has several.
    pub(crate) fn located(&self, reasons: &str) -> String {
        let mut lines = Vec::from_iter(reasons.lines().map(|it| (self.origin_of(it), it)));
        lines.sort_by_key(|(origin, _)| origin.as_ref().map(|it| (it.file.clone(), it.line)));
        let located = lines.into_iter().map(|(origin, reason)| match origin {
            Some(origin) => format!("\n{origin}: {reason}"),
            None => format!("\n{reason}"),
        });
        located.collect()
    }

    /// Finds the file and line that a refusal is about, if it starts with a path or ``Kind `name` ``.
    pub(crate) fn origin_of(&self, refusal: &str) -> Option<Origin> {
        let document = self.document_origins.iter().find(|(start, _)| refusal.starts_with(start));
        document.map(|(start, origin)| at_field(origin, &refusal[start.len()..])).or_else(|| {
            let (file, parent) = self.inline_origin.as_ref()?;
            let path = refusal.split([':', ' ']).next()?;
            let text = input::read_text(file).ok()?;
            let line = trimtab_yaml::line_of(&text, &format!("{parent}.{path}"))?;
            Some(Origin { file: input::name_of(file), line })
        })
    }
}

/// Moves an object's origin to the field that a message goes on with, as in `: spec.a: why`.
fn at_field(object: &Origin, message: &str) -> Origin {
    // A pipe cannot be read again.
    let file = Some(Path::new(&*object.file)).filter(|file| file.is_file());
    let text = file.and_then(|file| input::read_text(file).ok());
    let line = (text.zip(message.split(": ").nth(1)))
        .and_then(|(text, path)| trimtab_yaml::lines_of(&text, &[(object.line, path)]).pop());
    Origin { line: line.unwrap_or(object.line), ..object.clone() }
}
