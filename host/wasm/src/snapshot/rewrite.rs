//! Rewrites a component so that it imports its memory, and can return all of it.

use std::convert::Infallible;

use anyhow::{Context, Result, bail, ensure};
use wasm_encoder::reencode::{Reencode, ReencodeComponent};
use wasm_encoder::{
    Alias, BlockType, CanonicalFunctionSection, CanonicalOption, CodeSection, Component,
    ComponentAliasSection, ComponentExportKind, ComponentExportSection, ComponentImportSection,
    ComponentTypeRef, ComponentTypeSection, ComponentValType, CoreTypeSection, EntityType,
    ExportKind, ExportSection, Function, FunctionSection, GlobalType, ImportSection,
    InstanceSection, MemArg, Module, ModuleArg, ModuleSection, ModuleType, PrimitiveValType,
    RawSection, TypeSection, ValType,
};
use wasmparser::types::Types;
use wasmparser::{CanonicalFunction, Instance, Parser, Payload, Validator, WasmFeatures};

use super::main_module::{MainModule, ensure_tables_are_constant, global_name};
use super::{MAX_PAGES, MEMORY, MEMORY_IMPORT, PAGE_BYTES, READ_MEMORY};
use crate::interface::Interface;
use crate::sections::top_level;

const MAIN: &str = "main";

/// The imported module and its instance come first, so every other one moves up by one.
struct Renumbering;

impl Reencode for Renumbering {
    type Error = Infallible;
}

impl ReencodeComponent for Renumbering {
    fn module_index(&mut self, index: u32) -> u32 {
        index + 1
    }

    fn instance_index(&mut self, index: u32) -> u32 {
        index + 1
    }
}

/// Returns a component that behaves like this one once it is given its
/// [initial memory](super::initial_memory), or says why there is none.
pub fn importing_memory(wasm: &[u8]) -> Result<Vec<u8>> {
    // The host keeps WASI's state, such as the place in its random numbers.
    ensure!(!Interface::of(wasm)?.uses_wasi(), "it uses WASI");
    let main = MainModule::find(wasm)?;
    ensure_plain(wasm)?;
    ensure_tables_are_constant(wasm)?;
    let types = validate(wasm)?;
    ensure!(types.as_ref().core_type_count_in_component() == 0, "it imports a core module");

    let mut component = Component::new();
    import_memory(&mut component, &main);
    let (mut modules, mut instances, mut main_instance) = (0, 1, None);
    for payload in top_level(wasm)? {
        let Some((id, range)) = payload.as_section() else { continue };
        modules += u32::from(matches!(payload, Payload::ModuleSection { .. }));
        match payload {
            Payload::ModuleSection { .. } if modules == main.index + 1 => {
                component.section(&ModuleSection(&main.importing_memory()?));
            }
            Payload::InstanceSection(section) => {
                let mut renumbered = InstanceSection::new();
                for instance in section {
                    match instance? {
                        Instance::Instantiate { module_index, args }
                            if module_index == main.index =>
                        {
                            let is_first = main_instance.replace(instances).is_none();
                            ensure!(is_first, "it has several memories");
                            let given = args.iter().map(|arg| (arg.name, arg.index + 1));
                            let args = Vec::from_iter(given.chain([(MEMORY_IMPORT, 0)]));
                            instantiate(&mut renumbered, module_index + 1, &args);
                        }
                        other => Renumbering.parse_instance(&mut renumbered, other)?,
                    }
                    instances += 1;
                }
                component.section(&renumbered);
            }
            Payload::ComponentAliasSection(_) => {
                Renumbering.parse_component_payload(&mut component, payload, wasm)?;
            }
            // Its names go by the old numbers.
            Payload::CustomSection(_) => {}
            _ => _ = component.section(&RawSection { id, data: &wasm[range] }),
        }
    }
    ensure!(modules == types.as_ref().module_count(), "it passes core modules around");
    export_reader(&mut component, &main, main_instance.context("it has no memory")?, &types);
    let rewritten = component.finish();
    validate(&rewritten).map(|_| rewritten)
}

/// Fails if the component has state that the host keeps for it, or code in a component of its own.
fn ensure_plain(wasm: &[u8]) -> Result<()> {
    let mut depth = 0;
    for payload in Parser::new(0).parse_all(wasm) {
        match payload? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ModuleSection { .. } | Payload::InstanceSection(_) if depth > 1 => {
                bail!("it is composed of several components");
            }
            Payload::ComponentCanonicalSection(functions) => {
                for function in functions {
                    let is_plain = matches!(
                        function?,
                        CanonicalFunction::Lift { .. } | CanonicalFunction::Lower { .. }
                    );
                    // Memory would keep handles that the next call's host knows nothing of.
                    ensure!(is_plain, "it uses resources");
                }
            }
            _ => {}
        }
    }
    Ok(())
}

fn validate(wasm: &[u8]) -> Result<Types> {
    Ok(Validator::new_with_features(WasmFeatures::default()).validate_all(wasm)?)
}

fn instantiate(section: &mut InstanceSection, module: u32, args: &[(&str, u32)]) {
    section.instantiate(module, args.iter().map(|(name, it)| (*name, ModuleArg::Instance(*it))));
}

/// Adds the first core type, core module and core instance.
fn import_memory(component: &mut Component, main: &MainModule) {
    let (mut types, mut instances) = (CoreTypeSection::new(), InstanceSection::new());
    types.ty().module(ModuleType::new().export(MEMORY, EntityType::Memory(main.memory)));
    instantiate(&mut instances, 0, &[]);
    component
        .section(&types)
        .section(ComponentImportSection::new().import(MEMORY_IMPORT, ComponentTypeRef::Module(0)))
        .section(&instances);
}

/// Adds `READ_MEMORY: func() -> list<u8>`. `original` tells where each index space ends.
fn export_reader(component: &mut Component, main: &MainModule, instance: u32, original: &Types) {
    let original = original.as_ref();
    let (reader, list) = (original.core_instance_count() + 1, original.component_type_count());
    let mut instances = InstanceSection::new();
    let args = [(MEMORY_IMPORT, 0), (MAIN, instance)];
    instantiate(&mut instances, original.module_count() + 1, &args);

    let mut aliases = ComponentAliasSection::new();
    for (instance, kind, name) in
        [(reader, ExportKind::Func, READ_MEMORY), (0, ExportKind::Memory, MEMORY)]
    {
        aliases.alias(Alias::CoreInstanceExport { instance, kind, name });
    }
    let mut types = ComponentTypeSection::new();
    types.defined_type().list(PrimitiveValType::U8);
    let no_parameters: [(&str, ComponentValType); 0] = [];
    types.function().params(no_parameters).result(Some(ComponentValType::Type(list)));
    let mut lifted = CanonicalFunctionSection::new();
    let memory = CanonicalOption::Memory(original.memory_count());
    lifted.lift(original.function_count(), list + 1, [memory]);
    let mut exports = ComponentExportSection::new();
    let function = original.component_function_count();
    exports.export(READ_MEMORY, ComponentExportKind::Func, function, None);

    component.section(&ModuleSection(&reader_module(main))).section(&instances);
    component.section(&aliases).section(&types).section(&lifted).section(&exports);
}

/// Returns a module whose function traps unless the memory holds all state, and is small enough.
/// It then adds a page, and returns that page's address, where the list's start and length are.
fn reader_module(main: &MainModule) -> Module {
    let mut imports = ImportSection::new();
    imports.import(MEMORY_IMPORT, MEMORY, EntityType::Memory(main.memory));
    let mut function = Function::new([(1, ValType::I32)]);
    let mut code = function.instructions();
    for (position, (index, first_value)) in (0..).zip(&main.globals) {
        let mutable = GlobalType { val_type: ValType::I32, mutable: true, shared: false };
        imports.import(MAIN, &global_name(*index), mutable);
        code.global_get(position).i32_const(*first_value).i32_ne();
        code.if_(BlockType::Empty).unreachable().end();
    }
    // A memory that cannot grow gives -1, which is large too.
    code.i32_const(1).memory_grow(0).local_tee(0).i32_const(MAX_PAGES as i32).i32_gt_u();
    code.if_(BlockType::Empty).unreachable().end();
    code.local_get(0).i32_const(PAGE_BYTES as i32).i32_mul().local_tee(0).local_get(0);
    code.i32_store(MemArg { offset: 4, align: 2, memory_index: 0 }).local_get(0).end();

    let mut types = TypeSection::new();
    types.ty().function([], [ValType::I32]);
    let mut module = Module::new();
    module.section(&types).section(&imports).section(FunctionSection::new().function(0));
    module.section(ExportSection::new().export(READ_MEMORY, ExportKind::Func, 0));
    module.section(CodeSection::new().function(&function));
    module
}
