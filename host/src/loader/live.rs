//! The plugins of a long-running command, kept in step with their files.
//!
//! Files are polled, not watched: polling follows a ConfigMap volume's symlink swap and works on
//! network mounts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use tokio::sync::watch;

use super::files::Stamp;
use super::{Attempt, Loaded, Setup};
use crate::engine::Mode;
use crate::runtime::Runtime;

const POLL: Duration = Duration::from_millis(500);
/// What failed may work with no change to any file, once RBAC or a registry is mended.
const RETRY: Duration = Duration::from_secs(30);

/// Stands for a plugin's name when the configuration as a whole cannot be read.
const WHOLE_CONFIGURATION: &str = "";

type Vet = Box<dyn Fn(&Loaded) -> Result<()> + Send>;

pub struct LivePlugins {
    current: watch::Sender<Arc<[Loaded]>>,
    /// Why the newest files are not what runs, by plugin.
    failing: Mutex<BTreeMap<String, String>>,
}

impl LivePlugins {
    /// Loads the plugins, and follows their files until the result is dropped. It blocks.
    ///
    /// `vet` may refuse each later version of a plugin. It is called on a thread of its own.
    pub fn start(
        setup: Setup,
        runtime: Arc<Runtime>,
        vet: impl Fn(&Loaded) -> Result<()> + Send + 'static,
    ) -> Result<Arc<Self>> {
        setup.ensure_config_can_be_reread()?;
        let (loaded_from, filled) = (setup.stamps(), setup.filled_files(&BTreeSet::new()));
        let loaded = setup.load(&runtime)?;
        loaded.iter().for_each(warm_if_it_admits);
        let live = Arc::new(Self {
            current: watch::Sender::new(loaded.into()),
            failing: Mutex::default(),
        });
        let follower =
            Follower { setup, runtime, filled, vet: Box::new(vet), live: Arc::downgrade(&live) };
        std::thread::Builder::new()
            .name("reload".into())
            .spawn(move || follower.follow(loaded_from))?;
        Ok(live)
    }

    /// Sorted by name. Whoever holds the result keeps those versions alive.
    pub fn current(&self) -> Arc<[Loaded]> {
        self.current.borrow().clone()
    }

    pub fn subscribe(&self) -> watch::Receiver<Arc<[Loaded]>> {
        self.current.subscribe()
    }

    /// How many plugins' newest versions are not loaded. A broken configuration counts as one.
    pub fn failing(&self) -> usize {
        self.failing.lock().len()
    }
}

/// A caller waits on admission, so its first call must be as quick as any.
fn warm_if_it_admits(loaded: &Loaded) {
    if !loaded.plugin.manifest.admits.is_empty() {
        loaded.plugin.guest.warm();
    }
}

struct Follower {
    setup: Setup,
    runtime: Arc<Runtime>,
    /// The files that have had content at a load.
    filled: BTreeSet<PathBuf>,
    vet: Vet,
    live: Weak<LivePlugins>,
}

impl Follower {
    fn follow(mut self, mut loaded_from: Vec<Stamp>) {
        let (mut last_seen, mut last_attempt) = (loaded_from.clone(), Instant::now());
        loop {
            std::thread::sleep(POLL);
            let Some(live) = self.live.upgrade() else { return };
            let seen = self.setup.stamps();
            // Files that are still changing may be half-written, or removed to be copied anew.
            let is_steady = std::mem::replace(&mut last_seen, seen.clone()) == seen;
            let retry = !live.failing.lock().is_empty() && last_attempt.elapsed() > RETRY;
            if is_steady && (seen != loaded_from || retry) {
                self.reload(&live);
                (loaded_from, last_attempt) = (seen, Instant::now());
            }
            for Loaded { plugin, .. } in live.current().iter() {
                if plugin.guest.is_in_use() {
                    plugin.guest.warm();
                }
            }
        }
    }

    fn reload(&mut self, live: &LivePlugins) {
        let running = live.current();
        let admits = |one: &Loaded| !one.plugin.manifest.admits.is_empty();
        let accept = |new: &Loaded| {
            // Pausing is a brake, and must work whatever else is wrong.
            if new.plugin.mode == Mode::Paused {
                return Ok(());
            }
            self.setup.refuse_emptied_documents(new.plugin.name(), &self.filled)?;
            // A policy file that is cut short may still parse.
            let did_admit =
                running.iter().any(|old| old.plugin.name() == new.plugin.name() && admits(old));
            ensure!(
                admits(new) || !did_admit,
                "it would judge nothing, and so allow everything; set `mode: paused` if that is meant"
            );
            (self.vet)(new).map(|()| warm_if_it_admits(new))
        };
        let attempt = (self.setup.refuse_emptied_config(&self.filled))
            .and_then(|()| self.setup.attempt(&self.runtime, &running, &accept));
        self.filled = self.setup.filled_files(&self.filled);
        let Attempt { loaded, failures } = attempt.unwrap_or_else(|error| Attempt {
            loaded: running.to_vec(),
            failures: vec![(WHOLE_CONFIGURATION.into(), error)],
        });

        let failing: BTreeMap<_, _> =
            failures.into_iter().map(|(name, error)| (name, format!("{error:#}"))).collect();
        let known = std::mem::replace(&mut *live.failing.lock(), failing.clone());
        for (_, why) in failing.iter().filter(|(name, why)| known.get(*name) != Some(why)) {
            tracing::error!("{why}; what loaded last keeps running");
        }

        let has =
            |set: &[Loaded], one: &Loaded| set.iter().any(|l| Arc::ptr_eq(&l.plugin, &one.plugin));
        let new: Vec<_> = loaded.iter().filter(|new| !has(&running, new)).cloned().collect();
        let is_gone =
            |old: &&Loaded| loaded.iter().all(|new| new.plugin.name() != old.plugin.name());
        let gone: Vec<_> = running.iter().filter(is_gone).collect();
        if !new.is_empty() || !gone.is_empty() {
            live.current.send_replace(loaded.into());
        }
        for Loaded { plugin, .. } in &new {
            let (version, digest) = (&plugin.manifest.version, plugin.guest.digest());
            tracing::info!(plugin = plugin.name(), digest, "loaded version {version}");
        }
        for Loaded { plugin, .. } in gone {
            tracing::info!(plugin = plugin.name(), "unloaded; its objects and finalizers stay");
        }
    }
}
