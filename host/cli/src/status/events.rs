//! The Events of one object.

use serde::Serialize;
use trimtab_contract::cluster::ReadError;
use trimtab_contract::{GroupKind, Object, ObjectKey, Selector};

use super::reader::UserReader;

#[derive(Serialize)]
pub struct Event {
    pub warning: bool,
    pub reason: String,
    pub message: String,
    count: i64,
    /// When it last happened, in RFC 3339.
    time: String,
}

/// Returns them with the newest first, and without those of an earlier object of the same name.
pub fn events_of(
    reader: &UserReader,
    key: &ObjectKey,
    uid: Option<&str>,
) -> Result<Vec<Event>, ReadError> {
    // Kubernetes keeps the Events of a cluster-scoped object there.
    let namespace = key.namespace.as_deref().unwrap_or("default");
    let all = reader.list(&GroupKind::new("", "Event"), Some(namespace), Selector::default())?;
    let is_about = |event: &Object| {
        let about = &event["involvedObject"];
        about["kind"] == key.kind
            && about["name"] == key.name
            && about["uid"].as_str().zip(uid).is_none_or(|(named, own)| named == own)
    };
    let likely = all.iter().filter(|event| event.json().contains(&key.name));
    let mut events: Vec<_> = likely.map(|it| it.parse()).filter(is_about).map(Event::of).collect();
    events.sort_by(|a, b| a.time.cmp(&b.time));
    events.reverse();
    Ok(events)
}

impl Event {
    fn of(event: Object) -> Self {
        let first = |pointers: &[&str]| {
            pointers.iter().find_map(|it| event.text(it)).unwrap_or_default().to_owned()
        };
        Self {
            warning: event["type"] == "Warning",
            reason: first(&["/reason"]),
            message: first(&["/message"]),
            count: event["series"]["count"].as_i64().or(event["count"].as_i64()).unwrap_or(1),
            time: first(&[
                "/series/lastObservedTime",
                "/lastTimestamp",
                "/eventTime",
                "/metadata/creationTimestamp",
            ]),
        }
    }
}
