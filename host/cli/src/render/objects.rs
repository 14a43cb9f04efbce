//! The objects that a run leaves, whole or as diffs.
//!
//! YAML and JSON are data to pass on, so they hold Secret values as they are.

use std::io::{self, Write};

use trimtab_core::files::{ObjectChange, Run};
use trimtab_core::store::CachedObject;
use trimtab_core::store::memory::MemoryStore;

use super::diff::write_diff;

pub fn write_diffs(out: &mut dyn Write, run: &Run) -> io::Result<()> {
    run.changes.iter().try_for_each(|ObjectChange { key, before, after }| {
        let [before, after] =
            [before, after].map(|side| side.as_deref().map(CachedObject::comparable));
        write_diff(out, key, before, after, &run.secrets)
    })
}

pub fn write_yaml(out: &mut dyn Write, store: &MemoryStore) -> io::Result<()> {
    store.objects().iter().try_for_each(|(_, object)| {
        write!(out, "---\n{}", trimtab_yaml::to_string(&store.export(object)))
    })
}

/// Writes one item at a time, so that the whole list is never in memory as parsed values.
pub fn write_list(out: &mut dyn Write, store: &MemoryStore) -> io::Result<()> {
    write!(out, "{{\n  \"apiVersion\": \"v1\",\n  \"kind\": \"List\",\n  \"items\": [")?;
    for (position, (_, object)) in store.objects().iter().enumerate() {
        let item = serde_json::to_string_pretty(&store.export(object))?.replace('\n', "\n    ");
        write!(out, "{}\n    {item}", if position == 0 { "" } else { "," })?;
    }
    writeln!(out, "\n  ]\n}}")
}
