//! The request under review, parsed no further than the applicable policies need.

use std::borrow::Cow;
use std::cell::OnceCell;

use serde::Deserialize;
use serde_json::value::RawValue;
use trimtab_cel::{Arena, EvalError, Readers, Shape, Type, Value};
use trimtab_sdk::{Object, Phase, ReadError, Result, Review};

use crate::field::Template;
use crate::namespaces::Namespace;
use crate::spec;

/// The variables that every expression has, by position. A policy's own follow them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Input {
    Object,
    OldObject,
    Request,
    Namespace,
    Params,
    Authorizer,
}

impl Input {
    pub const COUNT: usize = 6;
    pub const ALL: [Self; Self::COUNT] = [
        Self::Object,
        Self::OldObject,
        Self::Request,
        Self::Namespace,
        Self::Params,
        Self::Authorizer,
    ];
    pub const NAMES: [&str; Self::COUNT] =
        ["object", "oldObject", "request", "namespaceObject", "params", "authorizer"];
}

/// The API server takes no larger request.
pub const MAX_OBJECT_BYTES: usize = 3 << 20;

pub const NO_AUTHORIZER: &str = "only the API server can ask `authorizer`";

const KIND: Type = Type::Object(
    "kubernetes.GroupVersionKind",
    &[("group", Type::Str), ("version", Type::Str), ("kind", Type::Str)],
);
const RESOURCE: Type = Type::Object(
    "kubernetes.GroupVersionResource",
    &[("group", Type::Str), ("version", Type::Str), ("resource", Type::Str)],
);
const USER_INFO: Type = Type::Object(
    "kubernetes.UserInfo",
    &[
        ("username", Type::Str),
        ("uid", Type::Str),
        ("groups", Type::List(&Type::Str)),
        ("extra", Type::Map(&Type::Str, &Type::List(&Type::Str))),
    ],
);

/// What an expression may select from `request`.
pub const REQUEST_FIELDS: [(&str, Type); 12] = [
    ("kind", KIND),
    ("resource", RESOURCE),
    ("subResource", Type::Str),
    ("requestKind", KIND),
    ("requestResource", RESOURCE),
    ("requestSubResource", Type::Str),
    ("name", Type::Str),
    ("namespace", Type::Str),
    ("operation", Type::Str),
    ("userInfo", USER_INFO),
    ("dryRun", Type::Bool),
    ("options", Type::Dyn),
];

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request<'a> {
    #[serde(borrow)]
    pub operation: Cow<'a, str>,
    #[serde(borrow)]
    pub resource: Resource<'a>,
    #[serde(borrow)]
    request_resource: Option<Resource<'a>>,
    sub_resource: Option<String>,
    name: Option<String>,
    namespace: Option<String>,
    object: Option<&'a RawValue>,
    old_object: Option<&'a RawValue>,
    #[serde(rename = "trimtab.dev/phase")]
    pub phase: Option<Phase>,
    #[serde(skip)]
    pub json: &'a str,
    #[serde(skip)]
    pub template: Option<Template<'a>>,
    #[serde(skip)]
    parsed: OnceCell<serde_json::Value>,
}

pub fn raw(object: &Object) -> Box<RawValue> {
    serde_json::value::to_raw_value(object).expect("its keys are all strings")
}

fn parsed(json: Option<&RawValue>) -> serde_json::Value {
    json.and_then(|json| serde_json::from_str(json.get()).ok()).unwrap_or_default()
}

#[derive(Clone, Deserialize)]
pub struct Resource<'a> {
    #[serde(borrow, default)]
    pub group: Cow<'a, str>,
    #[serde(borrow)]
    pub version: Cow<'a, str>,
    #[serde(borrow)]
    pub resource: Cow<'a, str>,
}

impl<'a> Request<'a> {
    pub fn of(review: &Review<'a>) -> Result<Self> {
        Ok(Self { json: review.request_json(), ..review.request_as()? })
    }

    pub fn parse(json: &'a str) -> Result<Self> {
        Ok(Self { json, ..serde_json::from_str(json)? })
    }

    pub fn of_template(json: &'a str, template: Template<'a>) -> Result<Self> {
        Ok(Self { template: Some(template), ..Self::parse(json)? })
    }

    /// Returns the request with another object. Its `json` still has the first.
    pub fn with_object(&self, object: &'a RawValue) -> Self {
        Self { object: Some(object), parsed: OnceCell::new(), ..self.clone() }
    }

    /// Returns the request with another's text as the variable `request`.
    pub fn seen_as(self, other: &Request<'a>) -> Self {
        Self { json: other.json, ..self }
    }

    /// Parses the whole object, which a request that passes has no need for.
    pub fn object(&self) -> &serde_json::Value {
        self.parsed.get_or_init(|| parsed(self.object))
    }

    pub fn old_object(&self) -> serde_json::Value {
        parsed(self.old_object)
    }

    pub fn may_hold_secret(&self) -> bool {
        self.object.is_some_and(|json| json.get().contains(r#""kind":"Secret""#))
    }

    /// Returns the version that the client used, before any conversion.
    pub fn requested_version(&self) -> &str {
        &self.request_resource.as_ref().unwrap_or(&self.resource).version
    }

    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or_default()
    }

    pub fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or_default()
    }

    pub fn subresource(&self) -> &str {
        self.sub_resource.as_deref().unwrap_or_default()
    }

    /// A request for a Namespace may have a namespace, though the kind is cluster-scoped.
    pub fn is_for_namespace(&self) -> bool {
        self.resource.group.is_empty() && self.resource.resource == "namespaces"
    }

    pub fn is_namespaced(&self) -> bool {
        !self.namespace().is_empty() && !self.is_for_namespace()
    }

    /// A namespace selector matches every request that has none.
    pub fn has_namespace_labels(&self) -> bool {
        self.is_for_namespace() || !self.namespace().is_empty()
    }

    /// Returns the name of the Namespace that the object is, or is in.
    pub fn namespace_name(&self) -> &str {
        if self.is_for_namespace() { self.name() } else { self.namespace() }
    }

    /// The API server exempts these resources from all policies, so that a bad policy can be
    /// mended.
    pub fn is_exempt(&self) -> bool {
        let resource = &*self.resource.resource;
        match &*self.resource.group {
            spec::GROUP => resource.contains("admissionpolic"),
            "authentication.k8s.io" | "authorization.k8s.io" => resource.ends_with("reviews"),
            _ => false,
        }
    }
}

/// The variables that all policies share, each parsed at its first use.
pub struct Inputs<'a> {
    pub request: &'a Request<'a>,
    pub arena: &'a Arena,
    namespace: &'a Namespace<'a>,
    shapes: &'a [Shape; Input::COUNT],
    readers: Readers,
    parsed: [OnceCell<Result<Value<'a>, EvalError>>; Input::COUNT],
    labelled: OnceCell<Result<Value<'a>, EvalError>>,
}

impl<'a> Inputs<'a> {
    pub fn new(
        request: &'a Request<'a>,
        namespace: &'a Namespace<'a>,
        shapes: &'a [Shape; Input::COUNT],
        readers: Readers,
        arena: &'a Arena,
    ) -> Self {
        Self {
            request,
            arena,
            namespace,
            shapes,
            readers,
            parsed: Default::default(),
            labelled: OnceCell::new(),
        }
    }

    pub fn with_request<'r>(&self, request: &'r Request<'r>) -> Inputs<'r>
    where
        'a: 'r,
    {
        Inputs::new(request, self.namespace, self.shapes, self.readers, self.arena)
    }

    /// `params` differs between bindings, and is null here.
    pub fn get(&self, input: Input) -> Result<Value<'a>, EvalError> {
        let parsed = self.parsed[input as usize].get_or_init(|| {
            let json = match input {
                Input::Object => self.request.object.map(RawValue::get),
                Input::OldObject => self.request.old_object.map(RawValue::get),
                Input::Request => Some(self.request.json),
                Input::Namespace => {
                    self.namespace_object().map_err(|error| EvalError::new(error.to_string()))?
                }
                Input::Params => None,
                Input::Authorizer => return Err(EvalError::new(NO_AUTHORIZER)),
            };
            json.map_or(Ok(Value::Null), |json| {
                self.shapes[input as usize].parse(json, self.readers, self.arena)
            })
        });
        parsed.clone()
    }

    /// Returns the JSON of `namespaceObject`, unless the request is for something cluster-scoped.
    pub fn namespace_object(&self) -> Result<Option<&'a str>, ReadError> {
        self.request.is_namespaced().then(|| self.namespace.json()).transpose()
    }

    /// Returns whether the request's Namespace has been looked for, and not found.
    pub fn is_namespace_assumed(&self) -> bool {
        self.namespace.is_assumed()
    }

    /// Returns the Namespace whose labels a selector sees. One that is being written is seen as it
    /// will be.
    pub fn namespace_for_labels(&self) -> Result<Value<'a>, ReadError> {
        let request = self.request;
        let parsed = match (
            request.is_for_namespace() && request.subresource().is_empty(),
            request.object,
        ) {
            (true, Some(_)) => self.get(Input::Object),
            (true, None) if request.old_object.is_some() => self.get(Input::OldObject),
            _ => {
                let json = self.namespace.json()?;
                self.labelled
                    .get_or_init(|| Shape::whole().parse(json, Readers::ALL, self.arena))
                    .clone()
            }
        };
        parsed.map_err(|error| ReadError::InvalidQuery(error.to_string()))
    }
}
