//! The plugins of a long-running command, kept in step with their provider.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use tokio::sync::watch;
use trimtab_core::plugin::Mode;

use crate::loader::{LoadedPlugin, Loader};
use crate::set::PluginSet;
use crate::spec::{Freshness, SpecProvider};

const POLL: Duration = Duration::from_millis(500);
/// What failed may work with no change to its spec, once RBAC or a registry is mended.
const RETRY: Duration = Duration::from_secs(30);

/// It stands for a plugin's name when the configuration as a whole cannot be read.
const WHOLE_CONFIGURATION: &str = "";

type VersionCheck = Box<dyn Fn(&LoadedPlugin) -> Result<()> + Send>;

pub struct LivePlugins {
    current: watch::Sender<Arc<[LoadedPlugin]>>,
    /// For each plugin whose newest spec is not what runs, the reason.
    failing: Mutex<BTreeMap<String, String>>,
}

impl LivePlugins {
    /// Loads the plugins, and follows their provider until the result is dropped. It blocks.
    ///
    /// `check` may refuse each later version of a plugin. It is called on a thread of its own.
    pub fn start(
        loader: Loader,
        mut provider: Box<dyn SpecProvider>,
        check: impl Fn(&LoadedPlugin) -> Result<()> + Send + 'static,
    ) -> Result<Arc<Self>> {
        let loaded = PluginSet::load_all(&loader, &mut *provider)?;
        loaded.iter().for_each(warm_if_it_admits);
        let live = Arc::new(Self {
            current: watch::Sender::new(loaded.into()),
            failing: Mutex::default(),
        });
        let reloader =
            Reloader { loader, provider, check: Box::new(check), live: Arc::downgrade(&live) };
        std::thread::Builder::new().name("reload".into()).spawn(move || reloader.run())?;
        Ok(live)
    }

    /// Returns the plugins, sorted by name. Whoever holds the result keeps those versions alive.
    pub fn current(&self) -> Arc<[LoadedPlugin]> {
        self.current.borrow().clone()
    }

    pub fn subscribe(&self) -> watch::Receiver<Arc<[LoadedPlugin]>> {
        self.current.subscribe()
    }

    /// Counts the plugins whose newest version is not loaded. A broken configuration counts as one.
    pub fn failing(&self) -> usize {
        self.failing.lock().len()
    }

    /// Logs each failure once, however often it is met again.
    fn set_failing(&self, failing: BTreeMap<String, String>) {
        let known = std::mem::replace(&mut *self.failing.lock(), failing.clone());
        for (_, why) in failing.iter().filter(|(name, why)| known.get(*name) != Some(why)) {
            tracing::error!("{why}; what loaded last keeps running");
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

fn admits(loaded: &LoadedPlugin) -> bool {
    !loaded.plugin.manifest.admits.is_empty()
}

/// A caller waits on admission, so its first call must be as quick as any.
fn warm_if_it_admits(loaded: &LoadedPlugin) {
    if admits(loaded) {
        loaded.guest.warm();
    }
}

struct Reloader {
    loader: Loader,
    provider: Box<dyn SpecProvider>,
    check: VersionCheck,
    live: Weak<LivePlugins>,
}

impl Reloader {
    fn run(mut self) {
        let mut last_attempt = Instant::now();
        loop {
            std::thread::sleep(POLL);
            let Some(live) = self.live.upgrade() else { return };
            let is_due = match self.provider.poll() {
                Freshness::Changed => true,
                Freshness::Changing => false,
                Freshness::Unchanged => live.failing() > 0 && last_attempt.elapsed() > RETRY,
            };
            if is_due {
                self.reload(&live);
                last_attempt = Instant::now();
            }
            for loaded in live.current().iter().filter(|loaded| loaded.guest.is_in_use()) {
                loaded.guest.warm();
            }
        }
    }

    fn reload(&mut self, live: &LivePlugins) {
        let running = live.current();
        let accept = |new: &LoadedPlugin| {
            // Pausing is a brake, and must work whatever else is wrong.
            if new.spec.mode == Mode::Paused {
                return Ok(());
            }
            // A policy file that is cut short may still parse.
            let did_admit = running.iter().any(|old| old.spec.name == new.spec.name && admits(old));
            ensure!(
                admits(new) || !did_admit,
                "it would judge nothing, and so allow everything; set `mode: paused` if that is meant"
            );
            (self.check)(new).map(|()| warm_if_it_admits(new))
        };
        match PluginSet::load(&self.loader, &mut *self.provider, &running, &accept) {
            Ok(PluginSet { plugins, statuses }) => {
                let failing = statuses.iter().filter_map(|status| {
                    Some((status.name.clone(), format!("{:#}", status.error()?)))
                });
                live.set_failing(failing.collect());
                live.set_current(plugins);
            }
            Err(error) => {
                live.set_failing([(WHOLE_CONFIGURATION.into(), format!("{error:#}"))].into());
            }
        }
    }
}
