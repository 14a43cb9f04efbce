//! Chooses the versions to run, from what the attempts have given so far.

use super::slot::Slot;
use super::{PluginState, PluginStatus};
use crate::loader::LoadedPlugin;
use crate::set::{ensure_name_is_free, find};
use crate::spec::SpecProvider;

#[derive(Default)]
pub(super) struct Selection {
    /// They are sorted by name.
    pub plugins: Vec<LoadedPlugin>,
    pub statuses: Vec<PluginStatus>,
    /// The first mistake in the files, which is one that stops a start.
    pub mistake: Option<String>,
}

impl Selection {
    /// The files' plugins come first, so a Plugin object never takes the name of one.
    pub fn of(slots: &[Slot], running: &[LoadedPlugin], files: &dyn SpecProvider) -> Self {
        let (mut of_files, of_objects): (Vec<_>, Vec<_>) =
            slots.iter().partition(|slot| slot.wanted.object.is_none());
        // Of two that claim one name, the one that is running keeps it.
        of_files.sort_by_key(|slot| running_as(slot, running).is_none());
        let mut selection = Self::default();
        of_files.iter().for_each(|slot| selection.add(slot, running));
        selection.add_unmatched(&of_files, files);
        of_objects.iter().for_each(|slot| selection.add(slot, running));
        selection.plugins.sort_by(|a, b| a.spec.name.cmp(&b.spec.name));
        selection
    }

    fn add(&mut self, slot: &Slot, running: &[LoadedPlugin]) {
        let (name, object) = (&slot.wanted.name, &slot.wanted.object);
        let has_name = |it: &PluginStatus| it.name == *name && it.state != PluginState::Disabled;
        if object.is_some() && self.statuses.iter().any(has_name) {
            let why = format!("the controller's configuration has a plugin {name} already");
            let state = PluginState::Failed(why);
            return self.statuses.push(PluginStatus {
                name: name.clone(),
                object: object.clone(),
                state,
            });
        }
        let is_alike = |old: &&LoadedPlugin| old.spec.object.is_some() == object.is_some();
        let kept = running_as(slot, running).or(find(running, name)).filter(is_alike);
        let (mut plugin, mut state) = match &slot.result {
            None => (kept, PluginState::Loading),
            Some((loaded, _)) => match (&loaded.failure, loaded.plugin.as_ref()) {
                (None, Some(plugin)) => (Some(plugin), PluginState::Loaded),
                (None, None) => (None, PluginState::Disabled),
                (Some(failure), last_good) => {
                    if !failure.spares_others {
                        self.mistake.get_or_insert(failure.why.clone());
                    }
                    (last_good.or(kept), PluginState::Failed(failure.why.clone()))
                }
            },
        };
        if slot.result.as_ref().is_some_and(|(_, attempted)| attempted != object) {
            state = PluginState::Loading;
        }
        if let Some(Err(taken)) = plugin.map(|it| ensure_name_is_free(&self.plugins, it)) {
            plugin = None;
            if state == PluginState::Loaded {
                state = PluginState::Failed(self.note_mistake(&taken));
            }
        }
        self.plugins.extend(plugin.cloned());
        let name = plugin.map_or(name, |plugin| &plugin.spec.name).clone();
        self.statuses.push(PluginStatus { name, object: object.clone(), state });
    }

    fn add_unmatched(&mut self, slots: &[&Slot], files: &dyn SpecProvider) {
        // Such a file may yet turn out to be the plugin that an entry is for.
        if slots.iter().any(|slot| slot.result.is_none() && is_name_guessed(slot)) {
            return;
        }
        let manifests: Vec<_> = self.plugins.iter().map(|it| &it.plugin.manifest).collect();
        let all_loaded = (self.statuses.iter())
            .all(|it| matches!(it.state, PluginState::Loaded | PluginState::Disabled));
        let unmatched = files.unmatched(&manifests, all_loaded);
        for (name, error) in unmatched.unwrap_or_else(|error| vec![(String::new(), error)]) {
            let state = PluginState::Failed(self.note_mistake(&error));
            self.statuses.push(PluginStatus { name, object: None, state });
        }
    }

    fn note_mistake(&mut self, error: &anyhow::Error) -> String {
        let why = format!("{error:#}");
        self.mistake.get_or_insert(why.clone());
        why
    }
}

pub(super) fn is_name_guessed(slot: &Slot) -> bool {
    slot.wanted.candidate.as_ref().is_ok_and(|candidate| candidate.id.is_name_guessed)
}

fn running_as<'a>(slot: &Slot, running: &'a [LoadedPlugin]) -> Option<&'a LoadedPlugin> {
    let id = &slot.wanted.candidate.as_ref().ok()?.id;
    running.iter().find(|old| old.id.name == id.name && old.id.source == id.source)
}
