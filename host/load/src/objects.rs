//! Specs from Plugin objects. Their authors are not the operator, so they get less than an entry.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use trimtab_contract::decode;
use trimtab_core::store::ServiceAccount;
use trimtab_fetch::{Reference, ensure_allowed};

use crate::config::PluginEntry;
use crate::files::FileProvider;
use crate::source::Source;
use crate::spec::{PluginId, SpecProvider};

/// What the loader needs of one Plugin.
#[derive(Clone, Debug, PartialEq)]
pub struct PluginObject {
    pub name: String,
    pub origin: ObjectOrigin,
    pub spec: Value,
    pub last_good: Option<LastGood>,
}

/// The generation of a Plugin that a spec was made from.
#[derive(Clone, Debug, PartialEq)]
pub struct ObjectOrigin {
    pub uid: String,
    pub generation: i64,
    pub service_account: ServiceAccount,
}

/// The spec that last ran on every replica. One that starts while the newest is broken runs this.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LastGood {
    pub generation: i64,
    pub spec: Value,
}

/// One plugin, and who can give its spec.
#[derive(Clone)]
pub(crate) struct Candidate {
    pub id: PluginId,
    pub provider: Arc<dyn SpecProvider>,
}

impl PluginObject {
    /// `files` gives the settings that only the operator may choose.
    pub(crate) fn candidate(&self, files: &FileProvider) -> Result<Candidate> {
        (self.candidate_of(&self.spec, self.origin.generation, files))
            .with_context(|| format!("cannot load plugin {}", self.name))
    }

    pub(crate) fn last_good_candidate(&self, files: &FileProvider) -> Option<Candidate> {
        let LastGood { generation, mut spec } = self.last_good.clone()?;
        // The brakes must work whatever else is wrong. None is lifted for a version it was not meant for.
        let entry = spec.as_object_mut()?;
        for (key, brake) in [("mode", "observe"), ("mode", "paused"), ("failurePolicy", "Ignore")] {
            if self.spec[key] == brake {
                entry.insert(key.into(), brake.into());
            }
        }
        self.candidate_of(&spec, generation, files).ok()
    }

    fn candidate_of(
        &self,
        spec: &Value,
        generation: i64,
        files: &FileProvider,
    ) -> Result<Candidate> {
        let mut entry: PluginEntry = decode(spec).context("its spec is invalid")?;
        entry.check().map_err(|why| anyhow!("spec.{why}"))?;
        ensure!(
            entry.config_files.is_empty(),
            "spec.configFiles would read the controller's files; put the documents under `config`"
        );
        let source = entry.source.as_deref().unwrap_or_default();
        let reference: Reference = source.parse().context("spec.source is invalid")?;
        if entry.enabled != Some(false) {
            ensure_allowed(files.allowed_sources(), &reference).context(reference.to_string())?;
        }
        entry.object = Some(ObjectOrigin { generation, ..self.origin.clone() });
        let (name, source) = (self.name.clone(), Source::Registry(reference));
        let provider = Arc::new(files.with_only(&name, entry));
        Ok(Candidate { id: PluginId { name, source, is_name_guessed: false }, provider })
    }
}
