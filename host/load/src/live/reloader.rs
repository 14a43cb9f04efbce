//! The thread that hears of changes, starts attempts, and publishes what they give.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak, mpsc};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::attempt::{Attempts, Loaded};
use super::selection::{Selection, is_name_guessed};
use super::slot::{LAST_RETRY, Slot, Wanted};
use super::{LivePlugins, PluginState, PluginStatus};
use crate::files::{FollowedFiles, Freshness};
use crate::objects::{Candidate, ObjectOrigin, PluginObject};
use crate::spec::SpecProvider;

const POLL: Duration = Duration::from_millis(500);
/// Most mistakes show within this time, and then stop the start before any plugin has run.
const FIRST_WAIT: Duration = Duration::from_secs(1);

pub(super) enum Message {
    Objects(Vec<PluginObject>),
    /// The number of a slot, what its attempt gave, and which generation that was of.
    Attempted(u64, Loaded, Option<ObjectOrigin>),
}

pub(super) struct Reloader {
    attempts: Arc<Attempts>,
    files: FollowedFiles,
    /// The files as of their last listing that succeeded.
    listed: Arc<FollowedFiles>,
    /// Why the last listing failed, and when.
    unreadable: Option<(String, Instant)>,
    /// It is `None` until the Plugin objects have been listed.
    objects: Option<Vec<PluginObject>>,
    slots: Vec<Slot>,
    slots_made: u64,
}

impl Reloader {
    pub fn new(attempts: Attempts, files: FollowedFiles, awaits_objects: bool) -> Result<Self> {
        let mut reloader = Self {
            attempts: attempts.into(),
            listed: files.clone().into(),
            files,
            unreadable: None,
            objects: (!awaits_objects).then(Vec::new),
            slots: Vec::new(),
            slots_made: 0,
        };
        reloader.list(true).map(|()| reloader)
    }

    pub fn first_statuses(&self) -> Vec<PluginStatus> {
        let loading = |slot: &Slot| PluginStatus {
            name: slot.wanted.name.clone(),
            object: None,
            state: PluginState::Loading,
        };
        self.slots.iter().map(loading).collect()
    }

    pub fn run(mut self, live: &Weak<LivePlugins>, inbox: &mpsc::Receiver<Message>) {
        let began = Instant::now();
        let (mut next_poll, mut freshness) = (began + POLL, Freshness::Unchanged);
        while let Some(live) = live.upgrade() {
            if Instant::now() >= next_poll {
                (freshness, next_poll) = (self.poll(), Instant::now() + POLL);
                for loaded in live.current().iter().filter(|loaded| loaded.guest.is_in_use()) {
                    loaded.guest.warm();
                }
            }
            if !self.publish(&live, began.elapsed() > FIRST_WAIT) {
                return;
            }
            for slot in &mut self.slots {
                let may_read = slot.wanted.object.is_some() || freshness != Freshness::Changing;
                if may_read && slot.begin() {
                    self.attempts.spawn(slot, live.current());
                }
            }
            drop(live);
            match inbox.recv_timeout(next_poll.saturating_duration_since(Instant::now())) {
                Ok(Message::Objects(objects)) => self.set_objects(objects),
                Ok(Message::Attempted(number, loaded, object)) => {
                    if let Some(slot) = self.slots.iter_mut().find(|slot| slot.number == number) {
                        slot.end(loaded, object);
                    }
                }
                Err(_) => {}
            }
        }
    }

    fn poll(&mut self) -> Freshness {
        let freshness = self.files.poll();
        let is_due = match freshness {
            Freshness::Changed => true,
            Freshness::Changing => false,
            Freshness::Unchanged => {
                self.unreadable.as_ref().is_some_and(|(_, since)| since.elapsed() > LAST_RETRY)
            }
        };
        if is_due {
            self.unreadable = self.list(false).err().map(|it| (format!("{it:#}"), Instant::now()));
        }
        freshness
    }

    /// Every plugin is tried again, since its files, or the keys for its source, may have changed.
    fn list(&mut self, is_first: bool) -> Result<()> {
        let ids = self.files.list()?;
        self.listed = self.files.clone().into();
        self.attempts.loader.follow(&*self.listed);
        let of_files = ids.into_iter().map(|id| Wanted {
            name: id.name.clone(),
            object: None,
            candidate: Ok(Candidate { id, provider: self.listed.clone() }),
            last_good: None,
        });
        let of_objects = self.objects.iter().flatten().map(|object| self.wanted_for(object));
        let wanted = of_files.chain(of_objects).collect();
        let earlier = std::mem::take(&mut self.slots);
        self.add_slots(wanted, earlier, is_first);
        Ok(())
    }

    fn set_objects(&mut self, objects: Vec<PluginObject>) {
        let known = self.objects.replace(objects.clone());
        let (unchanged, changed): (Vec<_>, Vec<_>) =
            objects.iter().partition(|object| known.iter().flatten().any(|it| it == *object));
        let has_changed = |slot: &mut Slot| {
            slot.wanted.object.is_some() && unchanged.iter().all(|it| it.name != slot.wanted.name)
        };
        let earlier = self.slots.extract_if(.., has_changed).collect();
        let wanted = changed.into_iter().map(|object| self.wanted_for(object)).collect();
        self.add_slots(wanted, earlier, known.is_none());
    }

    fn wanted_for(&self, object: &PluginObject) -> Wanted {
        let files = &self.listed.provider;
        Wanted {
            name: object.name.clone(),
            object: Some(object.origin.clone()),
            candidate: object.candidate(files).map_err(|error| format!("{error:#}")),
            last_good: object.last_good_candidate(files),
        }
    }

    /// Uses the `earlier` slots where they fit, and drops the rest.
    fn add_slots(&mut self, wanted: Vec<Wanted>, mut earlier: Vec<Slot>, is_first: bool) {
        for wanted in wanted {
            self.slots_made += 1;
            self.slots.push(match earlier.iter().position(|it| it.wanted.has_slot_of(&wanted)) {
                Some(position) => {
                    let mut slot = earlier.swap_remove(position);
                    slot.want(wanted);
                    slot
                }
                None => Slot::new(self.slots_made, wanted, is_first),
            });
        }
    }

    /// Returns false if the start has failed.
    fn publish(&self, live: &LivePlugins, has_waited: bool) -> bool {
        let mut selection = Selection::of(&self.slots, &live.current(), &*self.listed);
        let mut first_attempts = self.slots.iter().filter(|slot| slot.holds_up_start);
        let has_started = first_attempts.clone().next().is_none() && self.objects.is_some();
        if !live.has_started() {
            if let Some(why) = selection.mistake {
                live.started.send_replace(Some(Err(why)));
                return false;
            }
            // An entry that turns a built-in off may be misspelt, which only all names can show.
            if !has_started && (!has_waited || first_attempts.any(is_name_guessed)) {
                return true;
            }
        }
        selection.statuses.extend(self.unreadable.iter().map(|(why, _)| PluginStatus {
            name: String::new(),
            object: None,
            state: PluginState::Failed(why.clone()),
        }));
        live.set_current(selection.plugins);
        live.set_statuses(selection.statuses);
        live.has_listed.store(self.objects.is_some(), Ordering::Release);
        if has_started && !live.has_started() {
            live.started.send_replace(Some(Ok(())));
        }
        true
    }
}
