//! Loads one plugin by its name, and no other.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};

use super::{Setup, Source, alternatives};
use crate::config::PluginConfig;
use crate::engine::grants::Approval;
use crate::engine::{Mode, Plugin, read_manifest};
use crate::runtime::Runtime;

impl Setup {
    /// The plugin is active and has all that it asks for. If `own` has any configuration, that takes
    /// the place of the file's. A component in a folder takes the place of a built-in.
    pub fn load_one(
        &self,
        runtime: &Arc<Runtime>,
        name: &str,
        own: &PluginConfig,
    ) -> Result<Arc<Plugin>> {
        let all = self.read_config()?;
        let entry = all.plugins.get(name).cloned().unwrap_or_default();
        let config = match own.config.is_null() && own.config_files.is_empty() {
            true => self.config_for(name, &entry, &all.folder)?,
            false => {
                Self { config_file: None, ..self.clone() }.config_for(name, own, "".as_ref())?
            }
        };
        let limits = if own.limits == Default::default() { entry.limits } else { own.limits };
        let sources = self.sources(&all)?;
        // A file's name is only a hint, and each guess costs a compilation.
        let rank = |(key, source): &(String, Source)| match source {
            Source::BuiltIn(_) => (key == name).then_some(2),
            Source::DroppedIn(_) if key.ends_with(&format!("-{name}")) => Some(1),
            Source::DroppedIn(_) if key != name => Some(3),
            _ => (key == name).then_some(0),
        };
        let mut ranked: Vec<_> = sources.iter().filter_map(|one| Some((rank(one)?, one))).collect();
        ranked.sort_by_key(|(rank, _)| *rank);

        let (mut known, mut refusal) = (Vec::new(), None);
        for (rank, (key, source)) in ranked {
            let load = || {
                let guest = config.load(runtime, key, source.read()?, limits)?;
                let manifest = read_manifest(&guest)?;
                Plugin::new(guest, manifest, &Approval::Requested, Mode::Active)
            };
            match load().with_context(|| format!("cannot load plugin {key} ({source})")) {
                Ok(plugin) if plugin.name() == name => return Ok(Arc::new(plugin)),
                Ok(other) => known.push(other.name().to_owned()),
                Err(error) if rank < 3 => return Err(error),
                Err(error) => refusal = refusal.or(Some(error)),
            }
        }
        known.extend(sources.iter().map(|(key, _)| key.clone()).filter(|key| key != name));
        let others = alternatives(name, known.iter().map(String::as_str).collect());
        let refusal = refusal.map(|error| format!(" ({error:#})")).unwrap_or_default();
        Err(anyhow!("there is no plugin `{name}`; {others}{refusal}"))
    }
}
