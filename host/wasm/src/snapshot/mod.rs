//! Memory as `configure` left it, so that calls need not configure again.
//!
//! Before it is compiled, a component is [rewritten](importing_memory) to import the module that
//! defines its memory. That module has data and no code, so a snapshot takes its place with nothing
//! compiled again. A component with state outside that memory is left as it is, and has no snapshot.

use anyhow::{Context, Result, ensure};
use wasm_encoder::{
    ConstExpr, DataSection, ExportKind, ExportSection, MemorySection, MemoryType, Module, Section,
};
use wasmtime::Store;
use wasmtime::component::Instance;

use self::main_module::MainModule;
use crate::sandbox::Sandbox;

mod main_module;
mod rewrite;

pub(crate) use rewrite::importing_memory;

/// The name under which a rewritten component imports that module.
pub(crate) const MEMORY_IMPORT: &str = "trimtab-memory";
/// The export that returns a rewritten component's whole memory.
const READ_MEMORY: &str = "trimtab-read-memory";
const MEMORY: &str = "memory";

const PAGE_BYTES: u64 = 1 << 16;
/// The host copies such a memory a few times, so it must be small beside a Pod's limit.
const MAX_PAGES: u64 = (64 << 20) / PAGE_BYTES;

/// Returns the module that gives `importing_memory(wasm)` the memory that `wasm` starts with.
pub(crate) fn initial_memory(wasm: &[u8]) -> Result<Vec<u8>> {
    let main = MainModule::find(wasm)?;
    Ok(memory_module(main.memory, &main.data))
}

/// Returns the module that gives `importing_memory(wasm)` the memory that `instance` has now.
pub(crate) fn take(wasm: &[u8], store: &mut Store<Sandbox>, instance: Instance) -> Result<Vec<u8>> {
    let main = MainModule::find(wasm)?;
    store.set_hostcall_fuel(usize::MAX);
    let read = instance.get_typed_func::<(), (Vec<u8>,)>(&mut *store, READ_MEMORY)?;
    let (memory,) = (read.call(&mut *store, ()).map_err(anyhow::Error::from))
        .context("its memory is too large, or it has changed a global")?;
    let pages = memory.len() as u64 / PAGE_BYTES;
    ensure!(pages >= main.memory.minimum, "its memory was not read whole");

    let start = memory.iter().position(|byte| *byte != 0).unwrap_or(0);
    let end = memory.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1);
    let mut data = DataSection::new();
    data.active(0, &ConstExpr::i32_const(start.try_into()?), memory[start..end].iter().copied());
    Ok(memory_module(MemoryType { minimum: pages, ..main.memory }, &data))
}

fn memory_module(memory: MemoryType, data: &impl Section) -> Vec<u8> {
    let mut module = Module::new();
    module.section(MemorySection::new().memory(memory));
    module.section(ExportSection::new().export(MEMORY, ExportKind::Memory, 0));
    module.section(data);
    module.finish()
}
