//! Holds what came of a step against what the case expects.

use std::sync::Arc;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};
use trimtab_contract::outcome::Event;
use trimtab_contract::patch::merge_diff;
use trimtab_contract::{Object, ObjectKey};
use trimtab_core::store::{CachedObject, OWNERS, drop_empty_metadata, mark};

use super::Finding;
use super::format::{Case, Expect, ExpectedEvent, ExpectedFailure, Step};
use super::matching::{concealed, matches, project, shown, text_matches};
use super::run::Seen;
use super::world::World;

const MAX_LISTED: usize = 10;

pub struct Check<'a> {
    pub case: &'a Case,
    pub step: &'a Step,
    pub world: &'a World,
    pub seen: &'a Seen,
}

impl Check<'_> {
    pub fn all(&self) -> Result<Vec<Finding>> {
        let nothing = Expect::default();
        let expect = match &self.step.expect {
            Some(expect) if expect.is_blank() => return Ok(vec![self.blank()]),
            expect => expect.as_ref().unwrap_or(&nothing),
        };
        let mut findings = self.failures(expect.failures.as_deref().unwrap_or_default())?;
        for (index, object) in expect.objects.iter().enumerate() {
            findings.extend(self.object(self.at("objects", index), object));
        }
        for (index, name) in expect.absent.iter().enumerate() {
            findings.extend(self.absence(self.at("absent", index), name)?);
        }
        if let Some(events) = &expect.events {
            findings.extend(self.events(events)?);
        }
        if let Some(verdict) = &expect.verdict {
            let at = self.step.at("expect.verdict");
            // A failure denies the request too, and must not pass for the denial that was meant.
            if let (None, Some(why)) = (&verdict.failure, self.seen.verdict["failure"].as_str()) {
                findings.push(Finding::new(&at, format!("the plugin failed: {why}")));
            }
            let mut differing = self.compare(at, "the verdict", &self.seen.verdict);
            let violations = self.seen.verdict["violations"].as_array().into_iter().flatten();
            let lines = violations.map(|it| format!("{}: {}", it["rule"], it["message"]));
            differing
                .iter_mut()
                .for_each(|finding| finding.notes = listed("violation", lines.clone()));
            findings.extend(differing);
        }
        Ok(findings)
    }

    fn at(&self, list: &str, index: usize) -> String {
        self.step.at(&format!("expect.{list}[{index}]"))
    }

    fn resolve(&self, at: &str, name: &str) -> Result<ObjectKey> {
        self.world.resolve(name).map_err(|error| self.case.file.error(at, error))
    }

    fn compare(&self, at: String, what: &str, actual: &Value) -> Option<Finding> {
        let (expected, secrets) = (self.case.file.value(&at), &self.seen.secrets);
        (!matches(expected, actual)).then(|| {
            let found = project(expected, actual);
            let tells_no_secret = concealed(&found, expected, secrets) == found;
            Finding {
                diff: Some(shown(expected, &found, secrets)),
                mend: tells_no_secret.then_some(found),
                ..Finding::new(at, format!("after {}, {what} is not as expected", self.step))
            }
        })
    }

    fn object(&self, at: String, expected: &Value) -> Option<Finding> {
        let key = self.world.key_of(&expected.clone().into());
        let Some(live) = self.world.store.object(&key) else {
            let notes = listed("there is", self.world.names_of(&key.group_kind()).into_iter());
            let message = format!("after {}, {key} does not exist", self.step);
            return Some(Finding { notes, ..Finding::new(at, message) });
        };
        let mut actual = live.parse();
        if actual.is("", "Secret") {
            let decoded = |(key, value): (&String, &Value)| {
                let bytes = BASE64_STANDARD.decode(value.as_str()?).ok()?;
                Some((key.clone(), Value::from(String::from_utf8_lossy(&bytes))))
            };
            let values = actual["data"].as_object().into_iter().flatten().filter_map(decoded);
            let values: Value = values.collect();
            actual.set("/stringData", values);
        }
        self.compare(at, &key.to_string(), &actual)
    }

    fn absence(&self, at: String, name: &str) -> Result<Option<Finding>> {
        let key = self.resolve(&at, name)?;
        Ok(self.world.store.object(&key).map(|live| {
            let (object, step) = (live.parse(), self.step);
            let finalizers = object.finalizers().filter(|_| live.is_deleting()).map(str::to_owned);
            let notes = listed("its deletion waits for the finalizer", finalizers);
            Finding {
                notes,
                ..Finding::new(at, format!("after {step}, {key} exists, and should not"))
            }
        }))
    }

    fn events(&self, expected: &[ExpectedEvent]) -> Result<Vec<Finding>> {
        let (emitted, step, mut findings) = (&self.seen.events, self.step, Vec::new());
        if expected.is_empty() && !emitted.is_empty() {
            let message = format!("{step} should have caused no event");
            findings.push(Finding::new(step.at("expect.events"), message));
        }
        for (index, wanted) in expected.iter().enumerate() {
            let at = self.at("events", index);
            let subject =
                wanted.subject.as_ref().map(|name| self.resolve(&at, name)).transpose()?;
            let alike = emitted.iter().filter(|(of, event)| {
                subject.as_ref().is_none_or(|subject| subject == of)
                    && text_matches(&wanted.reason, &event.reason)
                    && wanted.warning.is_none_or(|warning| warning == event.warning)
            });
            let messages: Vec<_> = alike.map(|(_, event)| event.message.as_str()).collect();
            let missing = format!("{step} caused no such {} event", wanted.reason);
            findings.extend(self.among(at, wanted.message.as_deref(), &messages, missing));
        }
        let line = |(subject, event): &(_, Event)| {
            format!("{subject}: {}: {}", event.reason, event.message)
        };
        if let Some(last) = findings.last_mut() {
            last.notes = listed("event on", emitted.iter().map(line));
        }
        Ok(findings)
    }

    fn failures(&self, expected: &[ExpectedFailure]) -> Result<Vec<Finding>> {
        let (failing, step) = (&self.seen.failing.0, self.step);
        let (mut findings, mut excused) = (Vec::new(), Vec::new());
        for (index, wanted) in expected.iter().enumerate() {
            let at = self.at("failures", index);
            let subject = self.resolve(&at, &wanted.subject)?;
            let own = failing.iter().filter(|((of, _), _)| *of == subject);
            let messages: Vec<_> = own.map(|(_, why)| why.as_str()).collect();
            let missing = format!("after {step}, {subject} should be failing, and is not");
            findings.extend(self.among(at, wanted.message.as_deref(), &messages, missing));
            excused.push(subject);
        }
        for ((subject, plugin), why) in failing.iter().filter(|((of, _), _)| !excused.contains(of))
        {
            let message = format!("after {step}, plugin {plugin} fails on {subject}: {why}");
            findings.push(Finding::new(step.at(""), message));
        }
        Ok(findings)
    }

    /// Looks for the `message` of the entry at `at`, or if it has none, for any.
    fn among(
        &self,
        at: String,
        pattern: Option<&str>,
        messages: &[&str],
        missing: String,
    ) -> Option<Finding> {
        let Some(first) = messages.first() else { return Some(Finding::new(at, missing)) };
        match messages.iter().any(|text| pattern.is_none_or(|pattern| text_matches(pattern, text)))
        {
            true => None,
            false => self.compare(format!("{at}.message"), "the message", &json!(first)),
        }
    }

    /// An empty `expect` fails, and is mended with what the plugins did in this step.
    fn blank(&self) -> Finding {
        let (Seen { before, events, failing, verdict, secrets, .. }, store) =
            (self.seen, &self.world.store);
        let mut objects = store.objects();
        objects.retain(|(key, now)| before.get(key).is_none_or(|then| !Arc::ptr_eq(then, now)));
        let objects = objects.iter().map(|(key, now)| written_part(before.get(key), now));
        let gone = before.keys().filter(|key| store.object(key).is_none());
        let events = events.iter().map(|(subject, Event { reason, message, .. })| {
            json!({"subject": subject.to_string(), "reason": reason, "message": message})
        });
        let failures = (failing.0.iter())
            .map(|((subject, _), why)| json!({"subject": subject.to_string(), "message": why}));
        let mut filled = json!({"events": events.collect::<Value>()});
        let lists: [(_, Vec<Value>); 3] = [
            ("objects", objects.collect()),
            ("absent", gone.map(|key| key.to_string().into()).collect()),
            ("failures", failures.collect()),
        ];
        for (key, list) in lists.into_iter().filter(|(_, list)| !list.is_empty()) {
            filled[key] = list.into();
        }
        if let Some(fields) = verdict.as_object() {
            let said = fields.iter().filter(|(_, value)| !value.is_null());
            filled =
                json!({"verdict": said.map(|(k, v)| (k.clone(), v.clone())).collect::<Value>()});
        }
        let mend = Some(concealed(&filled, &Value::Null, secrets));
        let message = "this expects nothing; --update fills it in";
        Finding { mend, ..Finding::new(self.step.at("expect"), message) }
    }
}

/// An object's identity and what has changed in it, without the host's own bookkeeping.
fn written_part(before: Option<&Arc<CachedObject>>, after: &CachedObject) -> Value {
    let [before, after] = [before.map(Arc::as_ref), Some(after)].map(|side| {
        let mut object = side.map_or_else(|| json!({}).into(), CachedObject::comparable);
        object.remove(mark::POINTER);
        object.remove(OWNERS);
        drop_empty_metadata(&mut object);
        object
    });
    let mut part = Object::from(merge_diff(&before, &after).unwrap_or_default());
    for identity in ["/apiVersion", "/kind", "/metadata/namespace", "/metadata/name"] {
        if let Some(text) = after.text(identity) {
            part.set(identity, text);
        }
    }
    part.into()
}

fn listed(prefix: &str, lines: impl Iterator<Item = String>) -> Vec<String> {
    lines.take(MAX_LISTED).map(|line| format!("{prefix} {line}")).collect()
}
