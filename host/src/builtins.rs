//! The plugins that are embedded in the binary. Nothing else in the host knows a plugin by name.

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
