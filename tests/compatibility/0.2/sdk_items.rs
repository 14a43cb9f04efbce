//! Each public item that SDK 0.2 added, by its path and with its signature. It must compile unchanged.
//!
//! Nothing here runs. A pattern with no `..` or `_` fails on a new field or variant, as a user's would.

#![allow(dead_code, unused_imports, clippy::all, reason = "it only names items")]

use std::fmt::Debug;
use std::fmt::Display;
use std::hash::Hash;
use std::str::FromStr;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use trimtab_sdk::{
    ADOPT_FROM_ANNOTATION, Action, AdmissionRequest, Admits, Algorithm, Artifact, Blob, Cluster,
    ConfigWarning, DELETIONS_AHEAD_METRIC, EndpointGrant, EndpointRead, EndpointWrite, Exception,
    FailurePolicy, FetchError, FetchRequest, FieldSelector, FormerOwner, Generated, Grant,
    IGNORE_DRIFT_ANNOTATION, IGNORE_FIELDS_ANNOTATION, Impersonation, Manifest, Method, Object,
    ObjectRef, Outcome, Pass, Phase, Plugin, PolicyKind, Query, ReadError, ReinvocationPolicy,
    Response, Result, Review, Scope, Selector, Staged, StagedAction, Subjects, Time, Untried,
    Value, Verb, conditions, controller, testing,
};

controller::controller!(Declared, |_: &controller::NoConfig| controller::Controller::new(
    "declared", "1"
));

mod prelude {
    use trimtab_sdk::controller::{
        Algorithm, EndpointGrant, EndpointWrite, Generated, Grant, Method, NoConfig, Object,
        ObjectRef, Query, Result, Review, Selector, Time, Value, Verb, json,
    };
}

fn constants() {
    let _: &str = ADOPT_FROM_ANNOTATION;
    let _: &str = DELETIONS_AHEAD_METRIC;
    let _: &str = IGNORE_DRIFT_ANNOTATION;
    let _: &str = IGNORE_FIELDS_ANNOTATION;
}

#[rustfmt::skip]
fn traits() {
    { fn has<T: Clone + Copy + Debug + DeserializeOwned + Eq + Serialize>() {} has::<Algorithm>(); has::<Phase>(); }
    { fn has<T: Clone + Debug + Eq>() {} has::<Artifact>(); }
    { fn has<T: Clone + Debug + Default + Eq>() {} has::<Blob>(); }
    { fn has<T: Clone + Debug + DeserializeOwned + Eq + Serialize>() {} has::<ConfigWarning>(); has::<EndpointGrant>(); has::<Exception>(); has::<Generated>(); has::<Impersonation>(); has::<PolicyKind>(); has::<Response>(); has::<Staged>(); has::<StagedAction>(); has::<Untried>(); }
    { fn has<T: Clone + Debug + DeserializeOwned + Display + Eq + Hash + Serialize>() {} has::<EndpointRead>(); has::<EndpointWrite>(); has::<FetchRequest>(); }
    { fn has<T: Clone + Copy + Debug + Default + DeserializeOwned + Eq + Ord + Serialize>() {} has::<FailurePolicy>(); has::<ReinvocationPolicy>(); }
    { fn has<T: Clone + Debug + DeserializeOwned + Display + Eq + Serialize>() {} has::<FetchError>(); has::<FormerOwner>(); }
    { fn has<T: Clone + Debug + Default + DeserializeOwned + Display + Eq + FromStr + Hash + Serialize>() {} has::<FieldSelector>(); }
    { fn has<T: Clone + Copy + Debug + DeserializeOwned + Display + Eq + Hash + Ord + Serialize>() {} has::<Method>(); }
    { fn has<T: Clone + Copy + Debug + DeserializeOwned + Eq + Ord + Serialize>() {} has::<Scope>(); }
    { fn has<T: Debug>() {} has::<controller::Error>(); }
    { fn has<T: Clone + Copy + Debug + Default + DeserializeOwned + Serialize>() {} has::<controller::NoStatus>(); }
}

#[rustfmt::skip]
mod signatures {
    use super::*;

    fn admission_request_fields(AdmissionRequest { phase, .. }: AdmissionRequest) -> (Option<Phase>,) { (phase,) }
    fn admits_fields(Admits { versions, scope, namespace_selector, failure_policy, reinvocation_policy, .. }: Admits) -> (Vec<String>, Option<Scope>, Selector, FailurePolicy, ReinvocationPolicy,) { (versions, scope, namespace_selector, failure_policy, reinvocation_policy,) }
    fn admits_at_versions(a: Admits, b: impl IntoIterator<Item = impl Into<String>>) -> Admits { Admits::at_versions(a, b) }
    fn admits_scope(a: Admits, b: Scope) -> Admits { Admits::scope(a, b) }
    fn admits_namespace_selector(a: Admits, b: Selector) -> Admits { Admits::namespace_selector(a, b) }
    fn admits_failure_policy(a: Admits, b: FailurePolicy) -> Admits { Admits::failure_policy(a, b) }
    fn algorithm_variants(it: Algorithm) {
        match it {
            Algorithm::Ed25519 => {}
            Algorithm::EcdsaP256 => {}
        }
    }
    fn artifact_fields(Artifact { digest, blobs }: Artifact) -> (String, Vec<Blob>,) { (digest, blobs,) }
    fn blob_fields(Blob { name, media_type, content }: Blob) -> (String, String, Vec<u8>,) { (name, media_type, content,) }
    fn cluster_find_by_fields<'a, T: DeserializeOwned>(a: Cluster<'a>, b: &Query, c: &str) -> std::result::Result<Vec<T>, ReadError> { <Cluster<'a>>::find_by_fields::<T>(a, b, c) }
    fn cluster_read_endpoint<'a>(a: Cluster<'a>, b: &str, c: &str, d: Duration) -> std::result::Result<Response, ReadError> { <Cluster<'a>>::read_endpoint(a, b, c, d) }
    fn cluster_response_to<'a>(a: Cluster<'a>, b: &str) -> Option<Response> { <Cluster<'a>>::response_to(a, b) }
    fn cluster_memoized<'a>(a: Cluster<'a>, b: &impl Plugin, c: &str) -> String { <Cluster<'a>>::memoized(a, b, c) }
    fn cluster_fetch<'a>(a: Cluster<'a>, b: &FetchRequest) -> std::result::Result<Artifact, FetchError> { <Cluster<'a>>::fetch(a, b) }
    fn config_warning_fields(ConfigWarning { message, refused, .. }: ConfigWarning) -> (String, bool,) { (message, refused,) }
    fn config_warning_new(a: impl Into<String>) -> ConfigWarning { ConfigWarning::new(a) }
    fn config_warning_refused(a: impl Into<String>) -> ConfigWarning { ConfigWarning::refused(a) }
    fn endpoint_grant_fields(EndpointGrant { name, methods, path_prefix, .. }: EndpointGrant) -> (String, Vec<Method>, String,) { (name, methods, path_prefix,) }
    fn endpoint_grant_new(a: &str, b: impl IntoIterator<Item = Method>, c: &str) -> EndpointGrant { EndpointGrant::new(a, b, c) }
    fn endpoint_grant_covers(a: &EndpointGrant, b: &str, c: Method, d: &str) -> bool { EndpointGrant::covers(a, b, c, d) }
    fn endpoint_read_fields(EndpointRead { endpoint, path, max_age_ms }: EndpointRead) -> (String, String, u64,) { (endpoint, path, max_age_ms,) }
    fn endpoint_write_fields(EndpointWrite { name, endpoint, method, path, headers, body }: EndpointWrite) -> (String, String, Method, String, Vec<(String, String)>, Option<String>,) { (name, endpoint, method, path, headers, body,) }
    fn endpoint_write_new(a: &str, b: Method, c: impl Into<String>) -> EndpointWrite { EndpointWrite::new(a, b, c) }
    fn endpoint_write_named(a: EndpointWrite, b: impl Into<String>) -> EndpointWrite { EndpointWrite::named(a, b) }
    fn endpoint_write_json(a: EndpointWrite, b: &Value) -> EndpointWrite { EndpointWrite::json(a, b) }
    fn endpoint_write_target(a: &EndpointWrite) -> ObjectRef { EndpointWrite::target(a) }
    fn endpoint_write_succeeded(a: &EndpointWrite, b: &Response) -> bool { EndpointWrite::succeeded(a, b) }
    fn endpoint_write_check(a: &EndpointWrite) -> std::result::Result<(), String> { EndpointWrite::check(a) }
    fn exception_fields(Exception { name, expires }: Exception) -> (String, Time,) { (name, expires,) }
    fn failure_policy_variants(it: FailurePolicy) {
        match it {
            FailurePolicy::Fail => {}
            FailurePolicy::Ignore => {}
        }
    }
    fn fetch_error_variants(it: FetchError) {
        match it {
            FetchError::Denied(a) => { let _: String = a; }
            FetchError::Invalid(a) => { let _: String = a; }
            FetchError::Unavailable => {}
            FetchError::Failed(a) => { let _: String = a; }
        }
    }
    fn fetch_request_fields(FetchRequest { url, digest, interval_ms }: FetchRequest) -> (String, Option<String>, u64,) { (url, digest, interval_ms,) }
    fn fetch_request_new(a: impl Into<String>) -> FetchRequest { FetchRequest::new(a) }
    fn fetch_request_pinned_to(a: FetchRequest, b: impl Into<String>) -> FetchRequest { FetchRequest::pinned_to(a, b) }
    fn fetch_request_every(a: FetchRequest, b: Duration) -> FetchRequest { FetchRequest::every(a, b) }
    fn field_selector_is_empty(a: &FieldSelector) -> bool { FieldSelector::is_empty(a) }
    fn field_selector_fields(a: &FieldSelector) -> impl Iterator<Item = &str> { FieldSelector::fields(a) }
    fn field_selector_matches(a: &FieldSelector, b: &str) -> bool { FieldSelector::matches(a, b) }
    fn former_owner_variants(it: FormerOwner) {
        match it {
            FormerOwner::HelmRelease(a) => { let _: String = a; }
            FormerOwner::Flux(a) => { let _: String = a; }
            FormerOwner::Argocd(a) => { let _: String = a; }
        }
    }
    fn generated_variants(it: Generated) {
        match it {
            Generated::Text { key, length, alphabet } => { let _: String = key; let _: u32 = length; let _: Option<String> = alphabet; }
            Generated::KeyPair { private_key, public_key, algorithm } => { let _: String = private_key; let _: String = public_key; let _: Algorithm = algorithm; }
        }
    }
    fn generated_keys(a: &Generated) -> Vec<&str> { Generated::keys(a) }
    fn generated_check(a: &Generated) -> std::result::Result<(), String> { Generated::check(a) }
    fn impersonation_fields(Impersonation { path, optional, .. }: Impersonation) -> (String, bool,) { (path, optional,) }
    fn manifest_fields(Manifest { fetches, endpoints, policies_key, may_admit_nothing, refuse_ungranted, rules, warnings, separates_phases, policy_kinds, exceptions, untried, .. }: Manifest) -> (bool, Vec<EndpointGrant>, Option<String>, bool, bool, Vec<String>, Vec<ConfigWarning>, bool, Vec<PolicyKind>, Vec<Exception>, Vec<Untried>,) { (fetches, endpoints, policies_key, may_admit_nothing, refuse_ungranted, rules, warnings, separates_phases, policy_kinds, exceptions, untried,) }
    fn manifest_check(a: &Manifest) -> std::result::Result<(), impl Display> { Manifest::check(a) }
    fn manifest_fetches(a: Manifest) -> Manifest { Manifest::fetches(a) }
    fn manifest_endpoint(a: Manifest, b: EndpointGrant) -> Manifest { Manifest::endpoint(a, b) }
    fn manifest_takes_policies(a: Manifest, b: impl Into<String>) -> Manifest { Manifest::takes_policies(a, b) }
    fn manifest_may_admit_nothing(a: Manifest) -> Manifest { Manifest::may_admit_nothing(a) }
    fn manifest_refuse_ungranted(a: Manifest) -> Manifest { Manifest::refuse_ungranted(a) }
    fn method_variants(it: Method) {
        match it {
            Method::Get => {}
            Method::Post => {}
            Method::Put => {}
            Method::Patch => {}
            Method::Delete => {}
        }
    }
    fn object_labels(a: &Object) -> impl Iterator<Item = (&str, &str)> { Object::labels(a) }
    fn object_finalizers(a: &Object) -> impl Iterator<Item = &str> { Object::finalizers(a) }
    fn outcome_actions(a: &Outcome) -> impl Iterator<Item = &Action> { Outcome::actions(a) }
    fn pass_evict<'a>(a: &mut Pass<'a>, b: ObjectRef, c: Option<u32>) { <Pass<'a>>::evict(a, b, c) }
    fn pass_scale<'a>(a: &mut Pass<'a>, b: ObjectRef, c: u32) { <Pass<'a>>::scale(a, b, c) }
    fn pass_generate<'a>(a: &mut Pass<'a>, b: ObjectRef, c: impl IntoIterator<Item = Generated>) { <Pass<'a>>::generate(a, b, c) }
    fn pass_send<'a>(a: &mut Pass<'a>, b: EndpointWrite) { <Pass<'a>>::send(a, b) }
    fn phase_variants(it: Phase) {
        match it {
            Phase::Mutating => {}
            Phase::Validating => {}
            Phase::Auditing => {}
            _ => {}
        }
    }
    fn phase_added_to(a: Phase, b: &str) -> String { Phase::added_to(a, b) }
    fn plugin_compute<S: Plugin>(a: &S, b: &str, c: Cluster<'_>) -> String { S::compute(a, b, c) }
    fn policy_kind_fields(PolicyKind { group, kind }: PolicyKind) -> (String, String,) { (group, kind,) }
    fn reinvocation_policy_variants(it: ReinvocationPolicy) {
        match it {
            ReinvocationPolicy::IfNeeded => {}
            ReinvocationPolicy::Never => {}
        }
    }
    fn response_fields(Response { status, headers, body }: Response) -> (u16, Vec<(String, String)>, String,) { (status, headers, body,) }
    fn response_is_success(a: &Response) -> bool { Response::is_success(a) }
    fn response_is_absent(a: &Response) -> bool { Response::is_absent(a) }
    fn response_is_inconclusive(a: &Response) -> bool { Response::is_inconclusive(a) }
    fn response_json<T: DeserializeOwned>(a: &Response) -> serde_json::Result<T> { Response::json::<T>(a) }
    fn review_judged_by<'a>(a: &mut Review<'a>, b: &str) { <Review<'a>>::judged_by(a, b) }
    fn review_undecided<'a>(a: &mut Review<'a>, b: &str, c: impl Display) { <Review<'a>>::undecided(a, b, c) }
    fn review_value_at<'a>(a: &mut Review<'a>, b: &str, c: &Value) { <Review<'a>>::value_at(a, b, c) }
    fn review_excepted_by<'a>(a: &mut Review<'a>, b: &str) { <Review<'a>>::excepted_by(a, b) }
    fn scope_variants(it: Scope) {
        match it {
            Scope::Cluster => {}
            Scope::Namespaced => {}
        }
    }
    fn staged_fields(Staged { step, action }: Staged) -> (u32, StagedAction,) { (step, action,) }
    fn staged_action_variants(it: StagedAction) {
        match it {
            StagedAction::Evict { target, grace_period_seconds } => { let _: ObjectRef = target; let _: Option<u32> = grace_period_seconds; }
            StagedAction::Scale { target, replicas } => { let _: ObjectRef = target; let _: u32 = replicas; }
            StagedAction::Generate { target, values } => { let _: ObjectRef = target; let _: Vec<Generated> = values; }
            StagedAction::Send(a) => { let _: EndpointWrite = a; }
        }
    }
    fn staged_action_target(a: &StagedAction) -> ObjectRef { StagedAction::target(a) }
    fn staged_action_check(a: &StagedAction) -> std::result::Result<(), String> { StagedAction::check(a) }
    fn subjects_fields(Subjects { include_paused, failure_condition, impersonate, .. }: Subjects) -> (bool, Option<String>, Option<Impersonation>,) { (include_paused, failure_condition, impersonate,) }
    fn subjects_include_paused(a: Subjects) -> Subjects { Subjects::include_paused(a) }
    fn subjects_failure_condition(a: Subjects, b: impl Into<String>) -> Subjects { Subjects::failure_condition(a, b) }
    fn subjects_impersonate(a: Subjects, b: impl Into<String>) -> Subjects { Subjects::impersonate(a, b) }
    fn subjects_impersonate_if_named(a: Subjects, b: impl Into<String>) -> Subjects { Subjects::impersonate_if_named(a, b) }
    fn subjects_always_impersonates(a: &Subjects) -> bool { Subjects::always_impersonates(a) }
    fn untried_fields(Untried { group, kind, message }: Untried) -> (String, String, String,) { (group, kind, message,) }
    fn verb_variants(it: Verb) {
        match it {
            Verb::Evict => {}
            Verb::Scale => {}
            Verb::Generate => {}
            _ => {}
        }
    }
    fn conditions_conditions_iter(a: &conditions::Conditions) -> impl Iterator<Item = &conditions::Entry> { conditions::Conditions::iter(a) }
    fn controller_context_fields<'a, 'pass, Config>(controller::Context { config, .. }: controller::Context<'a, 'pass, Config>) -> (&'a Config,) { (config,) }
    fn controller_context_apply<Config>(a: &mut controller::Context<'_, '_, Config>, b: impl Serialize) -> controller::Result<()> { <controller::Context<'_, '_, Config>>::apply(a, b) }
    fn controller_context_landed<Config, T: Serialize + DeserializeOwned>(a: &controller::Context<'_, '_, Config>, b: &T) -> controller::Result<Option<T>> { <controller::Context<'_, '_, Config>>::landed::<T>(a, b) }
    fn controller_context_status<Config>(a: &mut controller::Context<'_, '_, Config>, b: impl Serialize) -> controller::Result<()> { <controller::Context<'_, '_, Config>>::status(a, b) }
    fn controller_context_condition<Config>(a: &mut controller::Context<'_, '_, Config>, b: &str, c: impl Into<Option<bool>>, d: &str, e: impl Into<String>) { <controller::Context<'_, '_, Config>>::condition(a, b, c, d, e) }
    fn controller_context_subject_mut<'a, Config>(a: &'a mut controller::Context<'_, '_, Config>) -> &'a mut Object { <controller::Context<'_, '_, Config>>::subject_mut(a) }
    fn controller_controller_new<C: 'static>(a: &str, b: &str) -> controller::Controller<C> { <controller::Controller<C>>::new(a, b) }
    fn controller_controller_sync<C: 'static, T: DeserializeOwned + 'static, Children: Serialize + 'static>(a: controller::Controller<C>, b: controller::Kind<T>, c: fn(&T, &mut controller::Context<'_, '_, C>) -> controller::Result<Children>) -> controller::Controller<C> { <controller::Controller<C>>::sync::<T, Children>(a, b, c) }
    fn controller_controller_owns<C: 'static, T>(a: controller::Controller<C>, b: controller::Kind<T>) -> controller::Controller<C> { <controller::Controller<C>>::owns::<T>(a, b) }
    fn controller_controller_anywhere<C: 'static>(a: controller::Controller<C>) -> controller::Controller<C> { <controller::Controller<C>>::anywhere(a) }
    fn controller_controller_patches<C: 'static, const N: usize>(a: controller::Controller<C>, b: [&str; N]) -> controller::Controller<C> { <controller::Controller<C>>::patches::<N>(a, b) }
    fn controller_controller_finalize<C: 'static, T: DeserializeOwned + 'static>(a: controller::Controller<C>, b: fn(&T, &mut controller::Context<'_, '_, C>) -> controller::Result<()>) -> controller::Controller<C> { <controller::Controller<C>>::finalize::<T>(a, b) }
    fn controller_controller_reads<C: 'static, T>(a: controller::Controller<C>, b: controller::Kind<T>) -> controller::Controller<C> { <controller::Controller<C>>::reads::<T>(a, b) }
    fn controller_controller_writes<C: 'static>(a: controller::Controller<C>, b: Grant) -> controller::Controller<C> { <controller::Controller<C>>::writes(a, b) }
    fn controller_controller_endpoint<C: 'static>(a: controller::Controller<C>, b: EndpointGrant) -> controller::Controller<C> { <controller::Controller<C>>::endpoint(a, b) }
    fn controller_controller_fetches<C: 'static>(a: controller::Controller<C>) -> controller::Controller<C> { <controller::Controller<C>>::fetches(a) }
    fn controller_controller_validate<C: 'static, T: DeserializeOwned + 'static>(a: controller::Controller<C>, b: controller::Kind<T>, c: fn(&T, &C, &mut Review<'_>) -> controller::Result<()>) -> controller::Controller<C> { <controller::Controller<C>>::validate::<T>(a, b, c) }
    fn controller_controller_mutate<C: 'static, T: Serialize + DeserializeOwned + 'static, const N: usize>(a: controller::Controller<C>, b: controller::Kind<T>, c: [&str; N], d: fn(&mut T, &C, &mut Review<'_>) -> controller::Result<()>) -> controller::Controller<C> { <controller::Controller<C>>::mutate::<T, N>(a, b, c, d) }
    fn controller_controller_operations<C: 'static, const N: usize>(a: controller::Controller<C>, b: [&str; N]) -> controller::Controller<C> { <controller::Controller<C>>::operations::<N>(a, b) }
    fn controller_controller_manifest<C: 'static>(a: &controller::Controller<C>) -> Manifest { <controller::Controller<C>>::manifest(a) }
    fn controller_custom_fields<Spec, Status>(controller::Custom { spec, status, .. }: controller::Custom<Spec, Status>) -> (Spec, Option<Status>,) { (spec, status,) }
    fn controller_error_invalid(a: impl Display) -> controller::Error { controller::Error::invalid(a) }
    fn controller_error_transient(a: impl Display) -> controller::Error { controller::Error::transient(a) }
    fn controller_kind_cluster_scoped<Spec, Status>(a: controller::Kind<controller::Custom<Spec, Status>>) -> controller::Kind<controller::Custom<Spec, Status>> { <controller::Kind<controller::Custom<Spec, Status>>>::cluster_scoped(a) }
    fn controller_kind_column<Spec, Status>(a: controller::Kind<controller::Custom<Spec, Status>>, b: &str, c: &str) -> controller::Kind<controller::Custom<Spec, Status>> { <controller::Kind<controller::Custom<Spec, Status>>>::column(a, b, c) }
    fn controller_kind_matching<T>(a: controller::Kind<T>, b: Selector) -> controller::Kind<T> { <controller::Kind<T>>::matching(a, b) }
    #[cfg(feature = "schemars")]
    fn controller_crd<Spec: schemars::JsonSchema, Status: schemars::JsonSchema>(a: &str, b: &str) -> controller::Kind<controller::Custom<Spec, Status>> { controller::crd::<Spec, Status>(a, b) }
    fn controller_kind(a: &str, b: &str) -> controller::Kind<Object> { controller::kind(a, b) }
    fn controller_kind_of<T: Default + Serialize>() -> controller::Kind<T> { controller::kind_of::<T>() }
    fn testing_harness_like_a_server<P: Plugin>(a: Value) -> Result<testing::Harness<P>> { <testing::Harness<P>>::like_a_server(a) }
    fn testing_harness_serve<P: Plugin>(a: &mut testing::Harness<P>, b: &str, c: std::result::Result<Artifact, FetchError>) { <testing::Harness<P>>::serve(a, b, c) }
    fn testing_harness_answer<P: Plugin>(a: &mut testing::Harness<P>, b: &str, c: &str, d: Response) { <testing::Harness<P>>::answer(a, b, c, d) }
    fn testing_harness_respond_to<P: Plugin>(a: &mut testing::Harness<P>, b: &str, c: Response) { <testing::Harness<P>>::respond_to(a, b, c) }
    fn testing_harness_sent<P: Plugin>(a: &testing::Harness<P>) -> &[EndpointWrite] { <testing::Harness<P>>::sent(a) }
    fn testing_harness_staged<P: Plugin>(a: &testing::Harness<P>) -> Vec<StagedAction> { <testing::Harness<P>>::staged(a) }
    fn testing_harness_objects<P: Plugin>(a: &testing::Harness<P>) -> impl Iterator<Item = &Object> { <testing::Harness<P>>::objects(a) }
}
