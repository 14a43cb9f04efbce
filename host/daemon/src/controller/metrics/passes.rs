//! Counts of what passes did. They are kept by plugin, so that a plugin's series go when it does.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use prometheus_client::metrics::histogram::Histogram;
use trimtab_contract::ObjectKey;
use trimtab_contract::outcome::DELETIONS_AHEAD_METRIC;
use trimtab_core::engine::Pass;
use trimtab_load::LoadedPlugin;

use super::custom::CustomMetrics;
use crate::controller::explain::PassResult;
use crate::metrics::seconds_histogram;

/// A webhook may give any reason for a refusal, so the number of series needs a limit.
const MAX_REASONS: usize = 32;

#[derive(Default)]
pub struct PassMetrics(pub(super) Mutex<BTreeMap<String, PluginCounts>>);

pub(super) struct PluginCounts {
    pub passes: BTreeMap<String, u64>,
    pub durations: Histogram,
    pub writes: BTreeMap<String, u64>,
    pub refusals: BTreeMap<String, u64>,
    pub slowed: u64,
    pub custom: CustomMetrics,
}

impl PassMetrics {
    pub fn set_plugins(&self, loaded: &[LoadedPlugin]) {
        let mut plugins = self.0.lock();
        let mut old = std::mem::take(&mut *plugins);
        for name in loaded.iter().map(|loaded| loaded.plugin.name()) {
            plugins.insert(name.to_owned(), old.remove(name).unwrap_or_else(PluginCounts::new));
        }
    }

    pub fn count(&self, pass: &Pass, slowed: bool) {
        let mut plugins = self.0.lock();
        let Some(counts) = plugins.get_mut(pass.plugin.name()) else { return };
        *counts.passes.entry(PassResult::of(pass).to_string()).or_default() += 1;
        counts.durations.observe(pass.duration.as_secs_f64());
        for write in pass.writes.iter().filter(|_| pass.sent) {
            *counts.writes.entry(write.verb.to_string()).or_default() += 1;
        }
        for reason in pass.refusals.iter().map(|refusal| refusal.reason.as_str()) {
            let fits = counts.refusals.len() < MAX_REASONS || counts.refusals.contains_key(reason);
            *counts.refusals.entry(if fits { reason } else { "Other" }.into()).or_default() += 1;
        }
        counts.slowed += u64::from(slowed);
        for metric in pass.metrics.iter().filter(|metric| metric.name != DELETIONS_AHEAD_METRIC) {
            counts.custom.record(metric, &pass.input.subject.key, pass.input.leaving);
        }
    }

    /// Frees the series of a subject that is gone.
    pub fn forget(&self, plugin: &str, subject: &ObjectKey) {
        if let Some(counts) = self.0.lock().get_mut(plugin) {
            counts.custom.forget(subject);
        }
    }
}

impl PluginCounts {
    /// Results start at zero, so that the first failure shows as an increase.
    fn new() -> Self {
        let passes = PassResult::ALL.iter().map(|result| (result.to_string(), 0)).collect();
        Self {
            passes,
            durations: seconds_histogram(),
            writes: BTreeMap::new(),
            refusals: BTreeMap::new(),
            slowed: 0,
            custom: CustomMetrics::default(),
        }
    }
}
