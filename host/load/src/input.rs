//! Reads the files and folders that users name.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value;
use trimtab_contract::decode;
use trimtab_core::files::{Input, Origin};
use trimtab_yaml::Document;
use walkdir::WalkDir;

const MAX_INPUT_BYTES: u64 = 1 << 30;
const EXTENSIONS: [&str; 5] = ["yaml", "yml", "json", "jsonl", "ndjson"];
const GZIP: [u8; 2] = [0x1f, 0x8b];
const KUSTOMIZATION: &str = "it is a kustomization; give the output of `kustomize build`";
const STDIN: &str = "-";

/// Reads the Kubernetes objects in files, folders and `-`, in order. The error has a line for each
/// file that cannot be parsed.
pub fn read_objects(paths: &[PathBuf]) -> Result<Vec<Input>> {
    let (mut objects, mut budget, mut errors) = (Vec::new(), MAX_INPUT_BYTES, Vec::new());
    for path in paths {
        let mut any_taken = false;
        for file in files_at(path)? {
            let name = name_of(&file);
            match objects_in(&name, &read_within(&file, &mut budget)?) {
                Ok(Ok(found)) => objects.extend(found),
                Ok(Err(why)) if file == *path => errors.push(format!("{name}: {why}")),
                Ok(Err(why)) => {
                    tracing::info!("skipping {name}: {why}");
                    continue;
                }
                Err(error) => errors.push(format!("{error:#}")),
            }
            any_taken = true;
        }
        if !any_taken {
            errors.push(format!("{}: the folder holds no Kubernetes object", path.display()));
        }
    }
    ensure!(errors.is_empty(), errors.join("\n"));
    Ok(objects)
}

/// This is [`read_objects`], but `builtin:NAME` gives an object that asks the plugin for its own
/// policies of that name.
pub fn read_policies(paths: &[PathBuf]) -> Result<Vec<Input>> {
    let built_in = |path: &PathBuf| Some(path.to_str()?.strip_prefix("builtin:")?.to_owned());
    let files: Vec<_> = paths.iter().filter(|path| built_in(path).is_none()).cloned().collect();
    let mut objects = read_objects(&files)?;
    for name in paths.iter().filter_map(built_in) {
        let origin = Origin { file: format!("builtin:{name}").into(), line: 1 };
        let object = serde_json::json!({
            "apiVersion": "trimtab.dev/v1alpha1", "kind": "BuiltInPolicies", "metadata": {"name": name},
        });
        objects.push(Input::new(origin, object)?);
    }
    Ok(objects)
}

/// Reads the documents in a file or folder, whatever their shape. A list gives its items.
pub fn read_documents(path: &Path) -> Result<Vec<(Origin, Value)>> {
    let (mut documents, mut budget) = (Vec::new(), MAX_INPUT_BYTES);
    for file in files_at(path)? {
        let (name, bytes) = (name_of(&file), read_within(&file, &mut budget)?);
        let text = decode_text(&name, &bytes)?;
        let is_empty = trimtab_yaml::documents(&text).next().is_none();
        let why = if is_empty {
            Some("it is empty")
        } else {
            is_kustomization(&name).then_some(KUSTOMIZATION)
        };
        match why {
            Some(why) if file == path => bail!("{name}: {why}"),
            Some(why) => tracing::info!("skipping {name}: {why}"),
            None => {
                for document in trimtab_yaml::objects(&text) {
                    let Document { line, value } = located(&name, document)?;
                    documents.push((Origin { file: name.clone(), line }, value));
                }
            }
        }
    }
    Ok(documents)
}

/// Reads files of Kubernetes objects as they are, each with its path below `path`.
///
/// Nothing is skipped, since whoever installs the files would prune what a skipped one once held.
pub fn read_manifest_files(path: &Path) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let (mut files, mut budget, mut has_objects) = (Vec::new(), MAX_INPUT_BYTES, false);
    for file in files_at(path)? {
        let (name, bytes) = (name_of(&file), read_within(&file, &mut budget)?);
        ensure!(!is_kustomization(&name), "{name}: {KUSTOMIZATION}");
        for document in trimtab_yaml::objects(&decode_text(&name, &bytes)?) {
            let Document { line, value } = located(&name, document)?;
            ensure!(
                value.get("Pulled").is_none() || value["kind"].is_string(),
                "{name}:{line}: Helm's `Pulled:` and `Digest:` lines are no object; run `helm pull` \
                 first, and render the file"
            );
            ensure!(
                value["apiVersion"].is_string() && value["kind"].is_string(),
                "{name}:{line}: it is no Kubernetes object (a mapping with `apiVersion` and `kind`)"
            );
            has_objects = true;
        }
        let below =
            if file == path { Path::new("manifests.yaml") } else { file.strip_prefix(path)? };
        files.push((below.to_owned(), bytes));
    }
    ensure!(has_objects, "{} holds no Kubernetes object", name_of(path));
    Ok(files)
}

/// Reads a file of one document, such as the configuration. An empty file reads as `{}`.
pub fn read_settings<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let (name, text) = (name_of(path), read_text(path)?);
    let mut documents = trimtab_yaml::documents(&text).map(|document| located(&name, document));
    let value = documents.next().transpose()?.map_or_else(|| serde_json::json!({}), |d| d.value);
    if let Some(second) = documents.next().transpose()? {
        bail!("{name}:{}: a second document starts here, and only one is read", second.line);
    }
    ensure!(value.is_object(), "{name}: it must be a mapping of keys to values");
    decode(&value).map_err(|error| {
        anyhow!("{name}:{}: {error}", trimtab_yaml::line_of(&text, &error.path).unwrap_or(1))
    })
}

/// Returns the bytes of a file, or with `-`, of standard input.
pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    read_within(path, &mut { MAX_INPUT_BYTES })
}

/// Returns the text of a file, or with `-`, of standard input.
pub fn read_text(path: &Path) -> Result<String> {
    Ok(decode_text(&name_of(path), &read_file(path)?)?.into_owned())
}

/// Decodes a file's bytes. `name` is the file's, for an error to give.
pub fn decode_text<'a>(name: &str, bytes: &'a [u8]) -> Result<Cow<'a, str>> {
    located(name, trimtab_yaml::decode(bytes))
}

/// Returns the path itself, or for a folder, the YAML and JSON files below it, sorted. Hidden entries are left
/// out: they are version control, editor swap files, or a volume's second copy of its files.
pub fn files_at(path: &Path) -> Result<Vec<PathBuf>> {
    if path == STDIN || !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let mut files = Vec::new();
    for entry in
        WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(visible)
    {
        let entry = entry.with_context(|| format!("cannot read {}", path.display()))?;
        let extension = entry.path().extension().unwrap_or_default();
        if entry.file_type().is_file()
            && EXTENSIONS.iter().any(|e| extension.eq_ignore_ascii_case(e))
        {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

/// The inner error says why this is some other kind of file, which a folder may well hold.
fn objects_in(name: &Arc<str>, bytes: &[u8]) -> Result<Result<Vec<Input>, &'static str>> {
    if is_kustomization(name) {
        return Ok(Err(KUSTOMIZATION));
    }
    ensure!(!bytes.starts_with(&GZIP), "{name}: it is compressed; pipe `gunzip -c` into `-f -`");
    let text = Arc::<str>::from(decode_text(name, bytes)?);
    let (mut objects, mut stray, mut has_array) = (Vec::new(), None, false);
    for document in trimtab_yaml::objects(&text) {
        let Document { line, value } = located(name, document)?;
        let fields = ["apiVersion", "kind", "metadata"].iter().filter(|f| !value[**f].is_null());
        has_array |= value[0]["kind"].is_string();
        let meant_as_one = fields.count() >= 2;
        match Input::new(Origin { file: name.clone(), line }, value) {
            Ok(object) => objects.push(object.with_source(&text)),
            Err(error) if meant_as_one => return Err(error),
            Err(error) => stray = stray.or(Some(error)),
        }
    }
    if objects.is_empty() && has_array {
        return Ok(Err("it holds a bare array; pipe `jq '.[]'` into `-f -`"));
    }
    let is_empty_list = || stray.is_none() && trimtab_yaml::documents(&text).next().is_some();
    if objects.is_empty() && !is_empty_list() {
        return Ok(Err("it holds no Kubernetes object (a mapping with `apiVersion` and `kind`)"));
    }
    stray.map_or(Ok(Ok(objects)), Err)
}

fn is_kustomization(path: &str) -> bool {
    let file_name = path.rsplit('/').next().unwrap_or_default().to_lowercase();
    ["kustomization.yaml", "kustomization.yml", "kustomization"].contains(&file_name.as_str())
}

/// Puts the file's name before the line of an error.
pub fn located<T>(name: &str, result: Result<T, trimtab_yaml::Error>) -> Result<T> {
    result.map_err(|error| anyhow!("{name}:{}: {}", error.line, error.message))
}

pub fn name_of(path: &Path) -> Arc<str> {
    if path == STDIN { "standard input".into() } else { path.to_string_lossy().into() }
}

fn read_within(path: &Path, budget: &mut u64) -> Result<Vec<u8>> {
    let too_large =
        || anyhow!("the input is larger than the limit of {} GiB", MAX_INPUT_BYTES >> 30);
    let mut read = || {
        let mut bytes = Vec::new();
        if path == STDIN {
            std::io::stdin().take(*budget + 1).read_to_end(&mut bytes)?;
        } else {
            let file = File::open(path)?;
            let size = file.metadata()?.len();
            ensure!(size <= *budget, too_large());
            bytes.reserve_exact(size as usize + 1);
            file.take(*budget + 1).read_to_end(&mut bytes)?;
        }
        *budget = budget.checked_sub(bytes.len() as u64).ok_or_else(too_large)?;
        anyhow::Ok(bytes)
    };
    read().with_context(|| format!("cannot read {}", name_of(path)))
}
