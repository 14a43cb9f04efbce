//! The store as one call sees it: limited by the grants, and with every read noted.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;
use trimtab_contract::cluster::{KindInfo, Query, ReadError, Standing};
use trimtab_contract::kinds::Kind;
use trimtab_contract::manifest::Verb;
use trimtab_contract::{GroupKind, Object, ObjectKey, ObjectRef, Selector};

use super::Plugin;
use super::desired::Desired;
use super::drift::Normalised;
use super::grants::ReadScope;
use crate::runtime::Reads;
use crate::secrets;
use crate::store::{Feed, Filter, Narrowing, Store, Stored};

/// The object that a reconcile call is for.
#[derive(Clone, Debug)]
pub struct Subject {
    pub reference: ObjectRef,
    pub key: ObjectKey,
    pub object: Arc<Stored>,
}

impl Subject {
    pub fn new(kind: &Kind, version: &str, object: Arc<Stored>) -> Self {
        let key = object.key(&kind.id);
        let ObjectKey { kind: name_of_kind, namespace, name, .. } = key.clone();
        let reference = ObjectRef {
            api_version: kind.api_version(version),
            kind: name_of_kind,
            namespace,
            name,
        };
        Self { reference, key, object }
    }
}

/// Something that a pass depends on, whatever the answer was.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Read {
    Object(ObjectKey),
    List(GroupKind, Filter),
    /// Which groups serve a kind of this name, and how.
    Kind(String),
}

impl fmt::Display for Read {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Object(key) => key.fmt(f),
            Self::Kind(name) => write!(f, "the kind {name}"),
            Self::List(kind, filter) => {
                write!(f, "each {}{kind}", if filter.owner.is_some() { "owned " } else { "" })?;
                filter.namespace.iter().try_for_each(|namespace| write!(f, " in {namespace}"))?;
                match filter.selector.is_empty() {
                    true => Ok(()),
                    false => write!(f, " with {}", filter.selector),
                }
            }
        }
    }
}

/// An object as a pass first saw it.
#[derive(Clone, Debug)]
pub struct Seen {
    pub version: String,
    pub object: Arc<Stored>,
}

/// Told of each read before it is made, so that no change can slip in between.
pub(super) type OnRead = Box<dyn Fn(&Read) + Send + Sync>;

pub struct View {
    pub(super) store: Arc<dyn Store>,
    pub(super) plugin: Arc<Plugin>,
    /// An admission call has none.
    subject: Option<Subject>,
    on_read: Option<OnRead>,
    pub(super) notes: Mutex<Notes>,
}

#[derive(Default)]
pub(super) struct Notes {
    pub reads: HashSet<Read>,
    pub seen: HashMap<ObjectKey, Seen>,
    pub normalised: Normalised,
    pub compared: bool,
}

impl View {
    pub fn new(store: Arc<dyn Store>, plugin: Arc<Plugin>, subject: Option<Subject>) -> Self {
        let mut notes = Notes::default();
        if let Some(Subject { reference, key, object }) = subject.clone() {
            notes.seen.insert(key, Seen { version: reference.version().to_owned(), object });
        }
        Self { store, plugin, subject, on_read: None, notes: Mutex::new(notes) }
    }

    pub(super) fn tracked(self, on_read: OnRead, normalised: Normalised) -> Self {
        self.notes.lock().normalised = normalised;
        Self { on_read: Some(on_read), ..self }
    }

    /// Every object that has been read.
    pub fn seen(&self) -> HashMap<ObjectKey, Seen> {
        self.notes.lock().seen.clone()
    }

    fn note(&self, read: Read) {
        if !self.notes.lock().reads.contains(&read) {
            self.on_read.iter().for_each(|on_read| on_read(&read));
            self.notes.lock().reads.insert(read);
        }
    }

    fn saw(&self, feed: &Feed, object: &Arc<Stored>) {
        let seen = || Seen { version: feed.version.clone(), object: object.clone() };
        self.notes.lock().seen.entry(object.key(&feed.kind.id)).or_insert_with(seen);
    }

    /// All of a kind, if it is served at this version.
    pub(super) fn feed(&self, id: &GroupKind, version: Option<&str>) -> Result<Feed, ReadError> {
        self.note(Read::Kind(id.kind.clone()));
        let feed = Feed::whole(self.store.kind(id)?);
        match version {
            None => Ok(feed),
            Some(version) if feed.kind.serves(version) => {
                Ok(Feed { version: version.into(), ..feed })
            }
            Some(_) => Err(ReadError::UnknownKind),
        }
    }

    /// Puts a target in the namespace where it really is, and finds its kind.
    pub(super) fn locate(&self, target: &mut ObjectRef) -> Result<Feed, ReadError> {
        let home = self.subject_key().and_then(|subject| subject.namespace.clone());
        target.namespace = target.namespace.take().or(home);
        let id = GroupKind::new(target.group(), &target.kind);
        let feed = self.feed(&id, Some(target.version()))?;
        if !feed.kind.namespaced {
            target.namespace = None;
        } else if target.namespace.is_none() {
            return Err(ReadError::InvalidQuery(format!("{target} needs a namespace")));
        }
        Ok(feed)
    }

    /// Like `locate`, but moves the target to its kind's preferred version.
    pub(super) fn locate_at_any_version(&self, target: &mut ObjectRef) -> Result<Feed, ReadError> {
        let feed = self.feed(&GroupKind::new(target.group(), &target.kind), None)?;
        target.api_version = feed.kind.api_version(&feed.version);
        self.locate(target)
    }

    pub(super) fn fetch(
        &self,
        feed: &Feed,
        key: &ObjectKey,
    ) -> Result<Option<Arc<Stored>>, ReadError> {
        self.note(Read::Object(key.clone()));
        let found = self.store.get(feed, key.namespace.as_deref(), &key.name)?;
        Ok(found.inspect(|object| self.saw(feed, object)))
    }

    fn list(&self, feed: &Feed, filter: Filter) -> Result<Vec<Arc<Stored>>, ReadError> {
        self.note(Read::List(feed.kind.id.clone(), filter.clone()));
        let found = self.store.find(feed, &filter)?;
        found.iter().for_each(|object| self.saw(feed, object));
        Ok(found)
    }

    fn subject_key(&self) -> Option<&ObjectKey> {
        self.subject.as_ref().map(|subject| &subject.key)
    }

    fn subject(&self) -> Result<&Subject, ReadError> {
        let none = || ReadError::InvalidQuery("an admission call owns nothing".into());
        self.subject.as_ref().ok_or_else(none)
    }

    /// The feeds that the grants give for one object, the widest first.
    fn feeds_for(&self, target: &mut ObjectRef) -> Result<Vec<Feed>, ReadError> {
        let feed = self.locate(target)?;
        let (namespace, name) = (target.namespace.as_deref(), Some(target.name.as_str()));
        let scope = ReadScope { kind: &feed.kind.id, namespace, name, selector: None };
        let covering = self.plugin.grants.covering(scope, self.subject_key())?;
        Ok(covering.into_iter().map(|narrowing| Feed { narrowing, ..feed.clone() }).collect())
    }

    /// An object's JSON as the plugin may see it.
    pub(super) fn shown(&self, kind: &GroupKind, object: &Stored) -> String {
        match secrets::is_secret(kind) && !self.plugin.grants.reveals(object) {
            true => secrets::without_values(object.parse()).to_string(),
            false => object.json().to_owned(),
        }
    }
}

impl Reads for View {
    fn get(&self, mut target: ObjectRef) -> Result<Option<String>, ReadError> {
        let mut selectors = Vec::new();
        for feed in self.feeds_for(&mut target)? {
            let found = self.fetch(&feed, &target.key())?;
            if found.is_some() || feed.narrowing.selector.is_empty() {
                return Ok(found.map(|object| self.shown(&feed.kind.id, &object)));
            }
            selectors.push(format!("`{}`", feed.narrowing.selector));
        }
        Err(ReadError::Denied(format!("{target} is absent or outside {}", selectors.join(" and "))))
    }

    fn find(&self, query: Query) -> Result<Vec<String>, ReadError> {
        let kind = GroupKind::new(query.group, query.kind);
        let feed = self.feed(&kind, query.version.as_deref())?;
        let namespace = query.namespace.filter(|name| feed.kind.namespaced && !name.is_empty());
        let selector = Some(&query.selector);
        let scope =
            ReadScope { kind: &kind, namespace: namespace.as_deref(), name: None, selector };
        let feed = Feed { narrowing: self.plugin.grants.read(scope, self.subject_key())?, ..feed };
        let found =
            self.list(&feed, Filter { namespace, selector: query.selector, owner: None })?;
        Ok(found.iter().map(|object| self.shown(&kind, object)).collect())
    }

    fn owned(&self, group: String, kind: String) -> Result<Vec<String>, ReadError> {
        let (subject, kind) = (&self.subject()?.key, GroupKind::new(group, kind));
        let whole = self.feed(&kind, None)?;
        let owning = |verb: &Verb| matches!(verb, Verb::Apply | Verb::Create | Verb::Delete);
        // A controller that keeps to one namespace cannot answer for more.
        let home = subject.namespace.as_ref().filter(|_| whole.kind.namespaced);
        let reaches: HashSet<_> = (self.plugin.grants.writes.iter())
            .filter(|permit| permit.is_for(&kind) && permit.grant.verbs.iter().any(owning))
            .flat_map(|permit| {
                let each = Narrowing::each(&permit.grant.namespaces, &permit.grant.names);
                each.into_iter().map(move |narrowing| (narrowing, home.filter(|_| permit.confined)))
            })
            .collect();
        if reaches.is_empty() {
            return Err(ReadError::Denied(format!("no grant lets the plugin own a {kind}")));
        }
        let mut owned = BTreeMap::new();
        for (narrowing, home) in reaches {
            let namespace = home.or(narrowing.namespace.as_ref()).cloned();
            let filter = Filter { namespace, owner: Some(subject.clone()), ..Filter::default() };
            for object in self.list(&Feed { narrowing, ..whole.clone() }, filter)? {
                if object.mark().is_some_and(|mark| mark.plugin == self.plugin.name()) {
                    owned.insert(object.key(&kind), self.shown(&kind, &object));
                }
            }
        }
        Ok(owned.into_values().collect())
    }

    fn compare(&self, wanted: Object) -> Result<Standing, ReadError> {
        let (subject, mut target) = (self.subject()?, wanted.reference());
        let mut feed = self.feeds_for(&mut target)?.swap_remove(0);
        // As for a write: the host must see an object that has lost its labels.
        if self.plugin.grants.writing(&[Verb::Apply], &target.key(), Some(&subject.key)).count() > 0
        {
            feed.narrowing.selector = Selector::default();
        }
        self.notes.lock().compared = true;
        let Some(live) = self.fetch(&feed, &target.key())? else { return Ok(Standing::Absent) };
        let Some(mark) = live.mark().filter(|m| m.belongs_to(self.plugin.name(), &subject.key))
        else {
            return Ok(Standing::Foreign);
        };
        let desired = Desired::new(wanted, &target, &feed.kind);
        let desired = desired.owned_by(self.plugin.name(), subject, mark.ownership);
        let current = self.notes.lock().normalised.drift(&desired, &live.parse()).is_empty();
        Ok(if current { Standing::Current } else { Standing::Outdated })
    }

    fn describe(&self, group: String, kind: String) -> Result<KindInfo, ReadError> {
        Ok(self.feed(&GroupKind::new(group, kind), None)?.kind.info())
    }

    fn served(&self, kind: String) -> Result<Vec<KindInfo>, ReadError> {
        self.note(Read::Kind(kind.clone()));
        Ok(self.store.kinds_named(&kind)?.iter().map(|kind| kind.info()).collect())
    }
}
