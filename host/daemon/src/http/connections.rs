//! The open connections, of which an unused one gives way to a new one.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::connection_timer::ConnectionTimer;

/// This is well below the usual limit of 1,024 open files.
pub const MAX_CONNECTIONS: usize = 512;
/// This many connections beyond the limit get one answer each.
const MAX_SURPLUS: usize = 64;
/// A client that has been silent for less than this is probably about to send.
const GRACE: Duration = Duration::from_secs(1);

type ConnectionTable = Mutex<HashMap<u64, (Arc<ConnectionTimer>, CancellationToken)>>;

#[derive(Default)]
pub struct Connections {
    open: Arc<ConnectionTable>,
    last_id: u64,
}

/// A connection's place among the open ones, which it holds until this is dropped.
pub struct ConnectionSlot {
    pub timer: Arc<ConnectionTimer>,
    /// This is cancelled when the connection must give way.
    pub evicted: CancellationToken,
    pub is_surplus: bool,
    id: u64,
    open: Arc<ConnectionTable>,
}

impl Connections {
    /// Finds a place for a new connection. There is none only if every open one is in use.
    pub fn admit(&mut self) -> Option<ConnectionSlot> {
        let mut open = self.open.lock();
        if open.len() >= MAX_CONNECTIONS {
            let is_full = open.len() >= MAX_CONNECTIONS + MAX_SURPLUS;
            let unused =
                open.iter().filter_map(|(id, (timer, _))| Some((timer.unused_for()?, *id)));
            let longest = unused.max().filter(|(time, _)| is_full || *time >= GRACE);
            match longest.and_then(|(_, id)| open.remove(&id)) {
                Some((_, evicted)) => evicted.cancel(),
                None if is_full => return None,
                None => {}
            }
        }
        self.last_id += 1;
        let slot = ConnectionSlot {
            timer: Arc::default(),
            evicted: CancellationToken::new(),
            is_surplus: open.len() >= MAX_CONNECTIONS,
            id: self.last_id,
            open: self.open.clone(),
        };
        open.insert(slot.id, (slot.timer.clone(), slot.evicted.clone()));
        Some(slot)
    }
}

impl Drop for ConnectionSlot {
    fn drop(&mut self) {
        self.open.lock().remove(&self.id);
    }
}
