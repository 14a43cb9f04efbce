//! The plugins that are embedded in the binary.

use trimtab_load::config::DeletionBudget;
use trimtab_load::{BuiltIn, PluginSources};

macro_rules! embedded {
    ($name:literal) => {
        BuiltIn {
            name: $name,
            wasm: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".wasm")),
            digest: include_str!(concat!(env!("OUT_DIR"), "/", $name, ".digest")),
            enabled_by_default: true,
            deletion_budget: DeletionBudget::DEFAULT,
        }
    };
}

pub static BUILT_INS: [BuiltIn; 5] = [
    BuiltIn { enabled_by_default: false, ..embedded!("app-discovery") },
    embedded!("app-state"),
    embedded!("bundle"),
    embedded!("conditions"),
    // It may delete only its own Reports, which it can write again, and one edit may mend them all.
    BuiltIn {
        deletion_budget: DeletionBudget { count: 100_000, ..DeletionBudget::DEFAULT },
        ..embedded!("policy")
    },
];

/// Returns the sources of a command that is given no flags: the built-ins as they come.
pub fn sources() -> PluginSources {
    PluginSources { built_ins: &BUILT_INS, ..PluginSources::default() }
}
