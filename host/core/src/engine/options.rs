//! The settings of one engine.

use trimtab_contract::Selector;

#[derive(Clone, Debug)]
pub struct EngineOptions {
    /// Only subjects in this namespace.
    pub namespace: Option<String>,
    /// Only subjects that match. Reads are never narrowed by it.
    pub shard: Selector,
    /// Passes at once, for each plugin.
    pub concurrency: usize,
    /// How many times a subject may write the same value again before it counts as [`WriteLoop`].
    pub repeat_limit: u32,
    /// Treats every active plugin as observing.
    pub dry_run: bool,
    /// Fills `random-fields` from the object's name. For tests only.
    pub predictable_random: bool,
}

impl Default for EngineOptions {
    /// Suits [`settle`].
    fn default() -> Self {
        Self {
            namespace: None,
            shard: Selector::default(),
            concurrency: usize::MAX,
            repeat_limit: 25,
            dry_run: false,
            predictable_random: false,
        }
    }
}
