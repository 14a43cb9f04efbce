//! Plugins' own metrics. Whatever a plugin returns, the scrape stays valid and of bounded size.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::sync::Arc;

use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use trimtab_contract::ObjectKey;
use trimtab_contract::outcome::{Measure, Metric};
use trimtab_core::secrets::Masked;
use trimtab_core::text::{cut, printable};

const MAX_SERIES: usize = 20_000;
const MAX_VALUE_BYTES: usize = 256;

/// A name, and labels that are sorted by key.
type SeriesId = Arc<(String, Vec<(String, String)>)>;

#[derive(Default)]
pub struct CustomMetrics {
    series: BTreeMap<SeriesId, Series>,
    /// The series that each subject has reported.
    by_subject: HashMap<ObjectKey, BTreeSet<SeriesId>>,
    /// The shared counters that no subject reports any more. They stay until their room is needed.
    unreported: BTreeSet<SeriesId>,
    pub dropped: u64,
}

struct Series {
    /// A counter holds its sum.
    value: Measure,
    subjects: usize,
    /// Whether it counts more than one subject's life, so that it must not restart when one goes.
    is_shared: bool,
}

impl CustomMetrics {
    pub fn record(&mut self, metric: &Masked<Metric>, subject: &ObjectKey, is_leaving: bool) {
        let Some((id, series)) = self.update(metric) else {
            self.dropped += 1;
            return;
        };
        // What a subject counts as it leaves would otherwise go before anyone could scrape it.
        series.is_shared |= is_leaving || id.1.is_empty();
        if self.by_subject.get(subject).is_none_or(|reported| !reported.contains(&id))
            && let Some(series) = self.series.get_mut(&id)
        {
            series.subjects += 1;
            series.is_shared |= series.subjects > 1;
            self.unreported.remove(&id);
            self.by_subject.entry(subject.clone()).or_default().insert(id);
        }
    }

    /// Frees the series that no other subject has reported, except for shared counters.
    pub fn forget(&mut self, subject: &ObjectKey) {
        for id in self.by_subject.remove(subject).unwrap_or_default() {
            let Some(series) = self.series.get_mut(&id) else { continue };
            series.subjects -= 1;
            if series.subjects > 0 {
                continue;
            }
            let names_it =
                id.1.iter().any(|(_, value)| value.rsplit('/').next() == Some(&subject.name));
            if series.is_shared && matches!(series.value, Measure::Add(_)) && !names_it {
                self.unreported.insert(id);
            } else {
                self.series.remove(&id);
            }
        }
    }

    /// Adds a sample to its series, unless it has to be dropped.
    fn update(
        &mut self,
        Metric { name, labels, value }: &Metric,
    ) -> Option<(SeriesId, &mut Series)> {
        // To Prometheus an empty label is no label, and a counter's name gets its suffix anyway.
        let labels: BTreeMap<_, _> = (labels.iter().filter(|(_, value)| !value.is_empty()))
            .map(|(key, value)| (key.clone(), label_value(value)))
            .collect();
        if labels.contains_key("plugin") {
            return None;
        }
        let id =
            Arc::new((name.trim_end_matches("_total").to_owned(), labels.into_iter().collect()));
        let Some(known) = self.series.get_key_value(&id).map(|(known, _)| known.clone()) else {
            if self.series.len() >= MAX_SERIES {
                self.series.remove(&self.unreported.pop_first()?);
            }
            let new = Series { value: *value, subjects: 0, is_shared: false };
            return Some((id.clone(), self.series.entry(id).or_insert(new)));
        };
        let series = self.series.get_mut(&known)?;
        match (&mut series.value, *value) {
            (Measure::Add(sum), Measure::Add(amount)) => *sum += amount,
            (Measure::Set(level), Measure::Set(new)) => *level = new,
            _ => return None,
        }
        Some((known, series))
    }
}

/// OpenMetrics has an escape for a line break, and for no other control character.
fn label_value(text: &str) -> String {
    cut(&text.split('\n').map(printable).collect::<Vec<_>>().join("\n"), MAX_VALUE_BYTES)
}

/// Encodes the plugins' series. Where a name is used for both a counter and a gauge, only the kind
/// that sorts first is shown.
pub fn encode<'a>(
    out: &mut DescriptorEncoder,
    plugins: impl Iterator<Item = (&'a str, &'a CustomMetrics)>,
) -> fmt::Result {
    let mut families = BTreeMap::<_, Vec<_>>::new();
    for (plugin, custom) in plugins {
        for (id, Series { value, .. }) in &custom.series {
            let (name, labels) = &**id;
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

#[cfg(test)]
mod tests {
    use trimtab_core::secrets::Secrets;

    use super::*;

    fn subject(name: &str) -> ObjectKey {
        ObjectKey { group: String::new(), kind: "A".into(), namespace: None, name: name.into() }
    }

    fn sample(label: &str, value: Measure) -> Masked<Metric> {
        let labels = vec![("label".to_owned(), label.to_owned())];
        Secrets::default().mask(Metric { name: "things".into(), labels, value })
    }

    fn labels(custom: &CustomMetrics) -> Vec<&str> {
        custom.series.keys().map(|id| id.1[0].1.as_str()).collect()
    }

    #[test]
    fn a_gauge_goes_with_its_last_subject_and_so_does_a_counter_that_names_it() {
        let mut custom = CustomMetrics::default();
        for name in ["a", "b"] {
            custom.record(&sample("level", Measure::Set(1.0)), &subject(name), false);
            custom.record(&sample(name, Measure::Add(1.0)), &subject(name), true);
        }
        custom.record(&sample("finalized", Measure::Add(1.0)), &subject("a"), true);
        custom.forget(&subject("a"));
        assert_eq!(labels(&custom), ["b", "finalized", "level"]);
        custom.forget(&subject("b"));
        assert_eq!(labels(&custom), ["finalized"]);
    }

    #[test]
    fn counters_that_nobody_reports_give_way_to_new_series() {
        let mut custom = CustomMetrics::default();
        for n in 0..=MAX_SERIES {
            custom.record(&sample(&n.to_string(), Measure::Add(1.0)), &subject("a"), true);
        }
        custom.forget(&subject("a"));
        custom.record(&sample("new", Measure::Add(1.0)), &subject("b"), false);
        assert_eq!((custom.dropped, custom.series.len()), (1, MAX_SERIES));
        assert!(labels(&custom).contains(&"new"));
    }
}
