//! Sends Kubernetes Events, one at a time and off the path of passes.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use http::Method;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use trimtab_contract::ObjectRef;
use trimtab_contract::outcome::Event;
use trimtab_core::secrets::Masked;
use trimtab_core::text::cut;

use super::leadership::Leadership;
use super::lease::micro_time;
use crate::request_path::RequestPath;
use crate::{Connection, RequestError};

const QUEUE: usize = 4096;
/// This many sent Events are remembered, so that a repeat only raises a count.
const REMEMBERED: usize = 4096;
const DEADLINE: Duration = Duration::from_secs(10);
const MAX_NOTE_BYTES: usize = 1024;
const MAX_WORD_BYTES: usize = 128;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct PendingEvent {
    pub plugin: String,
    pub subject: ObjectRef,
    pub uid: String,
    pub event: Masked<Event>,
}

enum QueueItem {
    Send(Box<PendingEvent>),
    Flushed(oneshot::Sender<()>),
}

#[derive(Clone)]
pub struct Events(mpsc::Sender<QueueItem>);

impl Events {
    pub fn start(connection: Connection, identity: String, leadership: Arc<Leadership>) -> Self {
        let (queue, queued) = mpsc::channel(QUEUE);
        let sender = EventSender { connection, identity, leadership, sent: HashMap::new() };
        tokio::spawn(sender.run(queued));
        Self(queue)
    }

    /// Queues an Event. Events are best effort, so it is dropped if the queue is full.
    pub fn raise(&self, pending: PendingEvent) {
        _ = self.0.try_send(QueueItem::Send(Box::new(pending)));
    }

    /// Waits until every Event that was queued before has been sent or dropped.
    pub async fn flush(&self) {
        let (done, flushed) = oneshot::channel();
        _ = self.0.send(QueueItem::Flushed(done)).await;
        _ = flushed.await;
    }
}

struct EventSender {
    connection: Connection,
    identity: String,
    leadership: Arc<Leadership>,
    /// The name and the series count of each Event that was created.
    sent: HashMap<PendingEvent, (String, u32)>,
}

impl EventSender {
    async fn run(mut self, mut queued: mpsc::Receiver<QueueItem>) {
        let mut has_warned = false;
        while let Some(item) = queued.recv().await {
            match item {
                QueueItem::Flushed(done) => _ = done.send(()),
                QueueItem::Send(_) if !self.leadership.is_leading() => {}
                QueueItem::Send(pending) => match self.send(*pending).await {
                    // A namespace that is being deleted takes no new objects.
                    Err(why)
                        if why.code == Some(404) || why.message.contains("being terminated") => {}
                    Err(why) if !std::mem::replace(&mut has_warned, true) => {
                        tracing::warn!("cannot send Events: {why}");
                    }
                    sent => has_warned = sent.is_err(),
                },
            }
        }
    }

    async fn send(&mut self, pending: PendingEvent) -> Result<(), RequestError> {
        let namespace = pending.subject.namespace.as_deref().unwrap_or("default");
        let events = RequestPath::collection("events.k8s.io", "v1", Some(namespace), "events");
        if let Some((name, count)) = self.sent.get_mut(&pending) {
            *count += 1;
            let series = json!({"series": {"count": count, "lastObservedTime": micro_time()}});
            let path = events.clone().segment(name).to_string();
            match self.connection.request(Method::PATCH, &path, Some(&series), DEADLINE).await {
                Err(RequestError { code: Some(404), .. }) => {}
                answer => return answer.map(drop),
            }
        }
        let event = self.new_event(&pending);
        let path = events.to_string();
        let created = self.connection.request(Method::POST, &path, Some(&event), DEADLINE).await?;
        if self.sent.len() == REMEMBERED {
            self.sent.clear();
        }
        self.sent.insert(pending, (created.name().to_owned(), 1));
        Ok(())
    }

    fn new_event(&self, PendingEvent { plugin, subject, uid, event }: &PendingEvent) -> Value {
        let mut regarding = json!(subject);
        regarding["uid"] = json!(uid);
        json!({
            "apiVersion": "events.k8s.io/v1",
            "kind": "Event",
            "metadata": {"name": event_name(&subject.name)},
            "eventTime": micro_time(),
            "reportingController": format!("trimtab.dev/{plugin}"),
            "reportingInstance": cut(&self.identity, MAX_WORD_BYTES),
            "regarding": regarding,
            "action": "Reconcile",
            "type": if event.warning { "Warning" } else { "Normal" },
            "reason": cut(&event.reason, MAX_WORD_BYTES),
            "note": cut(&event.message, MAX_NOTE_BYTES),
        })
    }
}

/// Returns a unique name that is a DNS subdomain. A subject's name, such as `system:node`, may not
/// be one.
fn event_name(subject: &str) -> String {
    let to_dns = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
    let stem: String = subject.chars().take(63).map(to_dns).collect();
    let name = format!("{}.{:016x}", stem.trim_matches('-'), rand::random::<u64>());
    name.trim_start_matches('.').to_owned()
}
