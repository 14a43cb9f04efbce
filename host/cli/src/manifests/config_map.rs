//! The configuration and the files that it names, as one ConfigMap.
//!
//! Its keys are flat and the volume lists no `items`, so a plugin that is added or replaced reaches
//! the running Pod with no change to the Deployment.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};
use trimtab_contract::{Object, patch};
use trimtab_core::secrets;
use trimtab_load::config::Config;
use trimtab_load::{LoadedPlugin, input};

use super::installation::Installation;

pub const CONFIG_KEY: &str = "trimtab.yaml";

/// The most that a ConfigMap's values may take up together.
const MAX_BYTES: usize = 1 << 20;
/// The limit on annotations, where a client-side apply keeps a copy of the whole object.
const MAX_CLIENT_SIDE_BYTES: usize = 256 << 10;

#[derive(Default)]
struct ConfigMapFiles {
    documents: BTreeMap<String, String>,
    components: BTreeMap<String, Vec<u8>>,
}

pub fn config_map(
    installation: &Installation,
    config_file: Option<&Path>,
    loaded: &[LoadedPlugin],
) -> Result<Object> {
    let written = config_file.map(input::read_settings::<Value>).transpose()?;
    let mut config = Object::from(written.unwrap_or_else(|| json!({})));
    config.remove("/pluginDirs");
    let sources = config.items("/sources").iter();
    for file in
        sources.flat_map(|it| [&it["passwordFile"], &it["tokenFile"]]).flat_map(Value::as_str)
    {
        tracing::warn!("the credentials in {file} are not packed; mount a Secret at that path");
    }
    let endpoints = config["endpoints"].as_object().into_iter().flat_map(|all| all.values());
    for file in endpoints.flat_map(|it| [&it["tokenFile"], &it["caFile"]]).flat_map(Value::as_str) {
        tracing::warn!("{file} is not packed; mount a Secret at that path");
    }
    let mut files = ConfigMapFiles::default();
    if let Some(file) = config_file {
        files.pack_keys(&Config::read(file)?, &mut config)?;
    }
    for loaded in loaded {
        files.pack(loaded, &mut config)?;
    }
    files.documents.insert(CONFIG_KEY.to_owned(), trimtab_yaml::to_string(&config));
    files.check_size()?;

    let mut body = json!({"data": files.documents});
    for (key, bytes) in &files.components {
        body["binaryData"][key] = BASE64_STANDARD.encode(bytes).into();
    }
    let object = installation.object("v1", "ConfigMap", body);
    if object.to_string().len() > MAX_CLIENT_SIDE_BYTES {
        tracing::warn!("the ConfigMap is too large for `kubectl apply` without --server-side");
    }
    Ok(object)
}

impl ConfigMapFiles {
    /// Takes in the public keys under `sources`, and points the entries at them.
    fn pack_keys(&mut self, read: &Config, config: &mut Object) -> Result<()> {
        let mut written = config.items("/sources").to_vec();
        for (entry, (source, written)) in read.sources.iter().zip(&mut written).enumerate() {
            let mut names = Vec::new();
            for (position, file) in source.key_files().iter().enumerate() {
                let name = format!("sources.{entry}.{position}.pub");
                self.documents.insert(name.clone(), input::read_text(file)?);
                names.push(name);
            }
            if !names.is_empty() {
                written["keys"] = json!(names);
            }
        }
        if !written.is_empty() {
            config.set("/sources", written);
        }
        Ok(())
    }

    /// Takes in one plugin's files, and points its entry at them.
    fn pack(&mut self, loaded: &LoadedPlugin, config: &mut Object) -> Result<()> {
        let name = loaded.plugin.name();
        if let Some(path) = loaded.spec.source.path() {
            let key = format!("{name}.wasm");
            config.set(&format!("/plugins/{name}/source"), key.as_str());
            self.components.insert(key, input::read_file(path)?);
        }

        let pointer = format!("/plugins/{name}/configFiles");
        config.remove(&pointer);
        let mut config_files = json!({});
        for (position, (key, documents)) in documents_from_files(loaded).enumerate() {
            if documents.is_empty() {
                config.set(&format!("/plugins/{name}/config/{}", patch::escape(key)), json!([]));
                continue;
            }
            let is_plain = key.len() <= 63 && key.bytes().all(|byte| byte.is_ascii_alphabetic());
            let file = match is_plain {
                true => format!("{name}.{key}.yaml"),
                false => format!("{name}.{position}.yaml"),
            };
            let texts =
                documents.iter().map(|one| format!("---\n{}", trimtab_yaml::to_string(one)));
            self.documents.insert(file.clone(), texts.collect());
            config_files[key] = file.into();
        }
        if config_files != json!({}) {
            config.set(&pointer, config_files);
        }

        if secrets::has_secret_values(loaded.spec.config.value.clone()) {
            tracing::warn!(
                "plugin {name} has a Secret in its configuration, which goes into the ConfigMap"
            );
        }
        Ok(())
    }

    fn check_size(&self) -> Result<()> {
        let documents = self.documents.iter().map(|(key, text)| (text.len(), key));
        let components = self.components.iter().map(|(key, bytes)| (bytes.len(), key));
        let mut sizes: Vec<_> = documents.chain(components).collect();
        sizes.sort_by(|a, b| b.cmp(a));
        let total: usize = sizes.iter().map(|(size, _)| size).sum();
        let kib = |size: usize| format!("{} KiB", size.div_ceil(1 << 10));
        let largest: Vec<_> =
            sizes.iter().take(3).map(|(size, key)| format!("{key} {}", kib(*size))).collect();
        let advice = match self.components.is_empty() {
            true => "make it smaller, or build it into the image",
            false => "publish components with `trimtab push` and give them a `source: oci://...`",
        };
        ensure!(
            total <= MAX_BYTES,
            "the configuration and its files take {} ({}), and a ConfigMap holds 1 MiB; {advice}",
            kib(total),
            largest.join(", "),
        );
        Ok(())
    }
}

/// Returns what `configFiles` and `--policies` added to each list of the plugin's `config`.
fn documents_from_files(loaded: &LoadedPlugin) -> impl Iterator<Item = (&String, &[Value])> {
    let entries = loaded.spec.config.value.as_object().into_iter().flatten();
    entries.filter_map(|(key, all)| {
        let inline = &loaded.spec.config.inline[key];
        let added = all.as_array()?.get(inline.as_array().map_or(0, Vec::len)..)?;
        (all != inline).then_some((key, added))
    })
}
