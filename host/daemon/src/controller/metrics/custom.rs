//! Plugins' own metrics. Whatever a plugin returns, the scrape stays valid and of bounded size.

use std::collections::BTreeMap;
use std::fmt;

use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use trimtab_contract::outcome::{Measure, Metric};
use trimtab_core::secrets::Masked;
use trimtab_core::text::cut;

const MAX_SERIES: usize = 1000;
const MAX_VALUE_BYTES: usize = 256;

/// The labels of a series, sorted by key.
type SeriesLabels = Vec<(String, String)>;

#[derive(Default)]
pub struct CustomMetrics {
    /// The value of each series, by name and labels. A counter holds its sum.
    series: BTreeMap<(String, SeriesLabels), Measure>,
    pub dropped: u64,
}

impl CustomMetrics {
    pub fn record(&mut self, metric: &Masked<Metric>) {
        let Metric { name, labels, value } = &**metric;
        // To Prometheus an empty label is no label, and a counter's name gets its suffix anyway.
        let labels: BTreeMap<_, _> = (labels.iter().filter(|(_, value)| !value.is_empty()))
            .map(|(key, value)| (key.clone(), cut(value, MAX_VALUE_BYTES)))
            .collect();
        let has_room = self.series.len() < MAX_SERIES && !labels.contains_key("plugin");
        let id = (name.trim_end_matches("_total").to_owned(), labels.into_iter().collect());
        match (self.series.get_mut(&id), *value) {
            (Some(Measure::Add(sum)), Measure::Add(amount)) => *sum += amount,
            (Some(Measure::Set(level)), Measure::Set(new)) => *level = new,
            (None, value) if has_room => _ = self.series.insert(id, value),
            _ => self.dropped += 1,
        }
    }
}

/// Encodes the plugins' series. Where a name is used for both a counter and a gauge, only the kind
/// that sorts first is shown.
pub fn encode<'a>(
    out: &mut DescriptorEncoder,
    plugins: impl Iterator<Item = (&'a str, &'a CustomMetrics)>,
) -> fmt::Result {
    let mut families = BTreeMap::<_, Vec<_>>::new();
    for (plugin, custom) in plugins {
        for ((name, labels), value) in &custom.series {
            let own = labels.iter().map(|(key, value)| (key.as_str(), value.as_str()));
            let labels: Vec<_> = [("plugin", plugin)].into_iter().chain(own).collect();
            families.entry(name).or_default().push((labels, *value));
        }
    }
    for (name, series) in families {
        let name = format!("custom_{name}");
        let is_counter = matches!(series[0].1, Measure::Add(_));
        let kind = if is_counter { MetricType::Counter } else { MetricType::Gauge };
        let mut family = out.encode_descriptor(&name, "A plugin's own.", None, kind)?;
        for (labels, value) in &series {
            match (*value, is_counter) {
                (Measure::Add(sum), true) => {
                    ConstCounter::new(sum).encode(family.encode_family(labels)?)?
                }
                (Measure::Set(level), false) => {
                    ConstGauge::new(level).encode(family.encode_family(labels)?)?
                }
                _ => {}
            }
        }
    }
    Ok(())
}
