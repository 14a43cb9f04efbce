//! The gauge of plugins whose newest version or configuration did not load.

use std::fmt;
use std::sync::Arc;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::gauge::ConstGauge;
use trimtab_load::LivePlugins;

pub(super) struct Reloads(pub Arc<LivePlugins>);

impl Collector for Reloads {
    fn encode(&self, mut out: DescriptorEncoder) -> fmt::Result {
        let help = "Plugins whose newest version did not load, or 1 for a broken configuration.";
        let metric = out.encode_descriptor("reloads_failing", help, None, MetricType::Gauge)?;
        ConstGauge::new(self.0.failing()).encode(metric)
    }
}

impl fmt::Debug for Reloads {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Reloads")
    }
}
