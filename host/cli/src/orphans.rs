//! Decides which marked objects their owner has lost.
//!
//! The host knows no plugin's inventory, so it asks the plugin for a dry run. That a pass leaves an
//! object alone proves little, since a suspended or failing owner leaves all of them alone. The pass
//! must also show that the owner is at rest, and is looking after its other objects.

use std::sync::Arc;

use serde_json::Value;
use trimtab_contract::cluster::ReadError;
use trimtab_contract::{ObjectKey, Time};
use trimtab_core::engine::{Dependency, Pass};
use trimtab_core::files;
use trimtab_core::plugin::Plugin;
use trimtab_core::store::{CachedObject, ScopeFilter, StoreReader, WatchScope};

#[derive(Clone, Debug, PartialEq)]
pub enum Tie {
    Held,
    OwnerIsGone,
    /// The owner lives, and no longer lists the object.
    Unlisted,
    /// It holds the reason why nothing can be said.
    Unknown(String),
}

pub struct Owners<'a> {
    pub store: Arc<dyn StoreReader>,
    pub plugins: &'a [Arc<Plugin>],
    pub now: Time,
}

impl Owners<'_> {
    /// Returns how each of the objects that a plugin has marked for one owner is tied to it.
    pub fn ties(&self, plugin: &str, owner: &ObjectKey, objects: &[ObjectKey]) -> Vec<Tie> {
        let (scope, live) = match self.find(owner) {
            Ok(Some(found)) => found,
            Ok(None) | Err(ReadError::UnknownKind) => return vec![Tie::OwnerIsGone; objects.len()],
            Err(error) => {
                return vec![Tie::Unknown(format!("it cannot be read: {error}")); objects.len()];
            }
        };
        let content = live.parse();
        let is_mentioned = |key: &ObjectKey| {
            let mut sections = content.as_object().into_iter().flatten();
            sections.any(|(name, section)| name != "metadata" && mentions(section, key))
        };
        let configured = self.plugins.iter().find(|it| it.name() == plugin);
        let pass = match configured {
            None => Err(format!("the plugin {plugin} is not configured")),
            Some(_) if live.is_paused() => Err("it is paused".to_owned()),
            Some(_) if live.is_deleting() => Err("it is being deleted".to_owned()),
            Some(plugin) if !plugin.subject_kinds().contains(&scope.kind.id) => {
                Err("the plugin does not reconcile its kind".to_owned())
            }
            Some(plugin) => {
                Ok(files::call(self.store.clone(), plugin, &scope.kind, content.clone(), self.now))
            }
        };
        let doubt = pass.as_ref().map_or_else(|why| Some(why.clone()), doubt_about);
        let tie = |key| match &doubt {
            _ if is_mentioned(key) || pass.as_ref().is_ok_and(|pass| touches(pass, key)) => {
                Tie::Held
            }
            Some(why) => Tie::Unknown(why.clone()),
            None => Tie::Unlisted,
        };
        objects.iter().map(tie).collect()
    }

    fn find(&self, key: &ObjectKey) -> Result<Option<(WatchScope, Arc<CachedObject>)>, ReadError> {
        let filter = ScopeFilter { namespace: key.namespace.clone(), ..ScopeFilter::default() };
        let scope = WatchScope { filter, ..WatchScope::whole(self.store.kind(&key.group_kind())?) };
        let found = self.store.get(&scope, key.namespace.as_deref(), &key.name)?;
        Ok(found.map(|found| (scope, found)))
    }
}

/// Returns why a pass may have left alone an object that its subject still wants.
fn doubt_about(pass: &Pass) -> Option<String> {
    let subject = &pass.input.subject.key;
    let by_name = || {
        pass.reads.iter().filter_map(|read| match read {
            Dependency::Object(key) if key != subject => Some((key, pass.seen.get(key))),
            _ => None,
        })
    };
    let is_own = |object: &CachedObject| {
        object.mark().is_some_and(|mark| mark.owner.as_ref() == Some(subject))
    };
    if let Some(problem) = pass.problems().first() {
        Some(format!("its pass fails: {problem}"))
    } else if pass.input.leaving || !pass.writes.is_empty() {
        Some("its pass has writes to make".to_owned())
    } else if let Some(key) = by_name().filter(|(_, seen)| seen.is_none()).map(|it| it.0).min() {
        Some(format!("its pass looks for {key}, which is absent"))
    } else if !by_name().any(|(_, seen)| seen.is_some_and(|seen| is_own(&seen.object))) {
        Some("its pass looks at none of its objects".to_owned())
    } else {
        None
    }
}

/// Returns whether a pass read an object, by name or in a list, or acts on it.
fn touches(pass: &Pass, key: &ObjectKey) -> bool {
    pass.seen.contains_key(key)
        || pass.reads.contains(&Dependency::Object(key.clone()))
        || pass.steps.iter().flatten().any(|action| action.target().key() == *key)
}

/// Returns whether a value has an object's kind beside its name, as any inventory has: in one map
/// or list, or in one string.
fn mentions(value: &Value, key: &ObjectKey) -> bool {
    let members: Vec<_> = match value {
        Value::Object(map) => map.values().collect(),
        Value::Array(items) => items.iter().collect(),
        _ => Vec::new(),
    };
    let has = |word: &str| members.iter().any(|member| **member == word);
    let names_both = |text: &str| {
        let has = |word: &str| text.split(['/', '_', ' ', ':']).any(|part| part == word);
        has(&key.kind) && has(&key.name)
    };
    value.as_str().is_some_and(names_both)
        || (has(&key.kind) && (has(&key.name) || value["metadata"]["name"] == *key.name))
        || members.iter().any(|member| mentions(member, key))
}
