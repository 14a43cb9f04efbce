//! Encodes the controller's metrics at each scrape.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::TypedMetric;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use trimtab_core::engine::QueueDepth;

use super::custom;
use super::passes::PluginCounts;
use crate::controller::panics;
use crate::controller::state::Controller;

pub struct ControllerCollector(pub Arc<Controller>);

impl Collector for ControllerCollector {
    fn encode(&self, mut out: DescriptorEncoder) -> fmt::Result {
        self.of_plugins(&mut out)?;
        self.of_process(&mut out)
    }
}

impl ControllerCollector {
    fn of_plugins(&self, out: &mut DescriptorEncoder) -> fmt::Result {
        let controller = &self.0;
        let depths = controller.engine.depths();
        let plugins = controller.pass_metrics.0.lock();
        let each = || plugins.iter().map(|(name, counts)| (name.as_str(), counts));
        let by = |label, pick: fn(&PluginCounts) -> &BTreeMap<String, u64>| {
            each().flat_map(move |(plugin, counts)| {
                pick(counts).iter().map(move |(value, count)| {
                    ([("plugin", plugin), (label, value.as_str())], ConstCounter::new(*count))
                })
            })
        };
        let counter = |pick: fn(&PluginCounts) -> u64| {
            each().map(move |(plugin, counts)| {
                ([("plugin", plugin)], ConstCounter::new(pick(counts)))
            })
        };
        let depth = |pick: fn(&QueueDepth) -> usize| {
            let of = |plugin| depths.iter().find(|depth| depth.plugin == plugin).map_or(0, pick);
            Vec::from_iter(
                each().map(|(plugin, _)| ([("plugin", plugin)], ConstGauge::new(of(plugin)))),
            )
        };
        let durations =
            each().map(|(plugin, counts)| ([("plugin", plugin)], counts.durations.clone()));
        let stopped = each().map(|(plugin, _)| {
            ([("plugin", plugin)], flag(controller.writer.are_deletions_stopped(plugin)))
        });

        family(out, "passes", "Passes, by how they ended.", by("result", |c| &c.passes))?;
        family(out, "pass_duration_seconds", "The call and its writes.", durations)?;
        family(out, "queue_depth", "Passes that are due and have not begun.", depth(|d| d.due))?;
        family(out, "passes_running", "Passes in progress.", depth(|d| d.running))?;
        family(out, "writes", "Writes that the server accepted.", by("verb", |c| &c.writes))?;
        family(out, "refusals", "Writes that were refused.", by("reason", |c| &c.refusals))?;
        family(out, "slowed_passes", "Passes whose writes do not hold.", counter(|c| c.slowed))?;
        family(out, "deletions_stopped", "Whether deletions wait for approval.", stopped)?;
        let dropped = counter(|c| c.custom.dropped);
        family(out, "dropped_samples", "Samples of a plugin's own that were not kept.", dropped)?;
        custom::encode(out, each().map(|(plugin, counts)| (plugin, &counts.custom)))
    }

    fn of_process(&self, out: &mut DescriptorEncoder) -> fmt::Result {
        let controller = &self.0;
        let mut kinds = BTreeMap::<_, [usize; 2]>::new();
        for watch in controller.store.watches() {
            let [objects, failing] = kinds.entry(watch.kind.to_string()).or_default();
            *objects += watch.objects;
            *failing += usize::from(watch.error.is_some());
        }
        let by_kind = |at: usize| {
            kinds
                .iter()
                .map(move |(kind, counts)| ([("kind", kind.as_str())], ConstGauge::new(counts[at])))
        };
        family(out, "cache_objects", "Objects that the watches hold.", by_kind(0))?;
        family(out, "watches_failing", "Watches that cannot answer reads.", by_kind(1))?;
        let connected = controller.is_connected();
        let leading = controller.leadership.is_leading();
        single(out, "api_server_reachable", "Whether the API server answers.", &flag(connected))?;
        single(out, "leader", "Whether this replica may write.", &flag(leading))?;
        single(out, "panics", "Faults in the host itself.", &ConstCounter::new(panics::count()))
    }
}

impl fmt::Debug for ControllerCollector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ControllerCollector")
    }
}

fn flag(is_set: bool) -> ConstGauge {
    ConstGauge::new(is_set.into())
}

fn single(
    out: &mut DescriptorEncoder,
    name: &str,
    help: &str,
    metric: &impl EncodeMetric,
) -> fmt::Result {
    metric.encode(out.encode_descriptor(name, help, None, metric.metric_type())?)
}

fn family<'a, M: EncodeMetric + TypedMetric, const N: usize>(
    out: &mut DescriptorEncoder,
    name: &str,
    help: &str,
    series: impl IntoIterator<Item = ([(&'a str, &'a str); N], M)>,
) -> fmt::Result {
    let mut family = out.encode_descriptor(name, help, None, M::TYPE)?;
    series
        .into_iter()
        .try_for_each(|(labels, metric)| metric.encode(family.encode_family(&labels)?))
}
