//! Imports that JavaScript engines declare whether or not the plugin uses them.
//!
//! They are linked so that such components load. Only the console works; any other call fails.

use trimtab_core::guest::{CallErrorKind, Level};
use wasmtime::component::types::{ComponentInstance, ComponentItem};
use wasmtime::component::{Component, Linker, LinkerInstance, ResourceType, Val};

use crate::sandbox::Sandbox;

const STUBBED: [&str; 2] = ["wasi:http/", "jco:node/"];
const CONSOLE: &str = "jco:node/console@";

pub(super) fn add_to_linker(
    linker: &mut Linker<Sandbox>,
    component: &Component,
) -> wasmtime::Result<()> {
    let engine = component.engine();
    // An interface repeats the resources that it uses from earlier ones, which keep their types.
    let mut known = Vec::new();
    for (interface, import) in component.component_type().imports(engine) {
        let ComponentItem::ComponentInstance(instance) = import.ty else { continue };
        let mut resources = Vec::new();
        for (name, export) in instance.exports(engine) {
            if let ComponentItem::Resource(resource) = export.ty
                && !known.contains(&resource)
            {
                known.push(resource);
                resources.push(name);
            }
        }
        if STUBBED.iter().any(|prefix| interface.starts_with(prefix)) {
            let mut stub = linker.instance(interface)?;
            for name in resources {
                stub.resource(name, ResourceType::host::<()>(), |_, _| Ok(()))?;
            }
            match interface.starts_with(CONSOLE) {
                true => define_console(&mut stub)?,
                false => define_failing(&mut stub, interface, &instance, engine)?,
            }
        }
    }
    Ok(())
}

fn define_failing(
    stub: &mut LinkerInstance<Sandbox>,
    interface: &str,
    instance: &ComponentInstance,
    engine: &wasmtime::Engine,
) -> wasmtime::Result<()> {
    for (name, export) in instance.exports(engine) {
        if let ComponentItem::ComponentFunc(_) = export.ty {
            let why = format!(
                "it called {interface}, which has nothing behind it; a plugin reaches outside \
                 services through `endpoints`"
            );
            stub.func_new(name, move |_, _, _, _| Err(CallErrorKind::Limit.because(&why))?)?;
        }
    }
    Ok(())
}

fn define_console(console: &mut LinkerInstance<Sandbox>) -> wasmtime::Result<()> {
    console.func_new("write", |mut store, _, arguments, _| {
        if let [Val::Enum(stream), Val::String(text)] = arguments {
            let level = if stream == "stdout" { Level::Info } else { Level::Warn };
            store.data_mut().logs.push(level, text.trim_end().to_owned());
        }
        Ok(())
    })?;
    for (name, answer) in [("is-terminal", Val::Bool(false)), ("color-depth", Val::U8(1))] {
        console.func_new(name, move |_, _, _, results| {
            results.fill(answer.clone());
            Ok(())
        })?;
    }
    Ok(())
}
