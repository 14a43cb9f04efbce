//! Adds a plugin's finalizer to its subject, and takes it off again.

use serde_json::{Value, json};

use super::intent::{ActionError, Intent};
use super::patching::merge_patched;
use super::writer::StepWriter;
use crate::engine::Subject;
use crate::store::{CachedObject, INSTALLATION_PREFIX};

impl StepWriter<'_> {
    pub(super) fn set_finalizer(&mut self, held: bool) -> Result<(), ActionError> {
        let plugin = &self.view.plugin;
        let Subject { reference, key, .. } = self.subject;
        let mut entries = plugin.manifest.reconciles.iter();
        if held
            && !entries.any(|of| of.finalizer && (&of.group, &of.kind) == (&key.group, &key.kind))
        {
            let why = format!("its manifest's `reconciles` asks for no finalizer on {}", key.kind);
            return Err(ActionError::denied(why));
        }
        let scope = self.view.scope(&key.group_kind(), Some(reference.version()))?;
        let live = self.current(&scope, key)?;
        // Only where the plugin takes some of a kind can another installation have the rest.
        let takes_some = plugin
            .entries_for(&scope.kind.id)
            .any(|of| !(of.selector.is_empty() && of.namespaces.is_empty() && of.names.is_empty()));
        let installation = plugin.installation.as_deref().filter(|_| held && takes_some);
        // A finalizer from 0.1 has no installation beside it.
        let lacks_installation = |live: &CachedObject| {
            installation.is_some() && live.installation_of(plugin.name()).is_none()
        };
        let Some(subject) = (live.as_ref()).filter(|live| {
            live.has_finalizer(&plugin.finalizer) != held || lacks_installation(live)
        }) else {
            return Ok(());
        };
        let before = subject.parse();
        let others = before.finalizers().filter(|name| *name != plugin.finalizer);
        let names: Vec<_> = others.chain(held.then_some(plugin.finalizer.as_str())).collect();
        let names = if names.is_empty() { Value::Null } else { names.into() };
        let mut patch = json!({"metadata": {"finalizers": names}});
        if installation != subject.installation_of(plugin.name()) {
            let key = format!("{INSTALLATION_PREFIX}{}", plugin.name());
            patch["metadata"]["annotations"] = json!({key: installation});
        }
        let after = merge_patched(&before, &patch);
        self.carry_out(&scope.kind, reference, live, Intent::Patch { before, after })
    }
}
