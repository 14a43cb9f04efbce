//! One attempt to load one plugin.

use std::sync::{Arc, mpsc};

use anyhow::{Result, anyhow, ensure};
use trimtab_core::plugin::Mode;
use trimtab_wasm::CannotCompile;

use super::reloader::Message;
use super::slot::{Slot, Wanted};
use crate::loader::{LoadedPlugin, Loader, NotPulled};
use crate::objects::Candidate;
use crate::set::find;

type VersionCheck = Box<dyn Fn(&LoadedPlugin, Version) -> Result<()> + Send + Sync>;

/// Which version of a plugin is being checked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Version {
    Wanted,
    /// It stands in for one that cannot be loaded.
    LastGood,
}

/// What all attempts share.
pub(super) struct Attempts {
    pub loader: Loader,
    pub check: VersionCheck,
    pub messages: mpsc::Sender<Message>,
}

/// A plugin that is not enabled gives neither a version nor a failure.
pub(super) struct Loaded {
    /// After a failure, this is the last good version that its Plugin object records.
    pub plugin: Option<LoadedPlugin>,
    pub failure: Option<Failure>,
}

pub(super) struct Failure {
    pub why: String,
    /// Whether the fault is not in what the operator wrote, so that the rest should start.
    pub spares_others: bool,
}

impl Attempts {
    pub fn spawn(self: &Arc<Self>, slot: &Slot, running: Arc<[LoadedPlugin]>) {
        let (attempts, number, wanted) = (self.clone(), slot.number, slot.wanted.clone());
        // The API server need not be up when the controller starts.
        let is_checked = !slot.holds_up_start || wanted.object.is_some();
        std::thread::spawn(move || {
            let loaded = attempts.run(&wanted, &running, is_checked);
            _ = attempts.messages.send(Message::Attempted(number, loaded, wanted.object));
        });
    }

    fn run(&self, wanted: &Wanted, running: &[LoadedPlugin], is_checked: bool) -> Loaded {
        let load = |Candidate { id, provider }: &Candidate, version| {
            let accept =
                |new: &LoadedPlugin| self.accept(new, running, is_checked.then_some(version));
            let is_it = |old: &&LoadedPlugin| old.id.name == id.name && old.id.source == id.source;
            self.loader.load(&**provider, id, running.iter().find(is_it), &accept)
        };
        let candidate = wanted.candidate.as_ref().map_err(|why| anyhow!(why.clone()));
        let error = match candidate.and_then(|it| load(it, Version::Wanted)) {
            Ok(plugin) => return Loaded { plugin, failure: None },
            Err(error) => error,
        };
        let spares_others =
            wanted.object.is_some() || error.is::<NotPulled>() || error.is::<CannotCompile>();
        let (plugin, why) = match wanted.last_good.as_ref().map(|it| load(it, Version::LastGood)) {
            None => (None, format!("{error:#}")),
            Some(Ok(plugin)) => (plugin, format!("{error:#}")),
            Some(Err(second))
                if second.root_cause().to_string() == error.root_cause().to_string() =>
            {
                (None, format!("{error:#}"))
            }
            Some(Err(second)) => {
                (None, format!("{error:#}; as for the last good version: {second:#}"))
            }
        };
        Loaded { plugin, failure: Some(Failure { why, spares_others }) }
    }

    fn accept(
        &self,
        new: &LoadedPlugin,
        running: &[LoadedPlugin],
        check: Option<Version>,
    ) -> Result<()> {
        // Pausing is a brake, and must work whatever else is wrong.
        if new.spec.mode == Mode::Paused {
            return Ok(());
        }
        // A policy file that is cut short may still parse.
        ensure!(
            admits(new) || !find(running, &new.spec.name).is_some_and(admits),
            "it would judge nothing, and so allow everything; set `mode: paused` if that is meant"
        );
        if let Some(version) = check {
            (self.check)(new, version)?;
        }
        // A caller waits on admission, so its first call must be as quick as any.
        if admits(new) {
            new.guest.warm();
        }
        Ok(())
    }
}

fn admits(loaded: &LoadedPlugin) -> bool {
    !loaded.plugin.manifest.admits.is_empty()
}
