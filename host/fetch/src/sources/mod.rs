//! Fetches what plugins ask for, from where the operator allows, and keeps it up to date.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use parking_lot::{Condvar, Mutex, RwLock};
use trimtab_contract::sources::{Artifact, FetchError, FetchRequest};

use self::allowed::{entry_for, keys_for};
use self::blobs::Blobs;
use self::location::Target;
use self::polls::{Outcome, PollKey, Polls};
use crate::signatures::Signatures;

mod allowed;
mod blobs;
mod content;
mod location;
mod polls;
mod transfer;

pub(crate) use allowed::keys_of_plugin;
pub use allowed::{AllowedSource, ensure_allowed};

/// The most that one artifact or file may take up.
pub(crate) const MAX_MIB: usize = 32;
const LONGEST_SLEEP: Duration = Duration::from_secs(30);

/// Whoever is answered `Unavailable`, and waits to hear of changes.
pub trait Readers: Send + Sync {
    fn follow(&self, request: &FetchRequest) -> bool;
    /// Says that the answer to a request has changed, or with `None`, that any may have.
    fn wake(&self, request: Option<&FetchRequest>);
}

/// Callers wait for their own fetches until there are [`Readers`]. From then on no caller waits,
/// and what is followed is polled.
pub struct Sources {
    /// The entries, and how often they have changed.
    allowed: RwLock<(Vec<AllowedSource>, u64)>,
    blobs: Blobs,
    signatures: Signatures,
    polls: Mutex<Polls>,
    polls_changed: Condvar,
    readers: OnceLock<Box<dyn Readers>>,
}

impl Sources {
    /// Nothing is allowed at first. Without a `cache_dir`, content is kept only in memory.
    pub fn new(cache_dir: Option<PathBuf>) -> Arc<Self> {
        Arc::new(Self {
            allowed: RwLock::default(),
            blobs: Blobs::new(cache_dir.clone()),
            signatures: Signatures::new(cache_dir),
            polls: Mutex::default(),
            polls_changed: Condvar::new(),
            readers: OnceLock::new(),
        })
    }

    pub fn allow(&self, allowed: &[AllowedSource]) {
        let mut current = self.allowed.write();
        if current.0 != allowed {
            *current = (allowed.to_vec(), current.1 + 1);
            drop(current);
            self.readers.get().inspect(|readers| readers.wake(None));
        }
    }

    /// Starts the thread that polls, which ends soon after the last reference to `self` goes.
    pub fn poll_for(self: &Arc<Self>, readers: Box<dyn Readers>) -> Result<()> {
        ensure!(self.readers.set(readers).is_ok(), "the sources have readers already");
        let weak = Arc::downgrade(self);
        thread::Builder::new().name("sources".into()).spawn(move || {
            while let Some(sources) = weak.upgrade() {
                sources.start_due_and_sleep();
            }
        })?;
        Ok(())
    }

    /// `namespace` is that of the subject for which a plugin asks.
    pub fn fetch(
        &self,
        request: &FetchRequest,
        namespace: Option<&str>,
    ) -> Result<Artifact, FetchError> {
        let key = self.key_of(request, namespace)?;
        let keys = keys_for(&key.allowed, &key.target.location);
        // The cache may hold what was fetched under other keys, or none.
        let cached = |digest: &str| {
            let is_signed = keys.as_ref().is_none_or(|keys| self.signatures.has(keys, digest));
            is_signed.then(|| content::cached(&self.blobs, &key, digest))?
        };
        if let Some(artifact) = key.target.digest.as_deref().and_then(cached) {
            return Ok(artifact);
        }
        let digest = match self.last_outcome(&key) {
            Some(outcome) => outcome,
            None if self.readers.get().is_some() => return Err(FetchError::Unavailable),
            None => self.attempt(&key),
        };
        if let Some(artifact) = cached(&digest.map_err(FetchError::Failed)?) {
            return Ok(artifact);
        }
        if self.readers.get().is_none() {
            let artifact = cached(&self.attempt(&key).map_err(FetchError::Failed)?);
            return artifact.ok_or_else(|| FetchError::Failed("the cache has no room".into()));
        }
        self.polls.lock().ensure(&key, Instant::now()).into_iter().for_each(|poll| poll.repeat());
        self.polls_changed.notify_one();
        Err(FetchError::Unavailable)
    }

    /// Asks the server whether the request still leads to this digest, and waits for the answer.
    /// Without readers nothing is stored in a cluster, and one answer serves a whole run.
    pub fn confirm(&self, request: &FetchRequest, namespace: Option<&str>, digest: &str) -> bool {
        self.key_of(request, namespace).is_ok_and(|key| {
            key.target.digest.is_some()
                || self.readers.get().is_none()
                || self.attempt(&key).is_ok_and(|newest| newest == digest)
        })
    }

    fn key_of(
        &self,
        request: &FetchRequest,
        namespace: Option<&str>,
    ) -> Result<PollKey, FetchError> {
        let target = Target::of(request).map_err(|why| FetchError::Invalid(why.to_string()))?;
        let (all, generation) = &*self.allowed.read();
        let allowed: Arc<[_]> = all.iter().map(|entry| entry.for_namespace(namespace)).collect();
        if let Some(entry) = entry_for(&allowed, &target.location) {
            let origin = format!("{} {}", target.location.url, entry.identity());
            let (request, generation) = (request.clone(), *generation);
            return Ok(PollKey { request, target, allowed, origin, generation });
        }
        let whom = namespace.map(|it| format!(" for the namespace {it}")).unwrap_or_default();
        Err(FetchError::Denied(format!(
            "no prefix under `sources` in trimtab's configuration covers it{whom}"
        )))
    }

    /// Returns what the request last led to. If nothing, it is made soon where there are readers.
    fn last_outcome(&self, key: &PollKey) -> Option<Outcome> {
        let (mut polls, now) = (self.polls.lock(), Instant::now());
        if self.readers.get().is_none() {
            polls.retain(|_, poll| poll.due.is_some_and(|due| due > now));
        }
        let Some(poll) = polls.ensure(key, now) else {
            return Some(Err("too many sources are in use".into()));
        };
        if poll.last.is_none() {
            self.polls_changed.notify_one();
        }
        poll.last.as_ref().map(|(outcome, _)| outcome.clone())
    }

    fn attempt(&self, key: &PollKey) -> Outcome {
        let began = Instant::now();
        // The caller may be within an async runtime, where another cannot be started.
        let download = || content::download(&self.blobs, &self.signatures, key);
        let outcome = thread::scope(|scope| {
            let thread = thread::Builder::new().spawn_scoped(scope, download)?;
            thread.join().unwrap_or_else(|_| Err(anyhow!("the fetch panicked")))
        });
        let outcome = outcome.map_err(|error| format!("{error:#}"));
        let is_news = self.polls.lock().record(key, outcome.clone(), began, Instant::now());
        if let Some(readers) = self.readers.get().filter(|_| is_news) {
            match &outcome {
                Ok(digest) => tracing::info!("fetched {} at {digest}", key.request),
                Err(why) => tracing::warn!("cannot fetch {}: {why}", key.request),
            }
            readers.wake(Some(&key.request));
            self.polls_changed.notify_one();
        }
        outcome
    }

    fn start_due_and_sleep(self: &Arc<Self>) {
        let Some(readers) = self.readers.get() else { return };
        self.blobs.forget_idle();
        let (mut polls, now) = (self.polls.lock(), Instant::now());
        let generation = self.allowed.read().1;
        polls.retain(|key, _| key.generation == generation && readers.follow(&key.request));
        for key in polls.start_due(now) {
            let (sources, running) = (self.clone(), key.clone());
            let spawned = thread::Builder::new().name("fetch".into()).spawn(move || {
                _ = sources.attempt(&running);
                sources.polls.lock().stop(&running);
                sources.polls_changed.notify_one();
            });
            if spawned.is_err() {
                polls.stop(&key);
            }
        }
        let latest = now + LONGEST_SLEEP;
        let until = polls.next_due(now).map_or(latest, |due| due.min(latest));
        self.polls_changed.wait_until(&mut polls, until);
    }
}
