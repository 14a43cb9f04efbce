//! The store as one call sees it: limited by the grants, and with every read tracked.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use trimtab_contract::cluster::{KindInfo, Query, ReadError, Standing};
use trimtab_contract::endpoints::Response;
use trimtab_contract::manifest::Verb;
use trimtab_contract::outcome::IGNORE_DRIFT_ANNOTATION;
use trimtab_contract::sources::FetchRequest;
use trimtab_contract::staged::Staged;
use trimtab_contract::{FieldSelector, GroupKind, ObjectKey, ObjectRef, Selector};

use super::dependency::Dependency;
use super::desired::Desired;
use super::drift::ServerRewrites;
use super::impersonation::named_account;
use super::memo::{Computations, Memo};
use super::subjects::Subject;
use crate::grants::ReadTarget;
use crate::guest::{Answer, CallError, Compute, Read, Reads, Wanted, cannot_stage};
use crate::plugin::Plugin;
use crate::secrets;
use crate::store::{
    CachedObject, ListFilter, ScopeFilter, ServiceAccount, StoreReader, WatchScope,
};

/// An object as a pass first saw it.
#[derive(Clone, Debug)]
pub struct SeenObject {
    pub version: String,
    pub object: Arc<CachedObject>,
}

/// A callback that hears of each read before it is made, so that no change can slip in between.
pub(super) type OnRead = Box<dyn Fn(&Dependency) + Send + Sync>;

pub struct View {
    pub(super) store: Arc<dyn StoreReader>,
    pub(super) plugin: Arc<Plugin>,
    /// An admission call has no subject.
    subject: Option<Subject>,
    /// The ServiceAccount that the subject names, or what is wrong with its name.
    pub(super) account: Result<Option<ServiceAccount>, String>,
    on_read: Option<OnRead>,
    pub(super) read_log: Mutex<ReadLog>,
}

#[derive(Default)]
pub(super) struct ReadLog {
    pub reads: HashSet<Dependency>,
    pub seen: HashMap<ObjectKey, SeenObject>,
    /// Each read that the store answered, with the scope that it was answered from.
    pub answered: Vec<(WatchScope, Dependency)>,
    /// The digest that each fetch first led to.
    pub fetched: HashMap<FetchRequest, String>,
    pub rewrites: ServerRewrites,
    pub computations: Computations,
    pub compared: bool,
    /// Whether the store could not answer one of the plugin's reads.
    pub met_outage: bool,
    /// How soon the first of the answers from endpoints is too old.
    pub expires_in: Option<Duration>,
    /// The responses to the writes of earlier passes, by the plugin's names for them.
    pub responses: BTreeMap<String, Response>,
    pub staged: Vec<Staged>,
}

impl View {
    pub fn new(store: Arc<dyn StoreReader>, plugin: Arc<Plugin>, subject: Option<Subject>) -> Self {
        let mut read_log = ReadLog::default();
        if let Some(Subject { reference, key, object, .. }) = subject.clone() {
            read_log
                .seen
                .insert(key, SeenObject { version: reference.version().to_owned(), object });
        }
        let account = subject.as_ref().map_or(Ok(None), |subject| named_account(&plugin, subject));
        Self { store, plugin, subject, account, on_read: None, read_log: Mutex::new(read_log) }
    }

    pub(super) fn tracked(self, on_read: OnRead, rewrites: ServerRewrites, memo: Memo) -> Self {
        self.read_log.lock().computations.earlier = memo;
        self.read_log.lock().rewrites = rewrites;
        Self { on_read: Some(on_read), ..self }
    }

    /// Returns every object that has been read.
    pub fn seen(&self) -> HashMap<ObjectKey, SeenObject> {
        self.read_log.lock().seen.clone()
    }

    pub(super) fn track(&self, read: &Dependency) {
        if !self.read_log.lock().reads.contains(read) {
            self.on_read.iter().for_each(|on_read| on_read(read));
            self.read_log.lock().reads.insert(read.clone());
        }
    }

    fn saw(&self, scope: &WatchScope, object: &Arc<CachedObject>) {
        let seen = || SeenObject { version: scope.version.clone(), object: object.clone() };
        self.read_log.lock().seen.entry(object.key(&scope.kind.id)).or_insert_with(seen);
    }

    /// Returns the scope of a whole kind, if that is served at this version.
    pub(super) fn scope(
        &self,
        id: &GroupKind,
        version: Option<&str>,
    ) -> Result<WatchScope, ReadError> {
        self.track(&Dependency::Kind(id.kind.clone()));
        let scope = WatchScope::whole(self.store.kind(id)?);
        match version {
            None => Ok(scope),
            Some(version) if scope.kind.serves(version) => {
                Ok(WatchScope { version: version.into(), ..scope })
            }
            Some(_) => Err(ReadError::UnknownKind),
        }
    }

    /// Puts a target in the namespace where it really is, and finds its kind.
    pub(super) fn locate(&self, target: &mut ObjectRef) -> Result<WatchScope, ReadError> {
        let subject_namespace = self.subject_key().and_then(|subject| subject.namespace.clone());
        target.namespace = target.namespace.take().or(subject_namespace);
        let id = GroupKind::new(target.group(), &target.kind);
        let scope = self.scope(&id, Some(target.version()))?;
        if !scope.kind.namespaced {
            target.namespace = None;
        } else if target.namespace.is_none() {
            return Err(ReadError::InvalidQuery(format!("{target} needs a namespace")));
        }
        Ok(scope)
    }

    /// Does the same as `locate`, but moves the target to its kind's preferred version.
    pub(super) fn locate_at_any_version(
        &self,
        target: &mut ObjectRef,
    ) -> Result<WatchScope, ReadError> {
        let scope = self.scope(&GroupKind::new(target.group(), &target.kind), None)?;
        target.api_version = scope.kind.api_version(&scope.version);
        self.locate(target)
    }

    pub(super) fn fetch(
        &self,
        scope: &WatchScope,
        key: &ObjectKey,
    ) -> Result<Option<Arc<CachedObject>>, ReadError> {
        self.authorize_get(&scope.kind, key)?;
        self.fetch_as_host(scope, key)
    }

    /// The result must not reach the plugin, since its ServiceAccount may have no right to it.
    pub(super) fn fetch_as_host(
        &self,
        scope: &WatchScope,
        key: &ObjectKey,
    ) -> Result<Option<Arc<CachedObject>>, ReadError> {
        let read = Dependency::Object(key.clone());
        self.track(&read);
        let found = self.store.get(scope, key.namespace.as_deref(), &key.name)?;
        found.iter().try_for_each(|object| self.plugin.grants.check_has_values(object))?;
        self.read_log.lock().answered.push((scope.clone(), read));
        Ok(found.inspect(|object| self.saw(scope, object)))
    }

    fn list(
        &self,
        scope: &WatchScope,
        wanted: ListFilter,
    ) -> Result<Vec<Arc<CachedObject>>, ReadError> {
        // What a subject owns may be in any namespace, so an account needs only the right to get it.
        let is_of_owned = wanted.owner.is_some();
        if !is_of_owned {
            self.authorize("list", &scope.kind, wanted.namespace.as_deref(), None)?;
        }
        let read = Dependency::List(scope.kind.id.clone(), wanted.clone());
        self.track(&read);
        let found = self.store.find(scope, &wanted)?;
        found.iter().try_for_each(|object| self.plugin.grants.check_has_values(object))?;
        for object in found.iter().filter(|_| is_of_owned) {
            self.authorize("get", &scope.kind, object.namespace(), Some(object.name()))?;
        }
        self.read_log.lock().answered.push((scope.clone(), read));
        found.iter().for_each(|object| self.saw(scope, object));
        Ok(found)
    }

    pub(super) fn subject_key(&self) -> Option<&ObjectKey> {
        self.subject.as_ref().map(|subject| &subject.key)
    }

    pub(super) fn subject(&self) -> Result<&Subject, ReadError> {
        let none = || ReadError::InvalidQuery("an admission call owns nothing".into());
        self.subject.as_ref().ok_or_else(none)
    }

    /// Returns the watch scopes that the grants give for one object, the widest first.
    fn scopes_for(&self, target: &mut ObjectRef) -> Result<Vec<WatchScope>, ReadError> {
        let scope = self.locate(target)?;
        let namespace = target.namespace.as_deref();
        let name = Some(target.name.as_str());
        let read = ReadTarget { kind: &scope.kind.id, namespace, name, selector: None };
        let covering = self.plugin.grants.covering(read, self.subject_key())?;
        Ok(covering.into_iter().map(|filter| WatchScope { filter, ..scope.clone() }).collect())
    }

    /// Returns an object's JSON as the plugin may see it.
    pub(super) fn shown(&self, kind: &GroupKind, object: &CachedObject) -> String {
        match secrets::is_secret(kind) && !self.plugin.grants.reveals(object) {
            true => secrets::without_values(object.parse()).to_string(),
            false => object.json().to_owned(),
        }
    }

    fn get(&self, mut target: ObjectRef) -> Result<Option<String>, ReadError> {
        let mut selectors = Vec::new();
        for scope in self.scopes_for(&mut target)? {
            let mut found = self.fetch(&scope, &target.key())?;
            if found.is_none() && self.subject.is_none() && scope.kind.id.is("", "Namespace") {
                found = self.look_up(&scope, &target.key())?;
            }
            if found.is_some() || scope.filter.selector.is_empty() {
                return Ok(found.map(|object| self.shown(&scope.kind.id, &object)));
            }
            selectors.push(format!("`{}`", scope.filter.selector));
        }
        Err(ReadError::Denied(format!("{target} is absent or outside {}", selectors.join(" and "))))
    }

    /// Asks the server for a Namespace that the cache lacks. A request can follow its Namespace's
    /// creation at once, and a verdict, unlike a pass, is not made again when the watch catches up.
    fn look_up(
        &self,
        scope: &WatchScope,
        key: &ObjectKey,
    ) -> Result<Option<Arc<CachedObject>>, ReadError> {
        let mut named = scope.clone();
        named.filter.name = Some(key.name.clone());
        if key.name.is_empty() || self.store.list_uncached(&named)?.is_empty() {
            return Ok(None);
        }
        // The list may hold only metadata, but it has brought the cache up to date.
        let lagging = || ReadError::Unavailable(format!("{key} is not yet in the cache"));
        self.fetch(scope, key)?.ok_or_else(lagging).map(Some)
    }

    fn find(&self, query: Query, fields: FieldSelector) -> Result<Vec<String>, ReadError> {
        let kind = GroupKind::new(query.group, query.kind);
        // Any other field would let a plugin test guesses at values that it may not see.
        let is_public = |field| matches!(field, "metadata.name" | "metadata.namespace" | "type");
        if secrets::is_secret(&kind) && !fields.fields().all(is_public) {
            let why = "Secrets can be selected only by metadata.name, metadata.namespace and type";
            return Err(ReadError::InvalidQuery(why.into()));
        }
        let scope = self.scope(&kind, query.version.as_deref())?;
        let namespace = query.namespace.filter(|name| scope.kind.namespaced && !name.is_empty());
        let selector = Some(&query.selector);
        let read =
            ReadTarget { kind: &kind, namespace: namespace.as_deref(), name: None, selector };
        let scope =
            WatchScope { filter: self.plugin.grants.read(read, self.subject_key())?, ..scope };
        let found = self.list(
            &scope,
            ListFilter { namespace, selector: query.selector, fields, owner: None },
        )?;
        Ok(found.iter().map(|object| self.shown(&kind, object)).collect())
    }

    fn owned(&self, kind: GroupKind) -> Result<Vec<String>, ReadError> {
        let subject = &self.subject()?.key;
        let whole = self.scope(&kind, None)?;
        let owning = |verb: &Verb| matches!(verb, Verb::Apply | Verb::Create | Verb::Delete);
        // A controller that keeps to one namespace cannot answer for more.
        let subject_namespace = subject.namespace.as_ref().filter(|_| whole.kind.namespaced);
        let filters: HashSet<_> = (self.plugin.grants.writes.iter())
            .filter(|permit| permit.is_for(&kind) && permit.grant.verbs.iter().any(owning))
            .flat_map(|permit| {
                let each = ScopeFilter::each(&permit.grant.namespaces, &permit.grant.names);
                each.into_iter()
                    .map(move |filter| (filter, subject_namespace.filter(|_| permit.confined)))
            })
            .collect();
        if filters.is_empty() {
            return Err(ReadError::Denied(format!("no grant lets the plugin own a {kind}")));
        }
        let mut owned = BTreeMap::new();
        for (filter, subject_namespace) in filters {
            let namespace = subject_namespace.or(filter.namespace.as_ref()).cloned();
            let wanted =
                ListFilter { namespace, owner: Some(subject.clone()), ..ListFilter::default() };
            for object in self.list(&WatchScope { filter, ..whole.clone() }, wanted)? {
                if object.mark().is_some_and(|mark| mark.plugin == self.plugin.name()) {
                    owned.insert(object.key(&kind), self.shown(&kind, &object));
                }
            }
        }
        Ok(owned.into_values().collect())
    }

    fn compare(&self, Wanted { mut target, object }: Wanted) -> Result<Standing, ReadError> {
        let subject = self.subject()?;
        let mut scope = self.scopes_for(&mut target)?.swap_remove(0);
        // As in a write, the host must see an object that has lost its labels.
        if self.plugin.grants.writing(&[Verb::Apply], &target.key(), Some(&subject.key)).count() > 0
        {
            scope.filter.selector = Selector::default();
        }
        self.read_log.lock().compared = true;
        let Some(live) = self.fetch(&scope, &target.key())? else { return Ok(Standing::Absent) };
        let Some(mark) = live.mark().filter(|m| m.belongs_to(self.plugin.name(), &subject.key))
        else {
            return Ok(Standing::Foreign);
        };
        let ignores_drift = object.annotation(IGNORE_DRIFT_ANNOTATION) == Some("true");
        let desired = Desired::new(object, &target, &scope.kind);
        let desired = desired.owned_by(self.plugin.name(), subject, mark.ownership);
        let current = match ignores_drift {
            true => mark.is_on(&desired),
            false => self.read_log.lock().rewrites.drift(&desired, &live).is_empty(),
        };
        Ok(if current { Standing::Current } else { Standing::Outdated })
    }

    fn served(&self, kind: String) -> Result<Vec<KindInfo>, ReadError> {
        self.track(&Dependency::Kind(kind.clone()));
        Ok(self.store.kinds_named(&kind)?.iter().map(|kind| kind.info()).collect())
    }

    pub(super) fn answer(&self, read: Read) -> Result<Answer, ReadError> {
        Ok(match read {
            Read::Get(target) => Answer::Objects(self.get(target)?.into_iter().collect()),
            Read::Find(query) => Answer::Objects(self.find(query, FieldSelector::default())?),
            Read::FindByFields { query, fields } => Answer::Objects(self.find(query, fields)?),
            Read::Endpoint(read) => Answer::Response(Some(self.read_endpoint(read)?)),
            Read::ResponseTo(name) => {
                Answer::Response(self.read_log.lock().responses.get(&name).cloned())
            }
            Read::Owned(kind) => Answer::Objects(self.owned(kind)?),
            Read::Compare(wanted) => Answer::Standing(self.compare(wanted)?),
            Read::Describe(kind) => Answer::Kind(self.scope(&kind, None)?.kind.info()),
            Read::Served(kind) => Answer::Kinds(self.served(kind)?),
            Read::Fetch(request) => Answer::Fetched(self.fetch_source(request)),
        })
    }
}

impl Reads for View {
    fn read(&self, read: Read) -> Result<Answer, ReadError> {
        let answer = self.answer_and_note(read);
        self.read_log.lock().met_outage |= matches!(answer, Err(ReadError::Unavailable(_)));
        answer
    }

    fn stage(&self, staged: Staged) -> Result<(), CallError> {
        self.subject.as_ref().ok_or_else(cannot_stage)?;
        self.read_log.lock().staged.push(staged);
        Ok(())
    }

    fn memoized(&self, input: &str, compute: Compute) -> Result<String, CallError> {
        self.recall_or(input, compute)
    }
}
