//! Conversions between the SDK's types and the generated ones.

use super::bindings::exports::trimtab::plugin::{admission, reconciler as wit};
use crate::{
    Action, Failure, Finalizer, Measure, Next, ObjectRef, Outcome, Ownership, Refusal, Request,
    Severity, Time, Verdict,
};

pub(super) fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("JSON values and patches always serialise")
}

pub(super) fn request(request: wit::Request) -> Result<Request, Failure> {
    let refusal = |wit::Refusal { target, reason, message }| {
        let wit::ObjectRef { api_version, kind, namespace, name } = target;
        Refusal { target: ObjectRef { api_version, kind, namespace, name }, reason, message }
    };
    Ok(Request {
        subject: serde_json::from_str(&request.subject)?,
        leaving: request.leaving,
        now: Time::from_unix_ms(request.now_unix_ms),
        refusals: request.refusals.into_iter().map(refusal).collect(),
    })
}

impl From<ObjectRef> for wit::ObjectRef {
    fn from(ObjectRef { api_version, kind, namespace, name }: ObjectRef) -> Self {
        Self { api_version, kind, namespace, name }
    }
}

impl From<Failure> for wit::Failure {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Transient(why) => Self::Transient(why),
            Failure::Invalid(why) => Self::Invalid(why),
        }
    }
}

impl From<Ownership> for wit::Ownership {
    fn from(ownership: Ownership) -> Self {
        match ownership {
            Ownership::Dependent => Self::Dependent,
            Ownership::Tracked => Self::Tracked,
            Ownership::Shared => Self::Shared,
        }
    }
}

impl From<Action> for wit::Action {
    fn from(action: Action) -> Self {
        match action {
            Action::JsonPatch { target, body } => {
                Self::JsonPatch(wit::Patch { target: target.into(), body: to_json(&body) })
            }
            Action::MergePatch { target, body } => {
                Self::MergePatch(wit::Patch { target: target.into(), body: to_json(&body) })
            }
            Action::Apply { object, ownership, adopt, force } => Self::Apply(wit::Desired {
                object: to_json(&object),
                ownership: ownership.into(),
                adopt,
                force,
            }),
            Action::Create { object, ownership, random_fields } => Self::Create(wit::Creation {
                object: to_json(&object),
                ownership: ownership.map(Into::into),
                random_fields,
            }),
            Action::Delete { target, foreground } => {
                Self::Delete(wit::Deletion { target: target.into(), foreground })
            }
            Action::Release { target } => Self::Release(target.into()),
        }
    }
}

impl From<Outcome> for wit::Outcome {
    fn from(outcome: Outcome) -> Self {
        let step = |actions: Vec<Action>| actions.into_iter().map(Into::into).collect();
        let event =
            |crate::Event { warning, reason, message }| wit::Event { warning, reason, message };
        let metric = |crate::Metric { name, labels, value }| wit::Metric {
            name,
            labels,
            value: match value {
                Measure::Add(amount) => wit::Measure::Add(amount),
                Measure::Set(level) => wit::Measure::Set(level),
            },
        };
        Self {
            steps: outcome.steps.into_iter().map(step).collect(),
            finalizer: match outcome.finalizer {
                Finalizer::Keep => wit::Finalizer::Keep,
                Finalizer::Hold => wit::Finalizer::Hold,
                Finalizer::Release => wit::Finalizer::Release,
            },
            next: match outcome.next {
                Next::OnChange => wit::Next::OnChange,
                Next::After(delay) => wit::Next::AfterMs((Time::default() + delay).unix_ms()),
                Next::Retry(why) => wit::Next::Retry(why),
            },
            events: outcome.events.into_iter().map(event).collect(),
            metrics: outcome.metrics.into_iter().map(metric).collect(),
            report: outcome.report.as_ref().map(to_json),
        }
    }
}

impl From<Verdict> for admission::Verdict {
    fn from(verdict: Verdict) -> Self {
        let violation = |crate::Violation { rule, severity, message, reason, field }| {
            let severity = match severity {
                Severity::Deny => admission::Severity::Deny,
                Severity::Warn => admission::Severity::Warn,
                Severity::Audit => admission::Severity::Audit,
            };
            admission::Violation { rule, severity, message, reason, field }
        };
        Self {
            violations: verdict.violations.into_iter().map(violation).collect(),
            audit_annotations: verdict.audit_annotations,
            patch: verdict.patch.as_ref().map(to_json),
        }
    }
}
