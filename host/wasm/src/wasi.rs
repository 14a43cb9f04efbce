//! WASI 0.2 with nothing behind it, so that components from other languages load.
//!
//! There are no files, sockets or environment. The clock stands at the call's time, and randomness
//! starts from the same seed in every call.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rand::SeedableRng;
use rand::rngs::StdRng;
use trimtab_contract::Time;
use trimtab_core::guest::{CallErrorKind, Level};
use wasmtime::component::{Linker, Resource, ResourceTable};
use wasmtime_wasi::p2::DynPollable;
use wasmtime_wasi::{HostMonotonicClock, HostWallClock, WasiCtx, WasiCtxView, WasiView};

use crate::capture::Capture;
use crate::limits::Size;
use crate::logs::Logs;

/// The version that wasmtime-wasi defines. A guest's import of any 0.2.x resolves to it.
const MONOTONIC_CLOCK: &str = "wasi:clocks/monotonic-clock@0.2.12";
const MAX_RESOURCES: usize = 256;
const MAX_RANDOM_BYTES: u64 = 1 << 20;

pub(super) fn add_to_linker<T: WasiView>(linker: &mut Linker<T>) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_sync(linker)?;
    // A guest that waits in the host is beyond the reach of the time limit.
    let mut clock = linker.allow_shadowing(true).instance(MONOTONIC_CLOCK)?;
    for timer in ["subscribe-duration", "subscribe-instant"] {
        clock.func_wrap(timer, |_, _: (u64,)| -> wasmtime::Result<(Resource<DynPollable>,)> {
            let why = "it tried to sleep; a plugin asks to be called later with `after-ms`";
            Err(CallErrorKind::Limit.because(why))?
        })?;
    }
    Ok(())
}

pub(super) struct Wasi {
    ctx: WasiCtx,
    table: ResourceTable,
    stdout: Capture,
    stderr: Capture,
}

impl Wasi {
    pub fn new(clock: &CallClock, log_limit: Size) -> Self {
        let stdout = Capture::new(log_limit);
        let stderr = Capture::new(log_limit);
        let ctx = WasiCtx::builder()
            .stdout(stdout.clone())
            .stderr(stderr.clone())
            .wall_clock(clock.clone())
            .monotonic_clock(clock.clone())
            .secure_random(StdRng::seed_from_u64(1))
            .insecure_random(StdRng::seed_from_u64(2))
            .insecure_random_seed(3)
            .max_random_size(MAX_RANDOM_BYTES)
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .build();
        let mut table = ResourceTable::new();
        table.set_max_capacity(MAX_RESOURCES);
        Self { ctx, table, stdout, stderr }
    }

    pub fn view(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.ctx, table: &mut self.table }
    }

    pub fn drain_into(&self, logs: &mut Logs) {
        self.stdout.drain_into(logs, Level::Info);
        self.stderr.drain_into(logs, Level::Warn);
    }

    /// Takes the end of stderr, which is where a language's runtime explains its trap.
    pub fn take_stderr_tail(&self) -> Option<String> {
        self.stderr.take_end()
    }
}

/// A clock that stands at 1970 during `configure`, and then at the time of the call.
#[derive(Clone, Default)]
pub(super) struct CallClock(Arc<Mutex<Time>>);

impl CallClock {
    pub fn set(&self, now: Time) {
        *self.0.lock() = now;
    }
}

impl HostWallClock for CallClock {
    fn resolution(&self) -> Duration {
        Duration::from_millis(1)
    }

    fn now(&self) -> Duration {
        Duration::from_millis(self.0.lock().unix_ms())
    }
}

impl HostMonotonicClock for CallClock {
    fn resolution(&self) -> u64 {
        1
    }

    fn now(&self) -> u64 {
        0
    }
}
