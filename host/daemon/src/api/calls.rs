//! Counts and times the API's reconcile calls, admission calls and runs.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use trimtab_contract::admission::Severity;
use trimtab_core::engine::{Admission, AdmissionRequest, Pass};

use crate::metrics::{Metrics, seconds_histogram};

type CallLabels<const N: usize> = [(&'static str, String); N];

pub struct CallMetrics {
    count: Family<CallLabels<3>, Counter>,
    seconds: Family<CallLabels<2>, Histogram>,
    violations: Family<CallLabels<3>, Counter>,
    exceptions: Family<CallLabels<2>, Counter>,
    runs: Family<[(&'static str, &'static str); 1], Counter>,
    run_seconds: Histogram,
}

impl CallMetrics {
    pub fn new(metrics: &Metrics) -> Self {
        let seconds = Family::new_with_constructor(seconds_histogram as fn() -> _);
        Self {
            count: metrics.register("api_calls", "Plugin calls over HTTP", Family::default()),
            seconds: metrics.register("api_call_duration_seconds", "How long they took", seconds),
            violations: metrics.register(
                "admission_violations",
                "Violations in admission requests",
                Family::default(),
            ),
            exceptions: metrics.register(
                "admission_exceptions",
                "Requests that an exception excused",
                Family::default(),
            ),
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
        self.count_by_policy(admission);
    }

    /// Only a manifest's `rules` become labels, so that requests cannot add series without end.
    fn count_by_policy(&self, Admission { plugin, violations, excepted, .. }: &Admission) {
        let of_plugin = || ("plugin", plugin.name().to_owned());
        for violation in violations {
            let rule = plugin.manifest.rules.iter().find(|rule| **rule == violation.rule);
            let policy = rule.map_or(plugin.name(), String::as_str).to_owned();
            let severity = match violation.severity {
                Severity::Deny => "deny",
                Severity::Warn => "warn",
                Severity::Audit => "audit",
            };
            let labels = [of_plugin(), ("policy", policy), ("severity", severity.to_owned())];
            self.violations.get_or_create(&labels).inc();
        }
        for name in excepted {
            self.exceptions.get_or_create(&[of_plugin(), ("exception", name.clone())]).inc();
        }
    }

    fn measure(&self, plugin: &str, call: &str, result: &str, duration: Duration) {
        let labels = [("plugin", plugin.to_owned()), ("call", call.to_owned())];
        self.seconds.get_or_create(&labels).observe(duration.as_secs_f64());
        let [plugin, call] = labels;
        self.count.get_or_create(&[plugin, call, ("result", result.to_owned())]).inc();
    }
}
