//! The wasmtime engine that all plugins share, and its pool of instances.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result};
use parking_lot::{Condvar, Mutex};
use serde::{Deserialize, Serialize};
use trimtab_core::hash::fingerprint;
use trimtab_disk::Cache;
use wasmtime::component::Linker;
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig};

use crate::compiler::{CompileQueue, Compiler};
use crate::imports;
use crate::precompiled::Precompiled;
use crate::sandbox::{Sandbox, TABLE_ELEMENTS, TABLES_PER_COMPONENT, TICK, deterministic_config};

/// How many memories may be in use at once. Each reserves 4 GiB of address space, not of memory.
const SLOTS: u32 = 96;
/// How many idle slots keep their pages. Without a bound, each reload would leave more behind.
const WARM_SLOTS: u32 = 8;
/// QuickJS has up to three.
const MEMORIES_PER_COMPONENT: u32 = 4;
/// Dynamically linked guests, such as Python's, are made of dozens of core modules.
const MODULES_PER_COMPONENT: u32 = 128;

/// A build that is tested once and replaced is not worth optimising.
static COMPILES_QUICKLY: LazyLock<bool> =
    LazyLock::new(|| std::env::var_os("TRIMTAB_QUICK_COMPILE").is_some_and(|value| value == "1"));
/// Unoptimised code reuses no stack slot, so an interpreter overflows the usual stack in a few calls.
const QUICK_STACK: usize = 128 << 20;

pub struct WasmHost {
    pub(crate) engine: Engine,
    pub(crate) layout: Layout,
    pub(crate) compile_queue: CompileQueue,
    pub(crate) linker: Linker<Sandbox>,
    pub(crate) cache: Cache,
    pub(crate) precompiled: Precompiled,
    free_slots: Mutex<u32>,
    slot_freed: Condvar,
}

impl WasmHost {
    /// With no `cache_dir`, or one that cannot be used, everything is compiled afresh.
    pub fn new(cache_dir: Option<PathBuf>, compiler: Compiler) -> Result<Arc<Self>> {
        // This engine compiles only what has no code, so it needs no threads for that.
        let start = |layout, mut config: Config| {
            Engine::new(config.parallel_compilation(false)).map(|engine| (engine, layout))
        };
        let (engine, layout) = start(Layout::GuardPages, pooled_config())
            .or_else(|error| {
                tracing::debug!("no address space for a pool of instances: {error}");
                start(Layout::BoundsChecks, Layout::BoundsChecks.config())
            })
            .map_err(anyhow::Error::from)
            .context("cannot start wasmtime")?;
        let ticking = engine.weak();
        std::thread::Builder::new().name("epoch".into()).spawn(move || {
            while ticking.upgrade().map(|engine| engine.increment_epoch()).is_some() {
                std::thread::sleep(TICK);
            }
        })?;
        let mut linker = Linker::new(&engine);
        imports::add_to_linker(&mut linker)?;
        let salt = fingerprint((env!("CARGO_PKG_VERSION"), engine.precompile_compatibility_hash()));
        Ok(Arc::new(Self {
            cache: Cache::open(cache_dir.map(|dir| dir.join("compiled")), salt),
            engine,
            layout,
            compile_queue: CompileQueue::new(compiler),
            linker,
            precompiled: Precompiled::from_environment(),
            free_slots: Mutex::new(SLOTS),
            slot_freed: Condvar::new(),
        }))
    }

    /// Waits for a slot for each memory, since wasmtime treats an exhausted pool as an error.
    pub(crate) fn slot(&self, memories: u32) -> Slot<'_> {
        let count = memories.clamp(1, SLOTS);
        let mut free = self.free_slots.lock();
        self.slot_freed.wait_while(&mut free, |free| *free < count);
        *free -= count;
        Slot(self, count)
    }
}

/// Runs `work` on a stack that has room for all that a guest may use.
pub(crate) fn with_guest_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    if !*COMPILES_QUICKLY {
        return work();
    }
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().stack_size(QUICK_STACK + (8 << 20));
        let thread = builder.spawn_scoped(scope, work).expect("a thread can be started");
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

pub(crate) struct Slot<'a>(&'a WasmHost, u32);

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        *self.0.free_slots.lock() += self.1;
        self.0.slot_freed.notify_all();
    }
}

fn pooled_config() -> Config {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(SLOTS)
        .max_unused_warm_slots(WARM_SLOTS)
        .max_memories_per_component(MEMORIES_PER_COMPONENT)
        .max_memories_per_module(MEMORIES_PER_COMPONENT)
        .total_memories(SLOTS)
        .max_core_instances_per_component(MODULES_PER_COMPONENT)
        .total_core_instances(SLOTS * MODULES_PER_COMPONENT)
        .max_tables_per_component(TABLES_PER_COMPONENT)
        .max_tables_per_module(TABLES_PER_COMPONENT)
        .total_tables(SLOTS * TABLES_PER_COMPONENT)
        // No call is asynchronous, and each stack in the pool costs a system call at start-up.
        .total_stacks(1)
        .table_elements(TABLE_ELEMENTS)
        .table_keep_resident(64 << 10)
        .max_component_instance_size(10 << 20)
        .max_core_instance_size(10 << 20);
    // Resetting dirty pages in place beats faulting them in again, if the kernel can list them.
    if PoolingAllocationConfig::is_pagemap_scan_available() {
        pool.pagemap_scan(Enabled::Yes).linear_memory_keep_resident(1 << 20);
    }
    let mut config = Layout::GuardPages.config();
    config.allocation_strategy(pool);
    config
}

/// What keeps a guest within its memory. Code is compiled for one of them.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Layout {
    GuardPages,
    /// These are slower, and need little address space.
    BoundsChecks,
}

impl Layout {
    pub fn config(self) -> Config {
        let mut config = deterministic_config();
        if let Self::BoundsChecks = self {
            config
                .memory_reservation(0)
                .memory_guard_size(64 << 10)
                .memory_reservation_for_growth(16 << 20);
        }
        // The cache's keys include these settings, and the names of precompiled files do not.
        if *COMPILES_QUICKLY {
            config
                .max_wasm_stack(QUICK_STACK)
                .async_stack_size(QUICK_STACK)
                .cranelift_opt_level(wasmtime::OptLevel::None)
                .cranelift_regalloc_algorithm(wasmtime::RegallocAlgorithm::SinglePass);
        }
        config
    }
}
