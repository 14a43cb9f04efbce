//! A component whose memory starts as `configure` left it, so that calls need not configure again.

use anyhow::{Context, Result};
use wasmtime::Store;
use wasmtime::component::{Instance, Lift};
use wasmtime_wizer::{ComponentInstanceState, Wizer};

use crate::sandbox::Sandbox;

/// Adds accessors for the component's memory, where that is possible. The result behaves the same,
/// so one compilation serves both plain calls and the taking of a snapshot.
pub(super) fn instrumented(wasm: &[u8]) -> Vec<u8> {
    Wizer::new().instrument_component(wasm).map_or_else(|_| wasm.to_vec(), |(_, wasm)| wasm)
}

/// Returns the snapshot of `instance`, which is a configured instance of `instrumented(wasm)`.
pub(super) fn take(wasm: &[u8], store: &mut Store<Sandbox>, instance: Instance) -> Result<Vec<u8>> {
    let wizer = Wizer::new();
    let (context, _) = wizer.instrument_component(wasm)?;
    store.set_hostcall_fuel(usize::MAX);
    let mut state = Accessors { store, instance, error: None };
    let snapshot = futures::executor::block_on(wizer.snapshot_component(&context, &mut state))?;
    state.error.map_or(Ok(snapshot), Err)
}

struct Accessors<'a> {
    store: &'a mut Store<Sandbox>,
    instance: Instance,
    /// Wizer's trait cannot fail, so the error waits here.
    error: Option<anyhow::Error>,
}

impl Accessors<'_> {
    fn call<T: Lift + Default + 'static>(&mut self, interface: &str, function: &str) -> T {
        let store = &mut *self.store;
        let instance = self.instance;
        let mut call = || -> Result<T> {
            let parent = instance.get_export_index(&mut *store, None, interface);
            let index = instance.get_export_index(&mut *store, parent.as_ref(), function);
            let index = index.with_context(|| format!("{function} is not exported"))?;
            Ok(instance.get_typed_func::<(), (T,)>(&mut *store, index)?.call(&mut *store, ())?.0)
        };
        call().unwrap_or_else(|error| {
            self.error = Some(error);
            T::default()
        })
    }
}

impl ComponentInstanceState for Accessors<'_> {
    async fn call_func_ret_list_u8(
        &mut self,
        instance: &str,
        func: &str,
        contents: impl FnOnce(&[u8]) + Send,
    ) {
        contents(&self.call::<Vec<u8>>(instance, func));
    }

    async fn call_func_ret_s32(&mut self, instance: &str, func: &str) -> i32 {
        self.call(instance, func)
    }

    async fn call_func_ret_s64(&mut self, instance: &str, func: &str) -> i64 {
        self.call(instance, func)
    }

    async fn call_func_ret_f32(&mut self, instance: &str, func: &str) -> u32 {
        self.call::<f32>(instance, func).to_bits()
    }

    async fn call_func_ret_f64(&mut self, instance: &str, func: &str) -> u64 {
        self.call::<f64>(instance, func).to_bits()
    }
}
