//! One plugin on its own, configured but not yet given any grants.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use trimtab_contract::manifest::Manifest;

use super::{Setup, Source, Stakes, key_of, named};
use crate::config::{Config, PluginConfig};
use crate::engine::grants::Approval;
use crate::engine::read_manifest;
use crate::oci::{self, Reference};
use crate::runtime::{Guest, Runtime, default_cache_dir};

pub struct Examined {
    pub guest: Guest,
    pub manifest: Manifest,
    /// A reference has its digest.
    pub source: Source,
    pub settings: PluginConfig,
    /// What it would get on a cluster.
    pub approval: Approval,
}

impl Setup {
    /// `wanted` is a name, a file or a reference. A file or a reference takes the entry of its name
    /// whatever that entry's `source`, so that a new version can be judged before it is put in place.
    pub fn examine(&self, runtime: &Arc<Runtime>, wanted: &str) -> Result<Examined> {
        let config = self.read_config()?;
        let (key, source) = self.locate(runtime, &config, wanted)?;
        let examine = || {
            let (wasm, source) = match &source {
                Source::Registry(reference) => {
                    let pulled = oci::pull(reference, default_cache_dir())?;
                    (pulled.wasm.into(), Source::Registry(pulled.pinned))
                }
                other => (other.read()?, other.clone()),
            };
            let with_entry = |key: &str| -> Result<_> {
                let settings = config.plugins.get(key).cloned().unwrap_or_default();
                let given = self.config_for(key, &settings, &config.folder)?;
                let guest = given.load(runtime, key, wasm.clone(), settings.limits)?;
                let approval = Stakes::Cluster.approval(&source, &settings).clone();
                let manifest = read_manifest(&guest)?;
                Ok(Examined { guest, manifest, source: source.clone(), settings, approval })
            };
            let guess = with_entry(&key)?;
            if guess.manifest.name == key { Ok(guess) } else { with_entry(&guess.manifest.name) }
        };
        examine().with_context(|| format!("cannot load plugin {key} ({source})"))
    }

    /// The source, and the key of the entry that is most likely its own.
    fn locate(
        &self,
        runtime: &Arc<Runtime>,
        config: &Config,
        wanted: &str,
    ) -> Result<(String, Source)> {
        let sources = self.sources(config)?;
        let known = |is_it: &dyn Fn(&str, &Source) -> bool| {
            sources.iter().rfind(|(key, source)| is_it(key, source)).cloned()
        };
        if Reference::is_meant_by(wanted) {
            let reference: Reference = wanted.parse()?;
            let entry =
                known(&|_, source| matches!(source, Source::Registry(r) if *r == reference));
            return Ok(entry.unwrap_or((reference.name().into(), Source::Registry(reference))));
        }
        if wanted.contains(['/', '.']) {
            let file = PathBuf::from(wanted);
            let entry = known(&|_, source| source.is_file(Path::new(wanted)));
            return Ok(entry.unwrap_or((key_of(&file), Source::DroppedIn(file))));
        }
        match known(&|key, _| key == wanted) {
            Some(entry) => Ok(entry),
            // Only its manifest tells the name of a plugin whose file is named otherwise.
            None => Ok((wanted.into(), named(&self.load(runtime)?, wanted)?.source.clone())),
        }
    }
}
