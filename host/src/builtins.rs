//! The plugins that are embedded in the binary. Nothing else in the host knows a plugin by name.

use anyhow::{Result, ensure};

pub struct BuiltIn {
    pub name: &'static str,
    pub wasm: &'static [u8],
    pub enabled_by_default: bool,
    /// The key of its configuration that `--policies` adds documents to.
    pub policies_key: Option<&'static str>,
}

macro_rules! embedded {
    ($name:literal) => {
        BuiltIn {
            name: $name,
            wasm: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".wasm")),
            enabled_by_default: true,
            policies_key: None,
        }
    };
}

pub static BUILT_INS: [BuiltIn; 5] = [
    BuiltIn { enabled_by_default: false, ..embedded!("app-discovery") },
    embedded!("app-state"),
    embedded!("bundle"),
    embedded!("conditions"),
    BuiltIn { policies_key: Some("policies"), ..embedded!("policy") },
];

/// Kept for later built-ins, so that none can collide with a user's plugin.
const RESERVED_PREFIX: &str = "trimtab-";

pub fn policies_key(plugin: &str) -> Option<&'static str> {
    BUILT_INS.iter().find(|built_in| built_in.name == plugin)?.policies_key
}

pub fn ensure_not_reserved(name: &str) -> Result<()> {
    ensure!(
        !name.starts_with(RESERVED_PREFIX),
        "names that start with `{RESERVED_PREFIX}` are kept for later built-ins"
    );
    Ok(())
}
