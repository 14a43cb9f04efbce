//! The case file. Users store it, so version 1 can only be added to.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use trimtab_contract::admission::Severity;
use trimtab_contract::{Time, decode, parse_duration};
use trimtab_core::files::{Input, Origin};
use trimtab_load::config::PluginEntry;
use trimtab_load::input;

use super::recording::Call;

pub(super) const CASE_VERSION: u64 = 1;
/// 2030-01-01T00:00:00Z.
const START: Time = Time::from_unix_ms(1_893_456_000_000);
/// Finding a line reads the whole file, so later items of a list go by the line of this one.
const MAX_LOCATED_ITEMS: usize = 50;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Written {
    case_version: u64,
    name: Option<String>,
    plugin: String,
    #[serde(default)]
    config: Value,
    config_files: Option<BTreeMap<String, PathBuf>>,
    alongside: Option<BTreeMap<String, Value>>,
    now: Option<Time>,
    #[serde(default)]
    assume_ready: bool,
    given: Option<Vec<Value>>,
    expect: Option<Expect>,
    steps: Option<Vec<WrittenStep>>,
    call: Option<Call>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenStep {
    apply: Option<Vec<Value>>,
    patch: Option<Vec<Value>>,
    delete: Option<Vec<String>>,
    advance: Option<String>,
    admit: Option<Admit>,
    expect: Option<Expect>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Admit {
    pub object: Option<Value>,
    pub old_object: Option<Value>,
    pub user_info: Option<Value>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Expect {
    pub objects: Vec<Value>,
    pub absent: Vec<String>,
    pub events: Option<Vec<ExpectedEvent>>,
    pub failures: Option<Vec<ExpectedFailure>>,
    pub verdict: Option<ExpectedVerdict>,
    /// Of a recorded call.
    result: Option<Value>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ExpectedEvent {
    pub subject: Option<String>,
    pub reason: String,
    pub message: Option<String>,
    pub warning: Option<bool>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ExpectedFailure {
    pub subject: String,
    pub message: Option<String>,
}

/// Only its keys are checked here. It is matched as it was written, where `null` means absent.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct ExpectedVerdict {
    allowed: bool,
    violations: Option<Vec<ExpectedViolation>>,
    audit_annotations: Option<Value>,
    object: Option<Value>,
    pub failure: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ExpectedViolation {
    rule: Option<String>,
    severity: Option<Severity>,
    message: Option<String>,
    reason: Option<String>,
    field: Option<String>,
}

pub struct Case {
    pub file: CaseFile,
    pub name: String,
    /// Each plugin with what the case says of its configuration. The one under test is first.
    pub plugins: Vec<(String, PluginEntry)>,
    pub(super) now: Time,
    pub(super) assume_ready: bool,
    /// The first is what is given.
    pub(super) steps: Vec<Step>,
    /// A recording has this in place of steps.
    pub(super) call: Option<Call>,
}

pub struct CaseFile {
    pub path: PathBuf,
    /// `--update` edits these, so that a byte order mark stays.
    pub(super) bytes: Vec<u8>,
    text: String,
    pub(super) document: Value,
}

#[derive(Clone)]
pub(super) struct Step {
    pub index: usize,
    pub action: Action,
    pub expect: Option<Expect>,
}

#[derive(Clone)]
pub(super) enum Action {
    Given(Vec<Input>),
    Apply(Vec<Input>),
    Patch(Vec<Input>),
    Delete(Vec<String>),
    Advance(Duration),
    Admit(Box<Admit>),
}

/// The files at these paths that are meant as cases. In a folder, files of objects are not.
pub fn find(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let holds_objects = |file: &Path| {
        let text = input::read_text(file).unwrap_or_default();
        let first = trimtab_yaml::objects(&text).next();
        matches!(first, Some(Ok(first)) if first.value["kind"].is_string()
            && first.value["caseVersion"].is_null())
    };
    let mut cases = Vec::new();
    for path in paths {
        let mut files = input::files_at(path)?;
        files.retain(|file| file == path || !holds_objects(file));
        if files.is_empty() {
            bail!("{}: the folder holds no case", path.display());
        }
        cases.extend(files);
    }
    Ok(cases)
}

impl Case {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(path, input::read_file(path)?)
    }

    pub(super) fn parse(path: &Path, bytes: Vec<u8>) -> Result<Self> {
        let file = CaseFile::parse(path, bytes)?;
        // A later version may have keys that this one would take for mistakes.
        if let Some(other) = file.document["caseVersion"].as_u64().filter(|v| *v != CASE_VERSION) {
            let why = format!("it is version {other}, and this trimtab reads {CASE_VERSION}");
            return Err(file.error("caseVersion", why));
        }
        let written: Written =
            decode(&file.document).map_err(|error| file.error(&error.path, error.message))?;
        debug_assert_eq!(written.case_version, CASE_VERSION);

        file.check_recording(&written)?;

        let given = Action::Given(file.objects("given", written.given.unwrap_or_default())?);
        let mut steps = vec![Step { index: 0, action: given, expect: written.expect }];
        for step in written.steps.unwrap_or_default() {
            steps.push(file.step(steps.len(), step)?);
        }
        steps.iter().try_for_each(|step| file.check_expectations(step))?;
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
            call: written.call,
            file,
            plugins,
            steps,
        })
    }
}

impl CaseFile {
    fn parse(path: &Path, bytes: Vec<u8>) -> Result<Self> {
        let name = input::name_of(path);
        let text = input::decode_text(&name, &bytes)?.into_owned();
        let mut documents = trimtab_yaml::documents(&text).map(|one| input::located(&name, one));
        let first = documents.next().transpose()?;
        if let Some(second) = documents.next().transpose()? {
            bail!("{name}:{}: a second document starts here; a file holds one case", second.line);
        }
        drop(documents);
        match first.map(|first| first.value).filter(Value::is_object) {
            Some(document) => Ok(Self { path: path.to_owned(), bytes, text, document }),
            None => bail!("{name}:1: it is no case, which is a mapping with `caseVersion: 1`"),
        }
    }

    pub fn origin(&self, at: &str) -> Origin {
        let line = trimtab_yaml::line_of(&self.text, at).unwrap_or(1);
        Origin { file: input::name_of(&self.path), line }
    }

    pub(super) fn error(&self, at: &str, why: impl std::fmt::Display) -> anyhow::Error {
        let colon = if at.is_empty() { "" } else { ": " };
        anyhow!("{}: {at}{colon}{why}", self.origin(at))
    }

    /// What is written at a path whose keys are the format's own.
    pub(super) fn value(&self, at: &str) -> &Value {
        self.document.pointer(&pointer_of(at)).unwrap_or(&Value::Null)
    }

    fn beside(&self, path: impl AsRef<Path>) -> PathBuf {
        let folder = self.path.parent().filter(|folder| !folder.as_os_str().is_empty());
        folder.unwrap_or(Path::new(".")).join(path)
    }

    fn step(&self, index: usize, written: WrittenStep) -> Result<Step> {
        let WrittenStep { apply, patch, delete, advance, admit, expect } = written;
        let at = |key| path_in_step(index, key);
        let duration =
            |text: String| parse_duration(&text).map_err(|error| self.error(&at("advance"), error));
        let actions = [
            apply.map(|items| self.objects(&at("apply"), items).map(Action::Apply)),
            patch.map(|items| self.objects(&at("patch"), items).map(Action::Patch)),
            delete.map(|names| Ok(Action::Delete(names))),
            advance.map(|text| duration(text).map(Action::Advance)),
            admit.map(|admit| Ok(Action::Admit(Box::new(admit)))),
        ];
        let mut actions = actions.into_iter().flatten();
        let (Some(action), None) = (actions.next(), actions.next()) else {
            let why = "a step has exactly one of apply, patch, delete, advance and admit";
            return Err(self.error(&at(""), why));
        };
        Ok(Step { index, action: action?, expect })
    }

    fn objects(&self, at: &str, items: Vec<Value>) -> Result<Vec<Input>> {
        let (mut objects, mut origin) = (Vec::new(), Origin { file: Arc::from(""), line: 0 });
        for (index, item) in items.into_iter().enumerate() {
            if index < MAX_LOCATED_ITEMS {
                origin = self.origin(&format!("{at}[{index}]"));
            }
            match item {
                Value::String(path) => objects.extend(
                    input::read_objects(&[self.beside(path)])
                        .map_err(|error| error.context(origin.clone()))?,
                ),
                object => objects.push(Input::new(origin.clone(), object)?),
            }
        }
        match objects.iter().find(|object| object.reference.name.is_empty()) {
            Some(nameless) => bail!("{}: the object has no metadata.name", nameless.origin),
            None => Ok(objects),
        }
    }

    fn check_recording(&self, written: &Written) -> Result<()> {
        let Some(call) = &written.call else { return Ok(()) };
        let expects_a_result = |expect: &Expect| expect.result.is_some() && expect.is_blank();
        if written.given.is_some() || written.steps.is_some() || written.alongside.is_some() {
            Err(self.error("call", "a recording has no `given`, `steps` or `alongside`"))
        } else if call.subject.is_object() == call.request.is_object() {
            Err(self.error("call", "it needs either a `subject` or a `request`"))
        } else if !written.expect.as_ref().is_some_and(expects_a_result) {
            Err(self.error("expect", "a recording expects a `result`, and nothing else"))
        } else {
            Ok(())
        }
    }

    fn check_expectations(&self, step: &Step) -> Result<()> {
        let objects = step.expect.iter().flat_map(|expect| &expect.objects);
        if let Some(index) = objects.clone().position(|object| !object.is_object()) {
            let at = step.at(&format!("expect.objects[{index}]"));
            return Err(self.error(&at, "it is not an object, which is a mapping"));
        }
        self.objects(&step.at("expect.objects"), objects.cloned().collect())?;
        let has_result = step.expect.as_ref().is_some_and(|expect| expect.result.is_some());
        if has_result && self.document["call"].is_null() {
            return Err(self.error(&step.at("expect.result"), "only a recording has a result"));
        }
        let has_verdict = step.expect.as_ref().is_some_and(|expect| expect.verdict.is_some());
        let is_blank = step.expect.as_ref().is_some_and(Expect::is_blank);
        match &step.action {
            Action::Admit(_) if !has_verdict && !is_blank => {
                Err(self.error(&step.at("admit"), "the step needs an `expect` with a `verdict`"))
            }
            Action::Admit(_) => Ok(()),
            _ if has_verdict => {
                Err(self.error(&step.at("expect.verdict"), "only an `admit` step has a verdict"))
            }
            _ => Ok(()),
        }
    }
}

impl Expect {
    pub fn is_blank(&self) -> bool {
        self.objects.is_empty()
            && self.absent.is_empty()
            && self.events.is_none()
            && self.failures.is_none()
            && self.verdict.is_none()
    }
}

impl Step {
    /// The path of one of its keys in the case, or with an empty key, its own.
    pub fn at(&self, key: &str) -> String {
        path_in_step(self.index, key)
    }

    pub fn changes_objects(&self) -> bool {
        !matches!(self.action, Action::Advance(_) | Action::Admit(_))
    }
}

impl std::fmt::Display for Step {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let names = |inputs: &[Input]| {
            inputs.iter().map(|input| input.reference.to_string()).collect::<Vec<_>>().join(", ")
        };
        let action = match &self.action {
            Action::Given(_) => return f.write_str("the start"),
            Action::Apply(inputs) => format!("apply {}", names(inputs)),
            Action::Patch(inputs) => format!("patch {}", names(inputs)),
            Action::Delete(names) => format!("delete {}", names.join(", ")),
            Action::Advance(time) => {
                format!("advance {}", trimtab_contract::format_duration(*time))
            }
            Action::Admit(_) => "admit".to_owned(),
        };
        write!(f, "step {} ({action})", self.index)
    }
}

fn path_in_step(index: usize, key: &str) -> String {
    match (index.checked_sub(1), key) {
        (None, "") => "given".to_owned(),
        (None, key) => key.to_owned(),
        (Some(index), "") => format!("steps[{index}]"),
        (Some(index), key) => format!("steps[{index}].{key}"),
    }
}

pub(super) fn pointer_of(at: &str) -> String {
    format!("/{}", at.replace(['.', '['], "/").replace(']', ""))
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
