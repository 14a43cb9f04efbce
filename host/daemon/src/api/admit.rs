//! `POST /v1/plugins/{name}/admit`, which answers one AdmissionReview with another.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use trimtab_contract::admission::{Phase, Severity, Violation};
use trimtab_core::clock::Clock;
use trimtab_core::engine::{Admission, AdmissionRequest, describe_value};
use trimtab_core::secrets::Masked;
use trimtab_core::text::printable;
use trimtab_load::LoadedPlugin;

use super::state::Api;
use crate::http::{ApiError, ensure_parsable};

const API_VERSION: &str = "admission.k8s.io/v1";
const KIND: &str = "AdmissionReview";
/// The API server's own key for violations that are only audited.
const AUDITED: &str = "validation_failure";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an AdmissionReview")]
struct ReviewRequest<'a> {
    api_version: String,
    #[serde(borrow)]
    request: &'a RawValue,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ReviewResponse<'a> {
    api_version: &'a str,
    kind: &'a str,
    response: AdmissionResponse<'a>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct AdmissionResponse<'a> {
    uid: &'a str,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<DenialStatus<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    audit_annotations: BTreeMap<&'a str, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch_type: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<String>,
}

#[derive(Serialize)]
struct DenialStatus<'a> {
    code: u16,
    reason: &'a str,
    message: String,
}

pub fn review(api: &Api, plugin: &LoadedPlugin, body: &str) -> Result<Vec<u8>, ApiError> {
    answer(None, api, plugin, body)
}

pub fn mutate(api: &Api, plugin: &LoadedPlugin, body: &str) -> Result<Vec<u8>, ApiError> {
    answer(Some(Phase::Mutating), api, plugin, body)
}

pub fn validate(api: &Api, plugin: &LoadedPlugin, body: &str) -> Result<Vec<u8>, ApiError> {
    answer(Some(Phase::Validating), api, plugin, body)
}

fn answer(
    phase: Option<Phase>,
    api: &Api,
    LoadedPlugin { plugin, .. }: &LoadedPlugin,
    body: &str,
) -> Result<Vec<u8>, ApiError> {
    // A validating webhook that points at the wrong plugin must not allow everything.
    // The SDK exports both interfaces, so the manifest must tell.
    let admits_nothing = plugin.manifest.admits.is_empty();
    if admits_nothing && !plugin.manifest.may_admit_nothing {
        let why = format!("plugin {} is not an admission plugin", plugin.name());
        return Err(ApiError::new(StatusCode::NOT_FOUND, why));
    }
    let invalid = |why| ApiError::bad_request(format!("the body is no AdmissionReview v1: {why}"));
    let review: ReviewRequest =
        serde_json::from_str(body).map_err(|error| invalid(error.to_string()))?;
    if review.api_version != API_VERSION {
        return Err(invalid(format!("its apiVersion is not {API_VERSION}")));
    }
    let request = AdmissionRequest::parse(review.request.get())
        .map_err(|why| invalid(format!("request: {why}")))?;
    // The host passes any other request on as text, so its shape costs nothing.
    let may_mutate = plugin.manifest.admits.iter().any(|admits| admits.mutates);
    if may_mutate || request.is_for_secret() || body.contains("\"Secret\"") {
        ensure_parsable(request.json(), "the request")?;
    }

    let store = api.cluster.as_ref().unwrap_or(&api.empty_store).clone();
    let now = Clock::system().now();
    let admission = match phase {
        Some(phase) => Admission::run_in(phase, store, plugin, &request, now),
        None => Admission::run(store, plugin, &request, now),
    };
    admission.iter().for_each(|admission| api.calls.admitted(&request, admission));
    let mut response = match &admission {
        Some(admission) => response(&request.uid, admission),
        None => {
            AdmissionResponse { uid: &request.uid, allowed: true, ..AdmissionResponse::default() }
        }
    };
    if admits_nothing {
        response.warnings.push(format!("plugin {} is configured to judge nothing", plugin.name()));
    }
    Ok(to_json(&ReviewResponse { api_version: API_VERSION, kind: KIND, response }).into_bytes())
}

fn response<'a>(uid: &'a str, admission: &'a Admission) -> AdmissionResponse<'a> {
    let of = |severity| admission.violations.iter().filter(move |it| it.severity == severity);
    let line = |violation| line(admission, violation);
    let status = of(Severity::Deny).next().map(|first| {
        let reason = first.reason.as_deref().unwrap_or("Forbidden");
        let message = of(Severity::Deny).map(line).collect::<Vec<_>>().join("; ");
        DenialStatus { code: code_of(reason), reason, message }
    });
    let annotations = admission.audit_annotations.iter();
    let mut audit_annotations: BTreeMap<_, _> =
        annotations.map(|(key, value)| (key.as_str(), value.to_string())).collect();
    let audited: Vec<_> = of(Severity::Audit).collect();
    if !audited.is_empty() {
        audit_annotations.insert(AUDITED, to_json(&audited));
    }
    let patch = admission.patch.as_ref().map(|patch| BASE64_STANDARD.encode(to_json(patch)));
    let undecided = admission.undecided.iter().map(|why| printable(why).into_owned());
    AdmissionResponse {
        uid,
        allowed: status.is_none(),
        status,
        warnings: of(Severity::Warn).map(line).chain(undecided).collect(),
        audit_annotations,
        patch_type: patch.as_ref().map(|_| "JSONPatch"),
        patch,
    }
}

/// Renders a violation without control characters, since the API server drops a warning that has
/// one.
fn line(admission: &Admission, violation: &Masked<Violation>) -> String {
    let Violation { rule, message, field, .. } = &**violation;
    let text = match field.as_ref().zip(admission.value_of(violation)) {
        Some((field, value)) => format!("{rule}: {message} ({})", describe_value(field, value)),
        None => violation.to_string(),
    };
    printable(&text).into_owned()
}

fn code_of(reason: &str) -> u16 {
    match reason {
        "BadRequest" => 400,
        "Unauthorized" => 401,
        "Conflict" => 409,
        "RequestEntityTooLarge" => 413,
        "Invalid" => 422,
        "InternalError" => 500,
        _ => 403,
    }
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("its keys are all strings")
}
