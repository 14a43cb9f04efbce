//! Lets a Plugin go once nothing holds its finalizer, no replica runs it, and its webhooks are gone.

use std::collections::BTreeSet;

use trimtab_contract::cluster::ReadError;
use trimtab_contract::manifest::finalizer_of;
use trimtab_contract::{GroupKind, Object, ObjectKey};
use trimtab_core::store::{ListFilter, ScopeFilter, StoreReader, WatchScope};
use trimtab_core::text::counted;

use super::status::{Readiness, Running, Status};
use crate::controller::replicas::Round;

/// The leader tells the other replicas by this reason that the plugin has nothing left to do.
const UNLOADING: &str = "Unloading";
const MOST_NAMED: usize = 3;

pub fn is_unloading(object: &Object) -> bool {
    object.is_deleting() && Status::of(object).reason() == Some(UNLOADING)
}

/// Returns what the deletion waits for, if anything.
pub fn wait(
    object: &Object,
    status: &Status,
    round: &Round,
    running: Option<&Running>,
    store: &dyn StoreReader,
) -> Option<Readiness> {
    let name = object.name();
    let unloading = |why: &str| Some(Readiness(UNLOADING, why.to_owned()));
    let is_loaded = round.reports().any(|it| it.objects.contains_key(object.uid()));
    let is_last_look = is_unloading(object) && !is_loaded;
    let held = |why| Some(Readiness("FinalizersHeld", why));
    match holders(name, status, store, is_last_look) {
        Err(error) => {
            return held(format!("cannot tell whether any object holds its finalizer: {error}"));
        }
        Ok(holders) if !holders.is_empty() => {
            let named: Vec<_> = holders.iter().take(MOST_NAMED).map(ToString::to_string).collect();
            let remedy = match running.map_or(Some("it is not loaded"), Running::hindrance) {
                None => "delete them".to_owned(),
                Some(why) => format!("it cannot clean up, since {why}. Mend that and delete them"),
            };
            return held(format!(
                "its finalizer is on {} ({}{}); {remedy}, or skip its clean-up with `trimtab \
                 release {name}`",
                counted(holders.len(), "object"),
                named.join(", "),
                if holders.len() > MOST_NAMED { ", ..." } else { "" },
            ));
        }
        Ok(_) => {}
    }
    match &round.publication {
        _ if !is_last_look => unloading("it is being unloaded"),
        Some(Err(why)) => unloading(why),
        // A plugin of the same name in the files has its own right to webhooks.
        Some(Ok(it)) if it.plugins.contains(name) && !round.own.webhooks.contains_key(name) => {
            unloading("its webhooks are being removed")
        }
        _ => None,
    }
}

/// The last look asks the API server, since a pass may just have added a finalizer.
fn holders(
    plugin: &str,
    status: &Status,
    store: &dyn StoreReader,
    is_last_look: bool,
) -> Result<BTreeSet<ObjectKey>, ReadError> {
    let finalizer = finalizer_of(plugin);
    let mut holders = BTreeSet::new();
    for of in &status.finalized_subjects {
        let kind = match store.kind(&GroupKind::new(&of.group, &of.kind)) {
            Err(ReadError::UnknownKind) => continue,
            kind => kind?,
        };
        for filter in ScopeFilter::each(&of.namespaces, &of.names) {
            let scope = WatchScope { filter, ..WatchScope::whole(kind.clone()) };
            let found = match is_last_look {
                true => store.list_uncached(&scope)?,
                false => store.find(&scope, &ListFilter::default())?,
            };
            let holding = found.iter().filter(|object| object.has_finalizer(&finalizer));
            holders.extend(holding.map(|object| object.key(&kind.id)));
        }
    }
    Ok(holders)
}
