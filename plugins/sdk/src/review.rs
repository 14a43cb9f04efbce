//! The request of one admission call, and the builder of its verdict.

use serde::Deserialize;
use trimtab_contract::admission::{
    EXCEPTED_ANNOTATION, JUDGED_ANNOTATION, UNDECIDED_ANNOTATION, VALUE_ANNOTATION,
};

use crate::{Cluster, Object, Phase, Result, Severity, Time, Value, Verdict, Violation};

/// The commonly used members of an AdmissionReview's `request`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct AdmissionRequest {
    /// The operation, which is `CREATE`, `UPDATE`, `DELETE` or `CONNECT`.
    pub operation: String,
    /// The namespace of the request, which the object itself may leave out.
    pub namespace: Option<String>,
    /// The subresource that the request is for, such as `status` or `exec`.
    pub sub_resource: Option<String>,
    /// The object as it would be stored. It is null on `DELETE`.
    pub object: Object,
    /// The object as it is stored now. It is null on `CREATE` and `CONNECT`.
    pub old_object: Object,
    /// The `username`, `uid`, `groups` and `extra` of whoever made the request.
    pub user_info: Value,
    /// Whether the API server will discard the result.
    pub dry_run: Option<bool>,
    /// What the call is for, if the manifest has `separates_phases` and the host knows.
    #[serde(rename = "trimtab.dev/phase")]
    pub phase: Option<Phase>,
}

/// One admission call, which collects the plugin's verdict.
///
/// The request is allowed unless the plugin denies it.
///
/// ```
/// # use trimtab_sdk::{prelude::*, testing::Harness};
/// # struct Pods;
/// # impl Plugin for Pods {
/// #     type Config = NoConfig;
/// #     fn new(_: NoConfig) -> Result<Self> { Ok(Self) }
/// #     fn manifest(&self) -> Manifest {
/// #         Manifest::new("pods", "1.0.0")
/// #             .admits(Admits::new("", ["pods"], ["CREATE"]))
/// #     }
/// fn admit(&self, review: &mut Review) -> Result<()> {
///     if review.request()?.object["spec"]["hostNetwork"] == true {
///         review.deny("no-host-network", "use a Service instead");
///     }
///     Ok(())
/// }
/// # }
/// # let harness = Harness::<Pods>::new(json!({}))?;
///
/// let verdict = harness.admit(&json!({"object": {"spec": {"hostNetwork": true}}}))?;
/// assert!(!verdict.is_allowed());
/// assert_eq!(verdict.violations[0].to_string(), "no-host-network: use a Service instead");
/// # Ok::<(), Failure>(())
/// ```
pub struct Review<'a> {
    request: &'a str,
    now: Time,
    cluster: Cluster<'a>,
    verdict: Verdict,
}

impl<'a> Review<'a> {
    pub(crate) fn new(request: &'a str, now: Time, cluster: Cluster<'a>) -> Self {
        Self { request, now, cluster, verdict: Verdict::default() }
    }

    /// Parses the commonly used members of the request. Each call parses again, so keep the result.
    pub fn request(&self) -> Result<AdmissionRequest> {
        self.request_as()
    }

    /// Parses only the members that `T` has, which is faster and reaches those that
    /// [`AdmissionRequest`] lacks.
    pub fn request_as<T: Deserialize<'a>>(&self) -> Result<T> {
        Ok(serde_json::from_str(self.request)?)
    }

    /// Returns the `request` member of the AdmissionReview, as the host sent it.
    pub fn request_json(&self) -> &'a str {
        self.request
    }

    /// Returns the time of the call, which stands still. A plugin has no other clock.
    pub fn now(&self) -> Time {
        self.now
    }

    /// Returns the reader of other objects, which the manifest's grants must cover.
    pub fn cluster(&self) -> Cluster<'a> {
        self.cluster
    }

    /// Rejects the request. The call goes on, so one verdict can name every broken rule.
    pub fn deny(&mut self, rule: &str, message: impl Into<String>) {
        self.violation(Violation::new(Severity::Deny, rule, message));
    }

    /// Sends the client a warning, without rejecting the request.
    pub fn warn(&mut self, rule: &str, message: impl Into<String>) {
        self.violation(Violation::new(Severity::Warn, rule, message));
    }

    /// Adds a violation that needs a `field`, a `reason` or the severity [`Severity::Audit`].
    pub fn violation(&mut self, violation: Violation) {
        self.verdict.violations.push(violation);
    }

    /// Adds a key and a value to the request's entry in the API server's audit log.
    pub fn audit_annotation(&mut self, key: impl Into<String>, value: impl Into<String>) {
        self.verdict.audit_annotations.push((key.into(), value.into()));
    }

    /// Reports that one of the manifest's `rules` applied to the request, whatever it found.
    /// `trimtab check` counts these.
    pub fn judged_by(&mut self, rule: &str) {
        let annotations = &mut self.verdict.audit_annotations;
        match annotations.iter_mut().find(|(key, _)| key == JUDGED_ANNOTATION) {
            Some((_, rules)) => rules.extend(["\n", rule]),
            None => self.audit_annotation(JUDGED_ANNOTATION, rule),
        }
    }

    /// Reports that a rule needs something that only a cluster knows, so the verdict there may be
    /// another. It is a warning, and `--strict` fails on it.
    pub fn undecided(&mut self, rule: &str, why: impl std::fmt::Display) {
        self.audit_annotation(UNDECIDED_ANNOTATION, format!("{rule}: {why}"));
    }

    /// Gives the value of a violation's `field`, which is then shown with it. Null means absent.
    pub fn value_at(&mut self, field: &str, value: &Value) {
        self.audit_annotation(VALUE_ANNOTATION, serde_json::json!([field, value]).to_string());
    }

    /// Reports that one of the manifest's `exceptions` has excused the request from a rule.
    pub fn excepted_by(&mut self, exception: &str) {
        self.audit_annotation(EXCEPTED_ANNOTATION, exception);
    }

    /// Edits a copy of the object under review, and adds the difference to the verdict's patch.
    ///
    /// It returns the copy, which any further edit must start from. The manifest needs
    /// [`Admits::mutating`](crate::Admits::mutating) and [`Verb::Mutate`](crate::Verb::Mutate).
    ///
    /// ```
    /// # use trimtab_sdk::{prelude::*, testing::Harness};
    /// # struct Pods;
    /// # impl Plugin for Pods {
    /// #     type Config = NoConfig;
    /// #     fn new(_: NoConfig) -> Result<Self> { Ok(Self) }
    /// #     fn manifest(&self) -> Manifest {
    /// #         Manifest::new("pods", "1.0.0")
    /// #             .admits(Admits::new("", ["pods"], ["CREATE"]).mutating())
    /// #             .writes(Grant::new("", "Pod").verbs([Verb::Mutate]))
    /// #     }
    /// fn admit(&self, review: &mut Review) -> Result<()> {
    ///     let pod = review.request()?.object;
    ///     review.edit(&pod, |pod| pod.set("/spec/priorityClassName", "low"));
    ///     Ok(())
    /// }
    /// # }
    /// # let harness = Harness::<Pods>::new(json!({}))?;
    ///
    /// let verdict = harness.admit(&json!({"object": {"spec": {}}}))?;
    /// let added = json!([{"op": "add", "path": "/spec/priorityClassName", "value": "low"}]);
    /// assert_eq!(json!(verdict.patch), added);
    /// # Ok::<(), Failure>(())
    /// ```
    pub fn edit(&mut self, object: &Object, edit: impl FnOnce(&mut Object)) -> Object {
        let mut edited = object.clone();
        edit(&mut edited);
        let difference = json_patch::diff(object, &edited);
        if !difference.is_empty() {
            self.verdict.patch.get_or_insert_default().0.extend(difference.0);
        }
        edited
    }

    pub(crate) fn finish(self) -> Verdict {
        self.verdict
    }
}
