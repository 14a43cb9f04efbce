//! Every public item of SDK 0.1, by its path and with its signature. It must compile unchanged.
//!
//! Nothing here runs. The items that exist only on WebAssembly are checked on that target.

#![allow(dead_code, unused_imports, clippy::type_complexity, reason = "it only names items")]

use std::collections::BTreeSet;
use std::error::Error;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ops::{Add, Deref, DerefMut};
use std::str::FromStr;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use trimtab_sdk::conditions::{self, Condition, ConditionError, Conditions, Dialect, Entry};
use trimtab_sdk::json_patch::Patch;
use trimtab_sdk::{
    ANY, Action, AdmissionRequest, Admits, Cluster, Crd, DecodeError, Event, Failure, Finalizer,
    Grant, GroupKind, KindInfo, Manifest, Measure, Metric, Next, NoConfig, Object, ObjectKey,
    ObjectRef, Operator, Outcome, Ownership, Pass, Plugin, Query, ReadError, Refusal, Report,
    Request, Requirement, Result, Review, Selector, SelectorError, Severity, Source, Standing,
    Subjects, Time, TimeError, Value, Verb, Verdict, Violation, decode, did_you_mean, export,
    format_duration, is_path_segment, json, log, parse_duration, patch, reconcile, serde_json,
    split_api_version,
};

mod prelude {
    use trimtab_sdk::prelude::{
        Action, Admits, Condition, Crd, Failure, Grant, Manifest, NoConfig, Object, ObjectRef,
        Ownership, Pass, Plugin, Query, Report, Result, Review, Selector, Subjects, Time, Value,
        Verb, json,
    };
}

/// Checks that each function or constant has the given type.
macro_rules! items {
    ($($item:expr => $type:ty;)*) => { $(let _: $type = $item;)* };
}

/// Checks a struct's fields. Without `..`, a new field fails too, since it would break literals.
macro_rules! structs {
    ($($name:ident { $($field:ident: $type:ty),* $(; $rest:tt)? })*) => {$(
        let _ = |$name { $($field,)* $($rest)? }| { $(let _: $type = $field;)* };
    )*};
}

/// Checks an enum's variants. Without `_`, a new variant fails too, since it would break matches.
macro_rules! enums {
    ($($name:ty { $(
        $variant:ident $(($value:ident: $inner:ty))? $({ $($field:ident: $type:ty),* })?
    ),* $(; $rest:tt)? })*) => {$({
        type Enum = $name;
        let _ = |value: Enum| match value {
            $(Enum::$variant $(($value))? $({ $($field),* })? => {
                $(let _: $inner = $value;)?
                $($(let _: $type = $field;)*)?
            })*
            $($rest => {})?
        };
    })*};
}

/// Checks that each type in a list implements the given traits.
macro_rules! traits {
    ($([$($bound:tt)*] for $($type:ty),*;)*) => {$({
        fn implements<T: $($bound)*>() {}
        $(implements::<$type>();)*
    })*};
}

type Pairs = Vec<(String, String)>;
type Read<T> = Result<T, ReadError>;
type Checked<T> = Result<T, ConditionError>;

/// This plugin implements only the required methods, so a new method without a default fails.
struct Minimal;

impl Plugin for Minimal {
    type Config = NoConfig;

    fn new(NoConfig {}: NoConfig) -> std::result::Result<Self, Failure> {
        Ok(Self)
    }

    fn manifest(&self) -> Manifest {
        Manifest::new("minimal", "1.0.0")
    }
}

export!(Minimal);

#[rustfmt::skip]
impl Source for Minimal {
    fn get(&self, _: &ObjectRef) -> Read<Option<String>> { Ok(None) }
    fn find(&self, _: &Query) -> Read<Vec<String>> { Ok(Vec::new()) }
    fn owned(&self, _: &str, _: &str) -> Read<Vec<String>> { Ok(Vec::new()) }
    fn compare(&self, _: &Object) -> Read<Standing> { Ok(Standing::Absent) }
    fn describe(&self, _: &str, _: &str) -> Read<KindInfo> { Err(ReadError::UnknownKind) }
    fn served(&self, _: &str) -> Read<Vec<KindInfo>> { Ok(Vec::new()) }
}

// A type parameter stands for each `impl Trait` argument, so that narrowing its bound fails.
fn calls<'a, P, T, Text, Shown, Json, Edit, Obj>(_: &'a ())
where
    P: Plugin,
    T: DeserializeOwned,
    Text: Into<String>,
    Shown: ToString,
    Json: Serialize,
    Edit: FnOnce(&mut Object),
    Obj: Into<Object>,
{
    items! {
        P::new => fn(P::Config) -> Result<P>;
        P::manifest => fn(&P) -> Manifest;
        P::reconcile => fn(&P, &Object, &mut Pass) -> Result<()>;
        P::finalize => fn(&P, &Object, &mut Pass) -> Result<()>;
        P::admit => fn(&P, &mut Review) -> Result<()>;
        reconcile => fn(&P, &Request, &dyn Source) -> Result<Outcome>;

        Pass::now => fn(&Pass<'a>) -> Time;
        Pass::refusals => fn(&Pass<'a>) -> &'a [Refusal];
        Pass::cluster => fn(&Pass<'a>) -> Cluster<'a>;
        Pass::act => fn(&mut Pass<'a>, Action);
        Pass::then => fn(&mut Pass<'a>);
        Pass::edit => fn(&mut Pass<'a>, &Object, Edit) -> Object;
        Pass::apply => fn(&mut Pass<'a>, Obj);
        Pass::apply_as => fn(&mut Pass<'a>, Ownership, Obj);
        Pass::create => fn(&mut Pass<'a>, Obj, &[&str]);
        Pass::delete => fn(&mut Pass<'a>, ObjectRef);
        Pass::release => fn(&mut Pass<'a>, ObjectRef);
        Pass::prune => fn(&mut Pass<'a>, &str, &str);
        Pass::keep => fn(&mut Pass<'a>, &ObjectRef);
        Pass::hold_finalizer => fn(&mut Pass<'a>);
        Pass::release_finalizer => fn(&mut Pass<'a>);
        Pass::requeue_after => fn(&mut Pass<'a>, Duration);
        Pass::has_reached => fn(&mut Pass<'a>, Time) -> bool;
        Pass::retry => fn(&mut Pass<'a>, Shown);
        Pass::event => fn(&mut Pass<'a>, &str, Shown);
        Pass::warn => fn(&mut Pass<'a>, &str, Shown);
        Pass::count => fn(&mut Pass<'a>, &str, &[(&str, &str)]);
        Pass::measure => fn(&mut Pass<'a>, &str, &[(&str, &str)], Measure);
        Pass::report => fn(&mut Pass<'a>, Json) -> Result<()>;

        Cluster::get => fn(Cluster<'a>, &ObjectRef) -> Read<Option<Object>>;
        Cluster::get_as::<T> => fn(Cluster<'a>, &ObjectRef) -> Read<Option<T>>;
        Cluster::find => fn(Cluster<'a>, &Query) -> Read<Vec<Object>>;
        Cluster::find_as::<T> => fn(Cluster<'a>, &Query) -> Read<Vec<T>>;
        Cluster::owned => fn(Cluster<'a>, &str, &str) -> Read<Vec<Object>>;
        Cluster::compare => fn(Cluster<'a>, &Object) -> Read<Standing>;
        Cluster::landed => fn(Cluster<'a>, &Object) -> Read<Option<Object>>;
        Cluster::describe => fn(Cluster<'a>, &str, &str) -> Read<Option<KindInfo>>;
        Cluster::served => fn(Cluster<'a>, &str) -> Read<Vec<KindInfo>>;
        Cluster::has_status_subresource => fn(Cluster<'a>, &Object) -> Read<bool>;

        Review::request => fn(&Review<'a>) -> Result<AdmissionRequest>;
        Review::request_as::<T> => fn(&Review<'a>) -> Result<T>;
        Review::request_as::<&str> => fn(&Review<'a>) -> Result<&'a str>;
        Review::request_json => fn(&Review<'a>) -> &'a str;
        Review::now => fn(&Review<'a>) -> Time;
        Review::cluster => fn(&Review<'a>) -> Cluster<'a>;
        Review::deny => fn(&mut Review<'a>, &str, Text);
        Review::warn => fn(&mut Review<'a>, &str, Text);
        Review::violation => fn(&mut Review<'a>, Violation);
        Review::audit_annotation => fn(&mut Review<'a>, Text, Text);
        Review::edit => fn(&mut Review<'a>, &Object, Edit) -> Object;

        Verdict::is_allowed => fn(&Verdict) -> bool;
        Violation::new => fn(Severity, Text, Text) -> Violation;
        Action::target => fn(&Action) -> ObjectRef;
        Failure::transient => fn(Shown) -> Failure;
        Failure::invalid => fn(Shown) -> Failure;
        Report::new => fn(Shown, Shown, Shown) -> Report;
        |outcome| outcome.actions().next() => fn(&Outcome) -> Option<&Action>;
    }
    #[cfg(not(target_arch = "wasm32"))]
    {
        use trimtab_sdk::testing::Harness;
        items! {
            Harness::new => fn(Value) -> Result<Harness<P>>;
            Harness::manifest => fn(&Harness<P>) -> &Manifest;
            Harness::now => fn(&Harness<P>) -> Time;
            Harness::advance => fn(&mut Harness<P>, Duration);
            Harness::put => fn(&mut Harness<P>, Obj);
            Harness::edit => fn(&mut Harness<P>, &str, &str, Edit);
            Harness::delete => fn(&mut Harness<P>, &str, &str);
            Harness::set_unavailable => fn(&mut Harness<P>, &str, &str, bool);
            |harness| harness.objects().next() => fn(&Harness<P>) -> Option<&Object>;
            Harness::find => fn(&'a Harness<P>, &str, &str) -> Option<&'a Object>;
            Harness::object => fn(&'a Harness<P>, &str, &str) -> &'a Object;
            Harness::call => fn(&Harness<P>, &str, &str) -> Result<Outcome>;
            Harness::reconcile => fn(&mut Harness<P>, &str, &str) -> Result<Outcome>;
            Harness::settle => fn(&mut Harness<P>) -> Result<Vec<Outcome>>;
            Harness::admit => fn(&Harness<P>, &Value) -> Result<Verdict>;
        }
    }
}

fn manifests<'a, Text, Texts, Verbs, Obj, Label>()
where
    Text: Into<String>,
    Texts: IntoIterator<Item = Text>,
    Verbs: IntoIterator<Item = Verb>,
    Obj: Into<Object>,
    Label: Fn(&str) -> Option<&'a str>,
{
    items! {
        ANY => &'static str;
        Manifest::new => fn(Text, Text) -> Manifest;
        Manifest::reconciles => fn(Manifest, Subjects) -> Manifest;
        Manifest::admits => fn(Manifest, Admits) -> Manifest;
        Manifest::reads => fn(Manifest, Grant) -> Manifest;
        Manifest::writes => fn(Manifest, Grant) -> Manifest;
        Manifest::crd => fn(Manifest, Obj) -> Manifest;
        |manifest| Ok(manifest.check()?) => fn(&Manifest) -> Result<(), Box<dyn Error + Send + Sync>>;

        Subjects::new => fn(Text, Text) -> Subjects;
        Subjects::resource => fn(Subjects, Text) -> Subjects;
        Subjects::namespaces => fn(Subjects, Texts) -> Subjects;
        Subjects::names => fn(Subjects, Texts) -> Subjects;
        Subjects::matching => fn(Subjects, Selector) -> Subjects;
        Subjects::at_version => fn(Subjects, Text) -> Subjects;
        Subjects::with_finalizer => fn(Subjects) -> Subjects;
        Subjects::skip_status_echo => fn(Subjects) -> Subjects;
        Subjects::selects => fn(&Subjects, Option<&str>, &str, Label) -> bool;

        Grant::new => fn(Text, Text) -> Grant;
        Grant::any_kind => fn() -> Grant;
        Grant::status => fn(Text, Text) -> Grant;
        Grant::resource => fn(Grant, Text) -> Grant;
        Grant::namespaces => fn(Grant, Texts) -> Grant;
        Grant::names => fn(Grant, Texts) -> Grant;
        Grant::matching => fn(Grant, Selector) -> Grant;
        Grant::verbs => fn(Grant, Verbs) -> Grant;
        Grant::paths => fn(Grant, Texts) -> Grant;

        Admits::new => fn(Text, Texts, Texts) -> Admits;
        Admits::matching => fn(Admits, Selector) -> Admits;
        Admits::mutating => fn(Admits) -> Admits;

        Crd::new => fn(&str, &str, &str, Value) -> Crd;
        Crd::status => fn(Crd, &str, Value) -> Crd;
        Crd::column => fn(Crd, &str, &str) -> Crd;
    }
}

fn objects<'a, T, Text, Json, Words, Namespace, Requirements, Label, Shown>()
where
    T: serde::Deserialize<'a>,
    Text: Into<String>,
    Json: Into<Value>,
    Words: IntoIterator<Item = &'a str>,
    Namespace: Into<Option<&'a str>>,
    Requirements: IntoIterator<Item = Requirement>,
    Label: Fn(&str) -> Option<&'a str>,
    Shown: Display,
{
    items! {
        Object::into_value => fn(Object) -> Value;
        Object::api_version => fn(&Object) -> &str;
        Object::group => fn(&Object) -> &str;
        Object::kind => fn(&Object) -> &str;
        Object::is => fn(&Object, &str, &str) -> bool;
        Object::name => fn(&Object) -> &str;
        Object::namespace => fn(&Object) -> Option<&str>;
        Object::uid => fn(&Object) -> &str;
        Object::generation => fn(&Object) -> Option<i64>;
        Object::created => fn(&Object) -> Option<Time>;
        Object::is_deleting => fn(&Object) -> bool;
        Object::label => fn(&'a Object, &str) -> Option<&'a str>;
        |object| object.labels().next() => fn(&Object) -> Option<(&str, &str)>;
        Object::annotation => fn(&'a Object, &str) -> Option<&'a str>;
        |object| object.finalizers().next() => fn(&Object) -> Option<&str>;
        Object::reference => fn(&Object) -> ObjectRef;
        Object::key => fn(&Object) -> ObjectKey;
        Object::at => fn(&'a Object, &str) -> &'a Value;
        Object::text => fn(&'a Object, &str) -> Option<&'a str>;
        Object::items => fn(&'a Object, &str) -> &'a [Value];
        Object::read::<T> => fn(&'a Object, &str) -> Result<T, DecodeError>;
        Object::set => fn(&mut Object, &str, Json);
        Object::remove => fn(&mut Object, &str) -> Option<Value>;
        Object::set_label => fn(&mut Object, &str, Text);
        Object::set_annotation => fn(&mut Object, &str, Text);

        GroupKind::new => fn(Text, Text) -> GroupKind;
        GroupKind::is => fn(&GroupKind, &str, &str) -> bool;
        ObjectKey::group_kind => fn(&ObjectKey) -> GroupKind;
        ObjectRef::new => fn(Text, Text, Text) -> ObjectRef;
        ObjectRef::in_namespace => fn(ObjectRef, Text) -> ObjectRef;
        ObjectRef::group => fn(&ObjectRef) -> &str;
        ObjectRef::version => fn(&ObjectRef) -> &str;
        ObjectRef::key => fn(&ObjectRef) -> ObjectKey;

        Query::new => fn(Text, Text) -> Query;
        Query::at_version => fn(Query, Text) -> Query;
        Query::in_namespace => fn(Query, Namespace) -> Query;
        Query::matching => fn(Query, Selector) -> Query;

        Selector::new => fn(Requirements) -> Result<Selector, SelectorError>;
        Selector::label => fn(&str, &str) -> Result<Selector, SelectorError>;
        Selector::from_label_selector => fn(&Value) -> Result<Selector, SelectorError>;
        Selector::requirements => fn(&Selector) -> &[Requirement];
        Selector::is_empty => fn(&Selector) -> bool;
        Selector::matches => fn(&Selector, &Object) -> bool;
        Selector::matches_labels => fn(&Selector, Label) -> bool;
        Selector::implies => fn(&Selector, &Selector) -> bool;
        Selector::and => fn(&Selector, &Selector) -> Selector;
        Requirement::new => fn(&str, Operator, Words) -> Requirement;

        const { Time::from_unix_ms(0).unix_ms() } => u64;
        Time::from_unix_ms => fn(u64) -> Time;
        Time::unix_ms => fn(Time) -> u64;
        Time::since => fn(Time, Time) -> Duration;
        parse_duration => fn(&str) -> Result<Duration, TimeError>;
        format_duration => fn(Duration) -> String;

        decode::<T> => fn(&'a Value) -> Result<T, DecodeError>;
        did_you_mean => fn(&str, Words) -> Option<&'a str>;
        is_path_segment => fn(&str) -> bool;
        split_api_version => fn(&str) -> (&str, &str);
        json!({}) => serde_json::Value;

        |pointer| patch::segments(pointer).next() => fn(&str) -> Option<std::borrow::Cow<str>>;
        patch::escape => fn(&str) -> String;
        patch::merge_diff => fn(&Value, &Value) -> Option<Value>;
        patch::changed_paths => fn(&Value, &Value) -> Vec<String>;
        patch::is_within => fn(&str, &str) -> bool;

        log::debug => fn(Shown);
        log::info => fn(Shown);
        log::warn => fn(Shown);
        log::error => fn(Shown);
    }
}

fn condition_lists<'a, Text: Into<String>, Holds: Into<Option<bool>>>(_: &'a ()) {
    items! {
        conditions::find => fn(&'a Object, &str) -> Option<&'a Value>;
        conditions::is_true => fn(&Object, &str) -> bool;
        Condition::new => fn(&str, Holds, &str, Text) -> Condition;
        Condition::with_status => fn(&str, &str, &str, Text) -> Condition;
        Condition::set => fn(&Condition, &mut Object, Time);
        Condition::set_in => fn(&Condition, Dialect, &mut Object, Time) -> Checked<()>;

        Conditions::read => fn(&Object, Dialect) -> Checked<Conditions>;
        Conditions::read_at => fn(&Object, Dialect, &str) -> Checked<Conditions>;
        Conditions::observe => fn(&mut Conditions, Option<i64>);
        Conditions::get => fn(&'a Conditions, &str) -> Option<&'a Entry>;
        |list| list.iter().next() => fn(&Conditions) -> Option<&Entry>;
        Conditions::set => fn(&mut Conditions, &Condition, Time) -> Checked<()>;
        Conditions::set_status => fn(&mut Conditions, &str, &str, Time) -> Checked<()>;
        Conditions::refresh => fn(&mut Conditions, &Condition, Time) -> Checked<()>;
        Conditions::drop_duplicates => fn(&mut Conditions, &str);
        Conditions::write => fn(&Conditions, &mut Object);
        Entry::updated => fn(&Entry) -> Checked<Option<Time>>;

        Dialect::paths => fn(Dialect) -> &'static [&'static str];
        Dialect::types => fn(Dialect) -> Option<&'static [&'static str]>;
        Dialect::status_for => fn(Dialect, Option<bool>) -> &'static str;
        Dialect::holds => fn(Dialect, &str) -> Option<bool>;
        Dialect::check_type => fn(Dialect, &str) -> Checked<()>;
        Dialect::check_status => fn(Dialect, &str) -> Checked<()>;
        Dialect::is_paralus => fn(Dialect) -> bool;
    }
}

fn types() {
    structs! {
        AdmissionRequest { operation: String, namespace: Option<String>, sub_resource: Option<String>,
            object: Object, old_object: Object, user_info: Value, dry_run: Option<bool>; .. }
        Admits { group: String, resources: Vec<String>, operations: Vec<String>, selector: Selector,
            mutates: bool; .. }
        Condition { type_: String, status: String, reason: String, message: String }
        DecodeError { path: String, message: String; .. }
        Entry { condition: Condition; .. }
        Event { warning: bool, reason: String, message: String }
        Grant { group: String, kind: String, resource: Option<String>, namespaces: Vec<String>,
            names: Vec<String>, selector: Selector, verbs: Vec<Verb>, paths: Vec<String>; .. }
        GroupKind { group: String, kind: String }
        KindInfo { group: String, versions: Vec<String>, plural: String, namespaced: bool,
            status_versions: Vec<String> }
        Manifest { manifest_version: u32, name: String, version: String, reconciles: Vec<Subjects>,
            admits: Vec<Admits>, reads: Vec<Grant>, writes: Vec<Grant>, crds: Vec<Object>; .. }
        Metric { name: String, labels: Pairs, value: Measure }
        ObjectKey { group: String, kind: String, namespace: Option<String>, name: String }
        ObjectRef { api_version: String, kind: String, namespace: Option<String>, name: String }
        Outcome { steps: Vec<Vec<Action>>, finalizer: Finalizer, next: Next, events: Vec<Event>,
            metrics: Vec<Metric>, report: Option<Value> }
        Query { group: String, version: Option<String>, kind: String, namespace: Option<String>,
            selector: Selector }
        Refusal { target: ObjectRef, reason: String, message: String }
        Report { name: String, state: String, message: String, children: Vec<Report> }
        Request { subject: Object, leaving: bool, now: Time, refusals: Vec<Refusal> }
        Requirement { key: String, operator: Operator, values: BTreeSet<String> }
        Subjects { group: String, kind: String, version: Option<String>, resource: Option<String>,
            namespaces: Vec<String>, names: Vec<String>, selector: Selector, finalizer: bool,
            skip_status_echo: bool; .. }
        Verdict { violations: Vec<Violation>, audit_annotations: Pairs, patch: Option<Patch> }
        Violation { rule: String, severity: Severity, message: String, reason: Option<String>,
            field: Option<String> }
    }
    enums! {
        Action {
            JsonPatch { target: ObjectRef, body: Patch },
            MergePatch { target: ObjectRef, body: Value },
            Apply { object: Object, ownership: Ownership, adopt: bool, force: bool },
            Create { object: Object, ownership: Option<Ownership>, random_fields: Vec<String> },
            Delete { target: ObjectRef, foreground: bool },
            Release { target: ObjectRef }
        }
        Dialect { Kubernetes, Rancher, ParalusCluster, ParalusNamespace; _ }
        Failure { Transient(why: String), Invalid(why: String) }
        Finalizer { Keep, Hold, Release }
        Measure { Add(amount: f64), Set(level: f64) }
        Next { OnChange, After(delay: Duration), Retry(why: String) }
        Operator { In, NotIn, Exists, DoesNotExist }
        Ownership { Dependent, Tracked, Shared }
        ReadError { Denied(why: String), UnknownKind, InvalidQuery(why: String),
            Unavailable(why: String) }
        Severity { Deny, Warn, Audit }
        Standing { Absent, Foreign, Outdated, Current }
        TimeError { Instant(text: String), Duration(text: String); _ }
        Verb { Patch, Apply, Adopt, Create, Delete, DeleteUnowned, Bind, Mutate; _ }
    }
    traits! {
        [Clone + Debug + Send + Sync] for Action, AdmissionRequest, Admits, Condition,
            ConditionError, Conditions, Crd, DecodeError, Dialect, Entry, Event, Failure, Finalizer,
            Grant, GroupKind, KindInfo, Manifest, Measure, Metric, Next, NoConfig, Object, ObjectKey,
            ObjectRef, Operator, Outcome, Ownership, Query, ReadError, Refusal, Report, Request,
            Requirement, Selector, SelectorError, Severity, Standing, Subjects, Time, TimeError, Verb,
            Verdict, Violation;
        [Copy] for Cluster, Dialect, Finalizer, Measure, NoConfig, Operator, Ownership, Severity,
            Standing, Time, Verb;
        [Default] for AdmissionRequest, Admits, Dialect, Finalizer, Grant, Next, NoConfig, Object,
            Outcome, Report, Request, Selector, Subjects, Time, Verdict;
        [PartialEq] for Action, Manifest, Measure, Metric, Object, Outcome, Verdict;
        [Eq] for Admits, Condition, ConditionError, DecodeError, Dialect, Event, Failure, Finalizer,
            Grant, KindInfo, Next, Ownership, Query, ReadError, Refusal, Report, SelectorError,
            Severity, Standing, Subjects, TimeError, Violation;
        [Ord] for GroupKind, ObjectKey, ObjectRef, Operator, Requirement, Selector, Time, Verb;
        [Hash] for Event, GroupKind, ObjectKey, ObjectRef, Operator, Query, Requirement, Selector, Time;
        [Display] for GroupKind, ObjectKey, ObjectRef, Refusal, Selector, Time, Verb, Violation;
        [Error] for ConditionError, DecodeError, Failure, ReadError, SelectorError, TimeError;
        [Serialize + DeserializeOwned] for Action, Admits, Event, Finalizer, Grant, GroupKind,
            KindInfo, Manifest, Measure, Metric, Object, ObjectKey, ObjectRef, Ownership, Query,
            ReadError, Refusal, Report, Selector, Severity, Standing, Subjects, Time, Verb, Violation;
        [DeserializeOwned] for AdmissionRequest, Dialect, NoConfig, Operator, Requirement;
        [From<ConditionError> + From<DecodeError> + From<ReadError> + From<SelectorError>
            + From<TimeError> + From<serde_json::Error>] for Failure;
        [From<Crd> + From<Value> + DerefMut<Target = Value>] for Object;
        [From<Object>] for Value;
        [FromStr<Err = SelectorError>] for Selector;
        [FromStr<Err = TimeError> + Add<Duration, Output = Time>] for Time;
    }
}

/// The generated records and variants follow from `plugin.wit`, which is frozen beside this file.
#[cfg(target_arch = "wasm32")]
fn guest<P: Plugin>() {
    use trimtab_sdk::guest::Export;
    use trimtab_sdk::guest::bindings::export_plugin;
    use trimtab_sdk::guest::bindings::exports::trimtab::plugin::{
        admission, lifecycle, reconciler as wit,
    };
    use trimtab_sdk::guest::bindings::trimtab::plugin::{cluster, log, types};

    type Read<T> = Result<T, cluster::ReadError>;
    items! {
        <Export<P> as lifecycle::Guest>::configure => fn(String) -> Result<String, String>;
        <Export<P> as wit::Guest>::reconcile => fn(wit::Request) -> Result<wit::Outcome, wit::Failure>;
        <Export<P> as admission::Guest>::admit => fn(String, u64) -> Result<admission::Verdict, String>;
        cluster::get => fn(&types::ObjectRef) -> Read<Option<types::Json>>;
        cluster::find => fn(&cluster::Query) -> Read<Vec<String>>;
        cluster::owned => fn(&str, &str) -> Read<Vec<String>>;
        cluster::compare => fn(&str) -> Read<cluster::Standing>;
        cluster::describe => fn(&str, &str) -> Read<cluster::KindInfo>;
        cluster::served => fn(&str) -> Read<Vec<cluster::KindInfo>>;
        log::write => fn(log::Level, &str);
    }
    traits! {
        [Clone + Debug] for admission::Severity, admission::Violation, wit::Creation, wit::Deletion,
            wit::Desired, wit::Event, wit::Finalizer, wit::Measure, wit::Metric, wit::Next,
            wit::Patch, wit::Refusal;
        [Into<wit::Action>] for Action;
        [Into<wit::Failure>] for Failure;
        [Into<wit::ObjectRef>] for ObjectRef;
        [Into<wit::Outcome>] for Outcome;
        [Into<wit::Ownership>] for Ownership;
        [Into<admission::Verdict>] for Verdict;
        [From<cluster::KindInfo>] for KindInfo;
        [From<cluster::ReadError>] for ReadError;
    }
}
