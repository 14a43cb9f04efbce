//! A component, compiled and linked against the contract.

use anyhow::{Context, Result, bail};
use trimtab_disk::{CacheEntry, digest_of};
use wasmtime::component::{Component, InstancePre};

use crate::bindings::CONTRACT;
use crate::bindings::exports::trimtab::plugin::{admission, lifecycle, reconciler};
use crate::header::check_header;
use crate::host::WasmHost;
use crate::sandbox::Sandbox;
use crate::{snapshot, stubs, wasi};

const PACKAGE: &str = "trimtab:plugin/";

pub(super) struct LinkedComponent {
    pub pre: InstancePre<Sandbox>,
    /// A snapshot has no lifecycle, since its memory is configured already.
    pub lifecycle: Option<lifecycle::GuestIndices>,
    pub reconciler: Option<reconciler::GuestIndices>,
    pub admission: Option<admission::GuestIndices>,
    pub interface: Interface,
    pub memories: u32,
}

/// The names of a component's imports, and of those exports that belong to the contract.
pub struct Interface {
    pub imports: Vec<String>,
    pub exports: Vec<String>,
}

impl WasmHost {
    /// Checks that a component fits the contract, without running it.
    pub fn interface_of(&self, label: &str, wasm: &[u8]) -> Result<Interface> {
        check_header(wasm)?;
        Ok(LinkedComponent::of(self, label, wasm, &digest_of(wasm))?.interface)
    }
}

impl LinkedComponent {
    /// Finds the compiled component, or compiles it. `label` names it in progress messages.
    pub fn of(host: &WasmHost, label: &str, wasm: &[u8], digest: &str) -> Result<Self> {
        if let Some(component) = cached_component(host, &host.precompiled.entry(digest)) {
            return Self::link(host, &component);
        }
        Self::compile(host, &host.cache.entry(&["code", digest]), || {
            tracing::info!("compiling {label}, for this first run only");
            Ok(snapshot::instrumented(wasm))
        })
    }

    /// Takes the component from the cache, or compiles what `wasm` gives and keeps it there.
    pub fn compile(
        host: &WasmHost,
        entry: &CacheEntry,
        wasm: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Self> {
        let cached = || cached_component(host, entry);
        if let Some(component) = cached() {
            return Self::link(host, &component);
        }
        let _lock = entry.lock();
        if let Some(component) = cached() {
            return Self::link(host, &component);
        }
        let wasm = wasm()?;
        let compiled = outside_callers_pool(|| Component::from_binary(&host.engine, &wasm))?
            .map_err(anyhow::Error::from)
            .context("it is not a valid WebAssembly component")?;
        entry.put(&compiled.serialize()?);
        // The cached copy is mapped from its file, so code that never runs takes no memory.
        Self::link(host, &cached().unwrap_or(compiled))
    }

    pub fn link(host: &WasmHost, component: &Component) -> Result<Self> {
        let engine = &host.engine;
        let type_ = component.component_type();
        let imports: Vec<_> = type_.imports(engine).map(|(name, _)| name.to_owned()).collect();
        let mut exports: Vec<_> = type_.exports(engine).map(|(name, _)| name.to_owned()).collect();
        exports.retain(|name| name.starts_with(PACKAGE));
        check_contract(imports.iter().chain(&exports))?;
        let exported = |interface: &str| {
            let prefix = format!("{PACKAGE}{interface}@");
            exports.iter().any(|name| name.starts_with(&prefix))
        };
        if !exported("lifecycle") {
            bail!("it is not a trimtab plugin: it does not export {PACKAGE}lifecycle");
        }

        let mut linker = host.linker.clone();
        if imports.iter().any(|name| is_wasi(name)) {
            wasi::add_to_linker(&mut linker)?;
        }
        stubs::add_to_linker(&mut linker, component)?;
        let linked = || -> wasmtime::Result<_> {
            let pre = linker.instantiate_pre(component)?;
            let reconciler = exported("reconciler").then(|| reconciler::GuestIndices::new(&pre));
            let admission = exported("admission").then(|| admission::GuestIndices::new(&pre));
            Ok(Self {
                lifecycle: Some(lifecycle::GuestIndices::new(&pre)?),
                reconciler: reconciler.transpose()?,
                admission: admission.transpose()?,
                interface: Interface { imports, exports: exports.clone() },
                memories: component.resources_required().map_or(1, |needs| needs.num_memories),
                pre,
            })
        };
        linked()
            .map_err(anyhow::Error::from)
            .with_context(|| format!("it does not fit the contract trimtab:plugin@{CONTRACT}"))
    }

    pub fn uses_wasi(&self) -> bool {
        self.interface.imports.iter().any(|name| is_wasi(name))
    }
}

/// Runs work that uses rayon, as wasmtime's compiler does, away from any pool that the caller is in.
///
/// A rayon thread that waits takes on its pool's other jobs. If one of those called the plugin that
/// is being compiled, it would wait for a lock that its own thread holds.
fn outside_callers_pool<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    if rayon::current_thread_index().is_none() {
        return Ok(work());
    }
    let pool = rayon::ThreadPoolBuilder::new().build()?;
    // `install` takes on jobs while it waits too, so a plain thread has to call it.
    let joined = std::thread::scope(|scope| scope.spawn(|| pool.install(work)).join());
    Ok(joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
}

fn is_wasi(import: &str) -> bool {
    import.starts_with("wasi:")
}

fn check_contract<'a>(names: impl Iterator<Item = &'a String>) -> Result<()> {
    for interface in names.filter_map(|name| name.strip_prefix(PACKAGE)) {
        let version = interface.split_once('@').map_or("with no version", |(_, version)| version);
        if version.rsplit_once('.').is_none_or(|(minor, _)| minor != CONTRACT) {
            bail!("it is built for trimtab:plugin {version}, and this host loads {CONTRACT}");
        }
    }
    Ok(())
}

/// Maps compiled code from the cache, unless it is missing, damaged or for another engine.
#[allow(unsafe_code, reason = "wasmtime has no safe way to map compiled code")]
pub(crate) fn cached_component(host: &WasmHost, entry: &CacheEntry) -> Option<Component> {
    let file = entry.intact_file()?;
    // SAFETY: only trimtab writes here, with what wasmtime serialised; the checksum shows that it
    // is undamaged; and an entry is replaced by rename, never changed while it is mapped.
    unsafe { Component::deserialize_file(&host.engine, file) }.ok()
}
