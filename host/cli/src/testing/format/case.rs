//! Reads a case, and refuses one that could not mean what its author wanted.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use serde_json::Value;
use trimtab_contract::endpoints::{RESPONSE_HEADERS, check_path};
use trimtab_contract::{Time, decode, parse_duration};
use trimtab_core::files::{Input, Origin};
use trimtab_load::config::PluginEntry;
use trimtab_load::input;

use super::file::CaseFile;
use super::schema::{
    CASE_VERSION, Expect, RecordedCall, Script, ScriptedAnswer, WrittenCase, WrittenStep,
};
use super::step::{Step, StepAction, path_in_step};

/// A case that names no time starts at 2030-01-01T00:00:00Z.
const START: Time = Time::from_unix_ms(1_893_456_000_000);
/// Finding a line reads the whole file, so later items of a list go by the line of this one.
const MAX_LOCATED_ITEMS: usize = 50;

pub struct Case {
    pub file: CaseFile,
    pub name: String,
    /// Each plugin with what the case says of its configuration. The one under test is first.
    pub plugins: Vec<(String, PluginEntry)>,
    pub now: Time,
    pub assume_ready: bool,
    pub endpoints: Script,
    /// The first step is the case's `given`.
    pub steps: Vec<Step>,
    /// A recording has this in place of steps.
    pub call: Option<RecordedCall>,
}

impl Case {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(path, input::read_file(path)?)
    }

    fn parse(path: &Path, bytes: Vec<u8>) -> Result<Self> {
        let file = CaseFile::parse(path, bytes)?;
        // A later version may have keys that this one would take for mistakes.
        if let Some(other) = file.document["caseVersion"].as_u64().filter(|v| *v != CASE_VERSION) {
            let why = format!("it is version {other}, and this trimtab reads {CASE_VERSION}");
            return Err(file.error("caseVersion", why));
        }
        let written: WrittenCase =
            decode(&file.document).map_err(|error| file.error(&error.path, error.message))?;
        debug_assert_eq!(written.case_version, CASE_VERSION);

        check_recording(&file, &written)?;

        let given =
            StepAction::Given(read_objects(&file, "given", written.given.unwrap_or_default())?);
        let mut steps = vec![Step { index: 0, action: given, expect: written.expect }];
        for step in written.steps.unwrap_or_default() {
            steps.push(read_step(&file, steps.len(), step)?);
        }
        steps.iter().try_for_each(|step| check_expectations(&file, step))?;
        if steps.iter().all(|step| step.expect.is_none()) {
            let why = "the case expects nothing; add `expect: {}`, and --update fills it in";
            return Err(file.error("", why));
        }

        let config_files = written.config_files.unwrap_or_default().into_iter();
        let config_files = config_files.map(|(key, path)| (key, file.beside(path))).collect();
        let limits = written.call.as_ref().map(|call| call.limits).unwrap_or_default();
        let tested =
            PluginEntry { config: written.config, config_files, limits, ..Default::default() };
        let mut plugins = vec![(written.plugin, tested)];
        for (name, config) in written.alongside.unwrap_or_default() {
            if name == plugins[0].0 {
                return Err(file.error("alongside", format!("`{name}` is the case's own plugin")));
            }
            plugins.push((name, PluginEntry { config, ..Default::default() }));
        }
        let stem = || path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self {
            name: written.name.unwrap_or_else(stem),
            now: written.now.unwrap_or(START),
            assume_ready: written.assume_ready,
            endpoints: read_script(&file, "endpoints", written.endpoints.unwrap_or_default())?,
            call: written.call,
            file,
            plugins,
            steps,
        })
    }
}

fn read_step(file: &CaseFile, index: usize, written: WrittenStep) -> Result<Step> {
    let WrittenStep { apply, patch, delete, advance, admit, endpoints, expect } = written;
    let at = |key| path_in_step(index, key);
    let duration =
        |text: String| parse_duration(&text).map_err(|error| file.error(&at("advance"), error));
    let actions = [
        apply.map(|items| read_objects(file, &at("apply"), items).map(StepAction::Apply)),
        patch.map(|items| read_objects(file, &at("patch"), items).map(StepAction::Patch)),
        delete.map(|names| Ok(StepAction::Delete(names))),
        advance.map(|text| duration(text).map(StepAction::Advance)),
        admit.map(|admit| Ok(StepAction::Admit(Box::new(admit)))),
        endpoints.map(|it| read_script(file, &at("endpoints"), it).map(StepAction::Endpoints)),
    ];
    let mut actions = actions.into_iter().flatten();
    let (Some(action), None) = (actions.next(), actions.next()) else {
        let why = "a step has exactly one of apply, patch, delete, advance, admit and endpoints";
        return Err(file.error(&at(""), why));
    };
    Ok(Step { index, action: action?, expect })
}

fn read_script(file: &CaseFile, at: &str, script: Script) -> Result<Script> {
    script
        .iter()
        .try_for_each(|(name, list)| check_answers(file, &format!("{at}.{name}"), list))?;
    Ok(script)
}

fn check_answers(file: &CaseFile, at: &str, answers: &[ScriptedAnswer]) -> Result<()> {
    for (index, answer) in answers.iter().enumerate() {
        let at = format!("{at}[{index}]");
        check_path(&answer.path).map_err(|why| file.error(&at, why))?;
        let is_same = |it: &ScriptedAnswer| (it.method, &it.path) == (answer.method, &answer.path);
        let is_passed_on = |name: &String| RESPONSE_HEADERS.contains(&&*name.to_lowercase());
        if answers[..index].iter().any(is_same) {
            let why = "that request has an answer already; put a later answer under `then`";
            return Err(file.error(&at, why));
        } else if !(200..600).contains(&answer.status) {
            return Err(file.error(&at, "a status is from 200 to 599"));
        } else if !answer.headers.keys().all(is_passed_on) {
            let why = format!("a plugin gets only the headers {}", RESPONSE_HEADERS.join(", "));
            return Err(file.error(&at, why));
        }
        check_answers(file, &format!("{at}.then"), &answer.then)?;
    }
    Ok(())
}

fn read_objects(file: &CaseFile, at: &str, items: Vec<Value>) -> Result<Vec<Input>> {
    let mut objects = Vec::new();
    let mut origin = Origin { file: Arc::from(""), line: 0 };
    for (index, item) in items.into_iter().enumerate() {
        if index < MAX_LOCATED_ITEMS {
            origin = file.origin(&format!("{at}[{index}]"));
        }
        match item {
            Value::String(path) => objects.extend(
                input::read_objects(&[file.beside(path)])
                    .map_err(|error| error.context(origin.clone()))?,
            ),
            object => objects.push(Input::new(origin.clone(), object)?.with_source(&file.text)),
        }
    }
    match objects.iter().find(|object| object.reference.name.is_empty()) {
        Some(nameless) => bail!("{}: the object has no metadata.name", nameless.origin),
        None => Ok(objects),
    }
}

fn check_recording(file: &CaseFile, written: &WrittenCase) -> Result<()> {
    let Some(call) = &written.call else { return Ok(()) };
    let expects_a_result = |expect: &Expect| expect.result.is_some() && expect.is_blank();
    if written.given.is_some() || written.steps.is_some() || written.alongside.is_some() {
        Err(file.error("call", "a recording has no `given`, `steps` or `alongside`"))
    } else if written.endpoints.is_some() {
        Err(file.error("endpoints", "a recording has the answers among its `reads`"))
    } else if call.subject.is_object() == call.request.is_object() {
        Err(file.error("call", "it needs either a `subject` or a `request`"))
    } else if !written.expect.as_ref().is_some_and(expects_a_result) {
        Err(file.error("expect", "a recording expects a `result`, and nothing else"))
    } else {
        Ok(())
    }
}

fn check_expectations(file: &CaseFile, step: &Step) -> Result<()> {
    let objects = step.expect.iter().flat_map(|expect| &expect.objects);
    if let Some(index) = objects.clone().position(|object| !object.is_object()) {
        let at = step.at(&format!("expect.objects[{index}]"));
        return Err(file.error(&at, "it is not an object, which is a mapping"));
    }
    read_objects(file, &step.at("expect.objects"), objects.cloned().collect())?;
    let has_result = step.expect.as_ref().is_some_and(|expect| expect.result.is_some());
    if has_result && file.document["call"].is_null() {
        return Err(file.error(&step.at("expect.result"), "only a recording has a result"));
    }
    let has_verdict = step.expect.as_ref().is_some_and(|expect| expect.verdict.is_some());
    let is_blank = step.expect.as_ref().is_some_and(Expect::is_blank);
    match &step.action {
        StepAction::Admit(_) if !has_verdict && !is_blank => {
            Err(file.error(&step.at("admit"), "the step needs an `expect` with a `verdict`"))
        }
        StepAction::Admit(_) => Ok(()),
        _ if has_verdict => {
            Err(file.error(&step.at("expect.verdict"), "only an `admit` step has a verdict"))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn any_value() -> impl Strategy<Value = Value> {
        let key = "plugin|given|steps|expect|objects|absent|events|verdict|allowed|apply|patch|\
                   delete|advance|admit|object|apiVersion|kind|metadata|name|now|alongside|call";
        let leaf = prop_oneof![
            Just(Value::Null),
            any::<bool>().prop_map(Value::from),
            any::<i64>().prop_map(Value::from),
            "[a-z0-9é]{1,5}".prop_map(Value::from),
        ];
        leaf.prop_recursive(6, 40, 3, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                prop::collection::btree_map(key, inner, 0..3).prop_map(|map| json!(map)),
            ]
        })
    }

    const VALID: &str = "caseVersion: 1\nplugin: p\n\
        given: [{apiVersion: v1, kind: A, metadata: {name: a}}]\n\
        steps:\n- advance: 1s\n  expect: {objects: [{apiVersion: v1, kind: A, metadata: {name: a}}]}\n\
        - admit: {object: {}}\n  expect: {verdict: {allowed: true}}\n";

    fn is_read_or_located(bytes: Vec<u8>) -> bool {
        Case::parse(Path::new("no-such-folder/c.yaml"), bytes)
            .map_or_else(|error| error.to_string().starts_with("no-such-folder/c.yaml:"), |_| true)
    }

    proptest! {
        #[test]
        fn any_value_in_any_place_is_read_or_refused_with_its_place(
            place in "/given|/given/0|/given/0/metadata|/steps/0|/steps/0/advance|/steps/0/expect|\
                      /steps/0/expect/objects/0|/steps/1/admit|/steps/1/expect/verdict|/now|/call",
            value in any_value(),
        ) {
            let valid = Case::parse(Path::new("c.yaml"), VALID.into()).unwrap();
            let mut document = trimtab_contract::Object::from(valid.file.document);
            document.set(&place, value);
            prop_assert!(is_read_or_located(trimtab_yaml::to_string(&document).into()));
        }

        #[test]
        fn any_damage_is_read_or_refused_with_its_place(
            edits in prop::collection::vec((0..VALID.len(), any::<u8>()), 1..4),
        ) {
            let mut bytes = VALID.as_bytes().to_vec();
            edits.into_iter().for_each(|(at, byte)| bytes[at] = byte);
            prop_assert!(is_read_or_located(bytes));
        }
    }
}
