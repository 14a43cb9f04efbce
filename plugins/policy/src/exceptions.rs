//! PolicyExceptions, each of which excuses some objects from some policies until it expires.

use serde::Deserialize;
use trimtab_contract::kinds::Kind;
use trimtab_sdk::{Object, Selector, Severity, Time, Value, Violation};

use crate::findings::Findings;
use crate::request::Request;
use crate::spec::read_spec;
use crate::warnings::{Report, hint};
use crate::workloads::{Workload, makers_of};

pub const KIND: &str = "PolicyException";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ExceptionSpec {
    policies: Vec<String>,
    objects: Vec<ObjectsSpec>,
    reason: String,
    expires: String,
}

/// A name or a namespace may have `*` in it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ObjectsSpec {
    api_group: Option<String>,
    kind: Option<String>,
    namespace: Option<String>,
    name: Option<String>,
    #[serde(default)]
    selector: Value,
}

pub struct Exception {
    pub name: String,
    pub expires: Time,
    policies: Vec<String>,
    objects: Vec<(ObjectsSpec, Selector)>,
}

/// All that the object of a request counts as. A Pod counts as the workloads that made it, and a
/// workload as its Pods, so one exception holds for a file and for what a cluster makes of it.
pub struct Identity {
    namespace: String,
    aliases: Vec<Alias>,
}

struct Alias {
    group: String,
    kind: String,
    name: String,
    labels: Value,
}

impl Exception {
    pub fn new(object: &Object) -> Result<Self, String> {
        let ExceptionSpec { policies, objects, reason, expires } = read_spec(object)?;
        for (field, is_empty) in
            [("policies", policies.is_empty()), ("objects", objects.is_empty())]
        {
            if is_empty {
                return Err(format!("spec.{field}: at least one is needed"));
            }
        }
        if reason.trim().is_empty() {
            return Err("spec.reason: say why the exception is granted".into());
        }
        let expires = (expires.parse().or_else(|_| format!("{expires}T00:00:00Z").parse()))
            .map_err(|_| "spec.expires: it must be like 2030-01-31 or 2030-01-31T12:00:00Z")?;
        let objects = objects.into_iter().enumerate().map(|(at, spec)| {
            let selector = Selector::from_label_selector(&spec.selector)
                .map_err(|error| format!("spec.objects[{at}].selector: {error}"))?;
            let words = [&spec.api_group, &spec.kind, &spec.namespace, &spec.name];
            if selector.is_empty() && words.iter().all(|word| word.is_none()) {
                return Err(format!(
                    "spec.objects[{at}]: it is empty; for every object, write `name: \"*\"`"
                ));
            }
            Ok((spec, selector))
        });
        let objects = objects.collect::<Result<_, String>>()?;
        Ok(Self { name: object.name().to_owned(), expires, policies, objects })
    }

    /// Warns of each entry that names none of these policies, or misspells a known kind.
    pub fn check(&self, policies: &[&str], kinds: &[Kind], report: &mut Report) {
        for (at, pattern) in self.policies.iter().enumerate() {
            if !policies.iter().any(|name| is_like(name, pattern)) {
                let hint = hint(pattern, policies.iter().copied());
                let why = format!("it covers nothing, since no policy `{pattern}` is loaded{hint}");
                report.mistaken(format_args!("spec.policies[{at}]"), why);
            }
        }
        for (at, (spec, _)) in self.objects.iter().enumerate() {
            let Some(written) = &spec.kind else { continue };
            let is_meant =
                |it: &&Kind| it.id.kind.eq_ignore_ascii_case(written) || it.plural == *written;
            if let Some(meant) = kinds.iter().find(is_meant).filter(|it| it.id.kind != *written) {
                let why = format!("it covers nothing; did you mean `{}`?", meant.id.kind);
                report.mistaken(format_args!("spec.objects[{at}].kind"), why);
            }
        }
    }

    /// Returns whether it names the policy and the object, whatever the time.
    pub fn covers(&self, policy: &str, identity: &Identity) -> bool {
        let allows = |pattern: &Option<String>, word: &str| {
            pattern.as_ref().is_none_or(|pattern| is_like(word, pattern))
        };
        let names_it = |(spec, selector): &(ObjectsSpec, Selector)| {
            allows(&spec.namespace, &identity.namespace)
                && identity.aliases.iter().any(|alias| {
                    allows(&spec.api_group, &alias.group)
                        && allows(&spec.kind, &alias.kind)
                        && allows(&spec.name, &alias.name)
                        && selector.matches_labels(|key| alias.labels[key].as_str())
                })
        };
        self.policies.iter().any(|pattern| is_like(policy, pattern))
            && self.objects.iter().any(names_it)
    }
}

impl Identity {
    pub fn of(request: &Request, kinds: &[Kind]) -> Self {
        let old = request.old_object();
        let object = if request.object().is_null() { &old } else { request.object() };
        let (resource, metadata) = (&request.resource, &object["metadata"]);
        // The object of a subresource, such as `exec`, has a kind of its own.
        let kind =
            kinds.iter().find(|it| it.id.group == resource.group && it.plural == resource.resource);
        let kind = kind.map(|kind| &*kind.id.kind).or(object["kind"].as_str()).unwrap_or_default();
        let names =
            [Some(request.name()), metadata["name"].as_str(), metadata["generateName"].as_str()];
        let name = names.into_iter().flatten().find(|name| !name.is_empty()).unwrap_or_default();
        let alias = |group: &str, kind: &str, name: &str, labels: &Value| Alias {
            group: group.to_owned(),
            kind: kind.to_owned(),
            name: name.to_owned(),
            labels: labels.clone(),
        };
        let mut aliases = vec![alias(&resource.group, kind, name, &metadata["labels"])];
        for (maker, name) in makers_of(object) {
            aliases.push(alias(maker.group, maker.kind, name, &metadata["labels"]));
        }
        if let Some(workload) = Workload::of(request) {
            // A selector goes by the template's labels, since only those reach the Pods.
            let labels = &workload.template_in(object)["metadata"]["labels"];
            aliases.iter_mut().for_each(|alias| alias.labels = labels.clone());
            aliases.push(alias("", "Pod", &format!("{name}-"), labels));
        }
        Self { namespace: request.namespace_name().to_owned(), aliases }
    }
}

/// Takes out the violations that an exception covers. One that has expired warns of that.
pub fn excuse(exceptions: &[Exception], identity: &Identity, now: Time, findings: &mut Findings) {
    let mut expired = Vec::new();
    for (violation, value) in std::mem::take(&mut findings.violations) {
        let covering = exceptions.iter().filter(|it| it.covers(&violation.rule, identity));
        let (valid, lapsed): (Vec<_>, Vec<_>) = covering.partition(|it| now < it.expires);
        valid.iter().for_each(|exception| findings.note_exception(&exception.name));
        if !valid.is_empty() {
            continue;
        }
        for Exception { name, expires, .. } in lapsed {
            let message = format!("the exception `{name}` expired at {expires}");
            let warning = (Violation::new(Severity::Warn, &violation.rule, message), None);
            expired.extend(Some(warning).filter(|new| !expired.contains(new)));
        }
        findings.violations.push((violation, value));
    }
    findings.violations.extend(expired);
}

/// In the pattern, `*` stands for any text.
fn is_like(word: &str, pattern: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return word == pattern };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = word.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    between.is_some_and(|between| {
        middle.split('*').try_fold(between, |rest, part| Some(rest.split_once(part)?.1)).is_some()
    })
}
