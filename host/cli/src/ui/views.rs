//! The JSON of the overview, a subject and an object. Only what is in some tree is served.

use serde_json::{Value, json};
use trimtab_contract::{Object, ObjectKey};
use trimtab_core::secrets::Secrets;
use trimtab_core::store::mark;

use super::feed::Snapshot;
use super::site::Site;
use crate::status::{Event, Node, SubjectStatus, events_of, why_unread};

const MAX_EVENTS: usize = 50;
/// A card draws this many of a subject's children.
const MAX_SEGMENTS: usize = 40;

pub fn overview(site: &Site) -> Value {
    let (version, Snapshot { overview, files, outage, .. }) = site.newest.borrow().clone();
    let row = |subject: &SubjectStatus| {
        let children = subject.tree.children.iter().filter_map(|child| child.health);
        json!({
            "object": subject.object.key(),
            "plugin": subject.plugin,
            "health": subject.health,
            "message": subject.tree.message,
            "cause": subject.cause,
            "isPartial": !subject.notes.is_empty(),
            "children": Vec::from_iter(children.take(MAX_SEGMENTS)),
        })
    };
    json!({
        "version": version,
        "source": site.source,
        "isOnFiles": files.is_some(),
        "hasPlan": site.plan.is_some(),
        "outage": outage,
        "unread": overview.unread,
        "subjects": Vec::from_iter(overview.subjects.iter().map(|subject| row(subject))),
    })
}

/// Several plugins may each have a report on it.
pub fn subject(snapshot: &Snapshot, key: &ObjectKey) -> Option<Value> {
    let all = snapshot.overview.subjects.iter().map(|subject| &**subject);
    let reports: Vec<_> = all.filter(|subject| subject.object.key() == *key).collect();
    let parts = &reports.first()?.parts;
    let mut view = details(snapshot, key).0;
    (view["reports"], view["parts"]) = (json!(reports), json!(parts));
    Some(view)
}

pub fn object(snapshot: &Snapshot, key: &ObjectKey) -> Option<Value> {
    let is_it = |node: &Node| node.object.as_ref() == Some(key);
    let all = snapshot.overview.subjects.iter();
    let found: Vec<_> =
        all.filter_map(|it| Some((it.object.key(), it.tree.find(&is_it)?))).collect();
    let node = found.iter().map(|(_, node)| node).max_by_key(|node| node.health)?;
    let (mut view, object) = details(snapshot, key);
    let mut subjects: Vec<_> = found.iter().map(|(subject, _)| subject).collect();
    subjects.sort();
    subjects.dedup();
    (view["tree"], view["cause"]) = (json!(node), json!(node.cause()));
    view["subjects"] = json!(subjects);
    view["yaml"] = json!(object.map(|object| trimtab_yaml::to_string(&object)));
    Some(view)
}

/// Returns an object's conditions and Events, and the object with its Secret values masked.
fn details(snapshot: &Snapshot, key: &ObjectKey) -> (Value, Option<Value>) {
    // One subject's pass may have copied a value into an object that another's tree shows.
    let mut secrets = Secrets::default();
    let known = snapshot.overview.subjects.iter().filter(|subject| !subject.secrets.is_empty());
    known.for_each(|subject| secrets.extend(subject.secrets.clone()));
    secrets.spare_name(key);

    let (object, unread) = match snapshot.reader.object(key) {
        Ok(object) => (object, None),
        Err(error) => (None, Some(why_unread(&error))),
    };
    let (events, events_unread) =
        match events_of(&snapshot.reader, key, object.as_ref().map(Object::uid)) {
            Ok(events) => (events, None),
            Err(error) => (Vec::new(), Some(why_unread(&error))),
        };
    let object = object.map(|object| {
        let mut object = object.into_value();
        // The hash would let a weak password be guessed.
        mark::drop_hash(&mut object);
        secrets.learn(object.clone());
        secrets.mask_object(object).into_inner()
    });
    let mask = |mut event: Event| {
        event.message = secrets.mask(event.message).into_inner();
        event
    };
    let conditions = object.as_ref().and_then(|it| it["status"]["conditions"].as_array());
    let view = json!({
        "unread": unread,
        "conditions": conditions.cloned().unwrap_or_default(),
        "events": Vec::from_iter(events.into_iter().take(MAX_EVENTS).map(mask)),
        "eventsUnread": events_unread,
    });
    (view, object)
}
