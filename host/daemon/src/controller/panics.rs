//! Makes sure that no panic in the host goes unnoticed.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio_util::sync::CancellationToken;

static COUNT: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static CONTAINED: Cell<bool> = const { Cell::new(false) };
}

/// Logs and counts every panic from now on. The token is cancelled by one that is not contained: a
/// watch or the election may have died of it, and a restart is the only sure cure.
pub fn watch() -> CancellationToken {
    let fault = CancellationToken::new();
    let cancel = fault.clone();
    std::panic::set_hook(Box::new(move |panic| {
        COUNT.fetch_add(1, Ordering::Relaxed);
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        // A message that was formatted may quote a Secret.
        let why = panic.payload().downcast_ref::<&str>().unwrap_or(&"its message is withheld");
        tracing::error!("a bug in trimtab caused a panic at {place}: {why}");
        // A second panic on this thread comes from the recovery itself.
        if !CONTAINED.replace(false) {
            cancel.cancel();
        }
    }));
    fault
}

/// Runs work that catches its own panic and recovers, so that the panic stops nothing else.
pub fn contained<T>(work: impl FnOnce() -> T) -> T {
    CONTAINED.set(true);
    let result = work();
    CONTAINED.set(false);
    result
}

pub fn count() -> u64 {
    COUNT.load(Ordering::Relaxed)
}
