//! What the store shares with its background tasks.

use parking_lot::RwLock;
use tokio::runtime::Handle;
use tokio_util::sync::{CancellationToken, DropGuard};
use trimtab_core::store::{EventHandler, WatchEvent};

use super::api::ApiClient;
use super::connect::Connection;
use super::discovery::Discovery;
use super::options::StoreOptions;

pub(super) struct StoreContext {
    pub api: ApiClient,
    pub options: StoreOptions,
    pub discovery: Discovery,
    pub runtime: Handle,
    /// The token that ends every task of the store.
    pub stop: CancellationToken,
    handler: RwLock<Option<EventHandler>>,
}

impl StoreContext {
    pub fn new(connection: Connection, runtime: Handle, options: StoreOptions) -> Self {
        let api = ApiClient {
            connection,
            deadline: options.request_timeout,
            may_write: options.may_write.clone(),
        };
        Self {
            api,
            options,
            discovery: Discovery::default(),
            runtime,
            stop: CancellationToken::new(),
            handler: RwLock::default(),
        }
    }

    /// Runs a task until the returned value or the store is dropped.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) -> DropGuard {
        let stop = self.stop.child_token();
        self.runtime.spawn(stop.clone().run_until_cancelled_owned(task));
        stop.drop_guard()
    }

    pub fn set_event_handler(&self, handler: EventHandler) {
        *self.handler.write() = Some(handler);
    }

    /// Passes events to the event handler, if one is set.
    pub fn dispatch(&self, events: impl IntoIterator<Item = WatchEvent>) {
        if let Some(handler) = self.handler.read().as_ref() {
            events.into_iter().for_each(|event| handler(&event));
        }
    }
}
