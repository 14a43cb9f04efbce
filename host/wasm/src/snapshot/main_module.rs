//! The core module that defines a component's one memory.

use anyhow::{Context, Result, bail, ensure};
use wasm_encoder::reencode::{Reencode, RoundtripReencoder};
use wasm_encoder::{
    EntityType, ExportKind, ExportSection, ImportSection, MemoryType, Module, RawSection, SectionId,
};
use wasmparser::{ConstExpr, DataKind, Operator, Parser, Payload};

use super::{MAX_PAGES, MEMORY, MEMORY_IMPORT};
use crate::sections::top_level;

pub(super) struct MainModule<'a> {
    /// Its place among the component's core modules.
    pub index: u32,
    pub wasm: &'a [u8],
    pub memory: MemoryType,
    pub data: RawSection<'a>,
    /// The index and first value of each mutable global, such as the stack pointer.
    pub globals: Vec<(u32, i32)>,
}

impl<'a> MainModule<'a> {
    /// It reads no code, so it is quick.
    pub fn find(component: &'a [u8]) -> Result<Self> {
        let mut found = None;
        let modules = top_level(component)?.into_iter().filter_map(|payload| match payload {
            Payload::ModuleSection { unchecked_range, .. } => component.get(unchecked_range),
            _ => None,
        });
        for (index, wasm) in (0..).zip(modules) {
            if let Some(main) = Self::read(index, wasm)? {
                ensure!(found.replace(main).is_none(), "it has several memories");
            }
        }
        found.context("it has no memory")
    }

    /// Returns `None` for a module that holds no state.
    fn read(index: u32, wasm: &'a [u8]) -> Result<Option<Self>> {
        let (mut memory, mut globals) = (None, Vec::new());
        let mut data = RawSection { id: SectionId::Data.into(), data: &[0] };
        let mut has_data = false;
        for payload in top_level(wasm)? {
            match payload {
                Payload::MemorySection(memories) => {
                    for type_ in memories {
                        ensure!(memory.replace(type_?).is_none(), "it has several memories");
                    }
                }
                Payload::GlobalSection(section) => {
                    for (index, global) in (0..).zip(section) {
                        let global = global?;
                        if global.ty.mutable {
                            globals.push((index, constant(&global.init_expr)?));
                        }
                    }
                }
                Payload::DataSection(segments) => {
                    (data.data, has_data) = (&wasm[segments.range()], true);
                    for segment in segments {
                        let DataKind::Active { offset_expr, .. } = segment?.kind else {
                            bail!("it has a passive data segment");
                        };
                        constant(&offset_expr)?;
                    }
                }
                Payload::StartSection { .. } => bail!("a start function would run again"),
                _ => {}
            }
        }
        let Some(memory) = memory else {
            ensure!(globals.is_empty() && !has_data, "it has state in several modules");
            return Ok(None);
        };
        ensure!(!memory.memory64 && memory.initial <= MAX_PAGES, "its memory is too large");
        Ok(Some(Self { index, wasm, memory: memory.into(), data, globals }))
    }

    /// Returns the module with its memory imported, its data left out, and its mutable globals
    /// exported. No index changes, so its code stays as it is.
    pub fn importing_memory(&self) -> Result<Module> {
        let (mut imports, mut exports) = (ImportSection::new(), ExportSection::new());
        let payloads = top_level(self.wasm)?;
        for payload in &payloads {
            match payload {
                Payload::ImportSection(section) => {
                    for import in section.clone().into_imports() {
                        let is_function = matches!(import?.ty, wasmparser::TypeRef::Func(_));
                        ensure!(is_function, "its main module imports more than functions");
                    }
                    RoundtripReencoder.parse_import_section(&mut imports, section.clone())?;
                }
                Payload::ExportSection(section) => {
                    RoundtripReencoder.parse_export_section(&mut exports, section.clone())?;
                }
                _ => {}
            }
        }
        imports.import(MEMORY_IMPORT, MEMORY, EntityType::Memory(self.memory));
        for (index, _) in &self.globals {
            exports.export(&global_name(*index), ExportKind::Global, *index);
        }

        let mut module = Module::new();
        for payload in payloads {
            let Some((id, range)) = payload.as_section() else { continue };
            let unchanged = RawSection { id, data: &self.wasm[range] };
            match payload {
                Payload::TypeSection(_) => module.section(&unchanged).section(&imports),
                Payload::ExportSection(_) => module.section(&exports),
                Payload::ImportSection(_)
                | Payload::MemorySection(_)
                | Payload::DataCountSection { .. }
                | Payload::DataSection(_) => continue,
                _ => module.section(&unchanged),
            };
        }
        Ok(module)
    }
}

pub(super) fn global_name(index: u32) -> String {
    format!("trimtab-global-{index}")
}

/// Fails if any code in the component can change a table, which a snapshot would not hold.
pub(super) fn ensure_tables_are_constant(component: &[u8]) -> Result<()> {
    for payload in Parser::new(0).parse_all(component) {
        let Payload::CodeSectionEntry(body) = payload? else { continue };
        for operator in body.get_operators_reader()? {
            let changes_tables = matches!(
                operator?,
                Operator::TableSet { .. }
                    | Operator::TableGrow { .. }
                    | Operator::TableFill { .. }
                    | Operator::TableCopy { .. }
                    | Operator::TableInit { .. }
                    | Operator::ElemDrop { .. }
            );
            ensure!(!changes_tables, "it changes its tables");
        }
    }
    Ok(())
}

fn constant(expression: &ConstExpr) -> Result<i32> {
    let mut operators = expression.get_operators_reader();
    match (operators.read()?, operators.read()?) {
        (Operator::I32Const { value }, Operator::End) => Ok(value),
        _ => bail!("a global or an offset is no 32-bit constant"),
    }
}
