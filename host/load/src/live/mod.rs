//! The plugins of a long-running command, kept in step with its files and its Plugin objects.
//!
//! Each plugin loads on a thread of its own, so a slow registry or a long compilation holds back no
//! other.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use anyhow::{Result, anyhow};
use tokio::sync::watch;

use self::attempt::Attempts;
pub use self::attempt::Version;
use self::reloader::{Message, Reloader};
use crate::files::FollowedFiles;
use crate::loader::{LoadedPlugin, Loader};
use crate::objects::{ObjectOrigin, PluginObject};
use crate::set::find;

mod attempt;
mod reloader;
mod selection;
mod slot;

pub struct LivePlugins {
    current: watch::Sender<Arc<[LoadedPlugin]>>,
    statuses: watch::Sender<Arc<[PluginStatus]>>,
    has_listed: AtomicBool,
    /// It holds a result once each plugin that was wanted at the start has been tried.
    started: watch::Sender<Option<Result<(), String>>>,
    messages: mpsc::Sender<Message>,
}

/// What has come of the newest spec of one plugin.
#[derive(Clone, Debug, PartialEq)]
pub struct PluginStatus {
    /// It is empty if the configuration as a whole cannot be read.
    pub name: String,
    pub object: Option<ObjectOrigin>,
    pub state: PluginState,
}

/// While a plugin is loading or has failed, the version that loaded last keeps running.
#[derive(Clone, Debug, PartialEq)]
pub enum PluginState {
    Loading,
    Loaded,
    Disabled,
    Failed(String),
}

impl LivePlugins {
    /// Begins to load the plugins, and follows the files until the result is dropped. It fails if
    /// the configuration cannot be read.
    ///
    /// `check` may refuse any version but those that the files name at the start. With
    /// `awaits_objects`, the start lasts until [`set_objects`](Self::set_objects) is called.
    pub fn start(
        loader: Loader,
        files: FollowedFiles,
        awaits_objects: bool,
        check: impl Fn(&LoadedPlugin, Version) -> Result<()> + Send + Sync + 'static,
    ) -> Result<Arc<Self>> {
        let (messages, inbox) = mpsc::channel();
        let attempts = Attempts { loader, check: Box::new(check), messages: messages.clone() };
        let reloader = Reloader::new(attempts, files, awaits_objects)?;
        let live = Arc::new(Self {
            current: watch::Sender::new([].into()),
            statuses: watch::Sender::new(reloader.first_statuses().into()),
            has_listed: AtomicBool::new(false),
            started: watch::Sender::new(None),
            messages,
        });
        let weak = Arc::downgrade(&live);
        std::thread::Builder::new()
            .name("reload".into())
            .spawn(move || reloader.run(&weak, &inbox))?;
        Ok(live)
    }

    /// Ends once each plugin that was wanted at the start has been tried.
    ///
    /// It fails for a mistake in the files. A plugin that cannot be pulled or compiled is no such
    /// mistake, and nor is anything in a Plugin object.
    pub async fn started(&self) -> Result<()> {
        let mut started = self.started.subscribe();
        let result = started.wait_for(Option::is_some).await?.clone();
        result.transpose().map(drop).map_err(|why| anyhow!(why))
    }

    /// Returns whether the statuses name every plugin that is wanted.
    pub fn has_listed(&self) -> bool {
        self.has_listed.load(Ordering::Acquire)
    }

    pub fn has_started(&self) -> bool {
        *self.started.borrow() == Some(Ok(()))
    }

    pub fn set_objects(&self, objects: Vec<PluginObject>) {
        _ = self.messages.send(Message::Objects(objects));
    }

    /// Returns the plugins, sorted by name. Whoever holds the result keeps those versions alive.
    pub fn current(&self) -> Arc<[LoadedPlugin]> {
        self.current.borrow().clone()
    }

    pub fn subscribe(&self) -> watch::Receiver<Arc<[LoadedPlugin]>> {
        self.current.subscribe()
    }

    /// A plugin is among the [`current`](Self::current) ones before its status says so.
    pub fn statuses(&self) -> Arc<[PluginStatus]> {
        self.statuses.borrow().clone()
    }

    /// Returns whether a plugin of this name is wanted, whether or not a version of it runs.
    pub fn is_wanted(&self, name: &str) -> bool {
        self.statuses().iter().any(|it| it.name == name && it.state != PluginState::Disabled)
    }

    /// Counts the plugins whose newest version is not loaded. A broken configuration counts as one.
    pub fn failing(&self) -> usize {
        self.statuses().iter().filter(|it| matches!(it.state, PluginState::Failed(_))).count()
    }

    /// Logs each failure once, however often it is met again.
    fn set_statuses(&self, statuses: Vec<PluginStatus>) {
        let known = self.statuses.send_replace(statuses.into());
        for status in self.statuses().iter().filter(|status| !known.contains(status)) {
            let PluginState::Failed(why) = &status.state else { continue };
            match status.name.is_empty() || find(&self.current(), &status.name).is_some() {
                true => tracing::error!("{why}; what loaded last keeps running"),
                false => tracing::error!("{why}; it is tried again"),
            }
        }
    }

    fn set_current(&self, loaded: Vec<LoadedPlugin>) {
        let running = self.current();
        let is_new =
            |new: &&LoadedPlugin| !running.iter().any(|old| Arc::ptr_eq(&old.plugin, &new.plugin));
        let is_gone = |old: &&LoadedPlugin| loaded.iter().all(|new| new.spec.name != old.spec.name);
        let new: Vec<_> = loaded.iter().filter(is_new).cloned().collect();
        let gone: Vec<_> = running.iter().filter(is_gone).collect();
        if !new.is_empty() || !gone.is_empty() {
            self.current.send_replace(loaded.into());
        }
        for LoadedPlugin { plugin, guest, .. } in &new {
            let version = &plugin.manifest.version;
            tracing::info!(
                plugin = plugin.name(),
                digest = guest.digest(),
                "loaded version {version}"
            );
        }
        for LoadedPlugin { plugin, .. } in gone {
            tracing::info!(plugin = plugin.name(), "unloaded; its objects and finalizers stay");
        }
    }
}
