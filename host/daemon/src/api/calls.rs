//! Counts and times the API's reconcile calls, admission calls and runs.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use trimtab_core::engine::{Admission, AdmissionRequest, Pass};

use crate::metrics::{Metrics, seconds_histogram};

type CallLabels<const N: usize> = [(&'static str, String); N];

pub struct CallMetrics {
    count: Family<CallLabels<3>, Counter>,
    seconds: Family<CallLabels<2>, Histogram>,
    runs: Family<[(&'static str, &'static str); 1], Counter>,
    run_seconds: Histogram,
}

impl CallMetrics {
    pub fn new(metrics: &Metrics) -> Self {
        let seconds = Family::new_with_constructor(seconds_histogram as fn() -> _);
        Self {
            count: metrics.register("api_calls", "Plugin calls over HTTP", Family::default()),
            seconds: metrics.register("api_call_duration_seconds", "How long they took", seconds),
            runs: metrics.register("api_runs", "Requests to /v1/run", Family::default()),
            run_seconds: metrics.register(
                "api_run_duration_seconds",
                "How long they worked",
                seconds_histogram(),
            ),
        }
    }

    pub fn ran(&self, result: &'static str, duration: Duration) {
        self.run_seconds.observe(duration.as_secs_f64());
        self.runs.get_or_create(&[("result", result)]).inc();
    }

    pub fn reconciled(&self, pass: &Pass) {
        let result = if pass.failure.is_some() { "failed" } else { "ok" };
        self.measure(pass.plugin.name(), "reconcile", result, pass.duration);
    }

    pub fn admitted(&self, request: &AdmissionRequest, admission: &Admission) {
        let plugin = admission.plugin.name();
        let result = match admission {
            Admission { failure: Some(failure), .. } => {
                tracing::warn!(plugin, object = %request.key(), "admission failed: {failure}");
                "failed"
            }
            Admission { mutated: Some(_), .. } => "mutated",
            _ if !admission.is_allowed() => "denied",
            _ if !admission.violations.is_empty() => "flagged",
            _ => "allowed",
        };
        self.measure(plugin, "admit", result, admission.duration);
    }

    fn measure(&self, plugin: &str, call: &str, result: &str, duration: Duration) {
        let labels = [("plugin", plugin.to_owned()), ("call", call.to_owned())];
        self.seconds.get_or_create(&labels).observe(duration.as_secs_f64());
        let [plugin, call] = labels;
        self.count.get_or_create(&[plugin, call, ("result", result.to_owned())]).inc();
    }
}
