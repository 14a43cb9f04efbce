//! Sends the same generated writes to the model and to a real kube-apiserver.
//!
//! Each step starts from the server's last answer, so that the model sees the defaults that it
//! cannot make. `PROPTEST_CASES` is the number of objects, and `PROPTEST_RNG_SEED` varies them.

use std::collections::BTreeMap;
use std::env;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use trimtab_contract::Object;
use trimtab_contract::kinds::{self, Kind};
use trimtab_model::{ManagedFields, Schemas, WriteOptions, WrittenPart, decode};

use self::compare::{conflicts_in, managers_differ, objects_differ, split};
use self::generate::Generator;
use self::support::cluster::{self, Cluster};

mod compare;
mod generate;

#[path = "../../../../tests/support"]
#[allow(dead_code, unused_imports, reason = "the host's tests use the rest")]
mod support {
    pub mod cluster;
}

const STEPS: usize = 10;
const MANAGERS: [&str; 3] = ["a", "b", "c"];
/// The server counts this up in a DaemonSet, after it has settled who owns what.
const TEMPLATE_GENERATION: &str = "/metadata/annotations/deprecated.daemonset.template.generation";

#[test]
fn applies_and_updates_give_what_the_server_gives() {
    let Some(cluster) = Cluster::start_without_controllers() else { return };
    let number = |name, default| env::var(name).map_or(default, |text| text.parse().unwrap());
    let (cases, seed): (u64, u64) = (number("PROPTEST_CASES", 60), number("PROPTEST_RNG_SEED", 0));
    let file = trimtab_yaml::documents(include_str!("kinds.yaml")).next().unwrap().unwrap().value;

    let mut schemas = Schemas::default();
    let mut served: Vec<_> = kinds::built_in().collect();
    for (name, schema) in file["crds"].as_object().unwrap() {
        let mut crd = Object::from(cluster::crd("model.example", name));
        if !schema.is_null() {
            crd.set("/spec/versions/0/schema/openAPIV3Schema", schema.clone());
        }
        if name == "Plain" {
            crd.remove("/spec/versions/0/subresources");
        }
        cluster.install_crd(&crd);
        served.extend(Kind::from_crd(&crd));
        // The model must deduce for a kind with no schema what the server does for any value.
        if !schema.is_null() {
            schemas.define(&crd).unwrap();
        }
    }
    cluster.create(
        "/api/v1/namespaces/default/serviceaccounts",
        &json!({"metadata": {"name": "default"}}),
    );

    // Custom kinds come three times, since every field of theirs is compared exactly.
    let templates = file["kinds"].as_array().unwrap();
    let custom = templates.iter().filter(|it| it["apiVersion"] == "model.example/v1");
    let templates: Vec<_> = templates.iter().chain(custom.clone()).chain(custom).collect();
    let mut outcomes = BTreeMap::<&str, u64>::new();
    let mut failures = Vec::new();
    for (case, template) in (0..cases).zip(templates.iter().cycle()) {
        let mut template = Object::from((*template).clone());
        if template["metadata"].is_null() {
            template.set("/metadata", file["metadata"].clone());
        }
        template.set("/metadata/name", format!("case-{case}"));
        let kind = served.iter().find(|it| it.id.is(template.group(), template.kind())).unwrap();
        let is_built_in = kinds::is_built_in(template.group(), template.kind());
        let rng = StdRng::seed_from_u64(seed.rotate_left(32) ^ case);
        let mut sequence = Sequence {
            cluster: &cluster,
            schemas: &schemas,
            defaults: is_built_in.then_some(&file["defaults"]),
            has_status_subresource: !kind.status_versions.is_empty(),
            path: cluster.path_of(&template),
            template,
            generator: Generator { rng, may_repeat: false },
            live: None,
        };
        for step in 0..STEPS {
            match sequence.step() {
                Ok(outcome) => *outcomes.entry(outcome).or_default() += 1,
                Err(why) => {
                    failures.push(format!("{} of case {case}, step {step}: {why}", kind.id));
                    break;
                }
            }
        }
        cluster.request("PATCH", &sequence.path, Some(&json!({"metadata": {"finalizers": null}})));
        cluster.request("DELETE", &sequence.path, None);
    }
    println!("{outcomes:?}");
    let first = failures[..failures.len().min(20)].join("\n\n");
    assert!(failures.is_empty(), "{} differ with seed {seed}:\n{first}", failures.len());
    let invalid = outcomes.get("invalid").copied().unwrap_or(0);
    assert!(invalid * 5 <= outcomes.values().sum(), "too few steps were compared: {outcomes:?}");
}

/// The writes to one object.
struct Sequence<'a> {
    cluster: &'a Cluster,
    schemas: &'a Schemas,
    /// Only built-in kinds have any.
    defaults: Option<&'a Value>,
    has_status_subresource: bool,
    path: String,
    template: Object,
    generator: Generator,
    live: Option<(Object, Value)>,
}

impl Sequence<'_> {
    /// Returns what became of the write, or how the model differs.
    fn step(&mut self) -> Result<&'static str, String> {
        let rng = &mut self.generator.rng;
        let has_status = self.has_status_subresource && self.template.get("status").is_some();
        let has_managers = self.live.as_ref().is_some_and(|(_, entries)| entries[0].is_object());
        let part = match has_managers && has_status && rng.random_bool(0.25) {
            true => WrittenPart::Status,
            false => WrittenPart::main(self.has_status_subresource),
        };
        let manager = *MANAGERS.choose(rng).unwrap();
        let options = WriteOptions { schema: self.schemas.of(&self.template), manager, part };
        let (is_apply, force, forget) =
            (rng.random_bool(0.7), rng.random_bool(0.6), rng.random_bool(0.03));
        let is_custom = self.defaults.is_none();
        // Who owns the empty structs of a built-in kind that is created is up to their Go types.
        let is_apply = is_apply || (self.live.is_none() && !is_custom);
        self.generator.may_repeat = !is_apply;
        let mut sent = Object::from(self.generator.draw(&self.template));
        // The model's status subresource changes nothing else, and some built-in ones do.
        if part == WrittenPart::Status {
            let identity = json!({
                "apiVersion": sent.api_version(),
                "kind": sent.kind(),
                "metadata": {"name": sent.name()},
            });
            sent = part.replaced(&identity.into(), sent);
        }
        // A Node, unlike other kinds, is created with its status.
        if sent.is("", "Node") && self.live.is_none() {
            sent.remove("/status");
        }
        if forget && is_custom && has_managers && part != WrittenPart::Status {
            let reset = json!({"metadata": {"managedFields": [{}]}});
            self.live = Some(split(self.cluster.patch(&self.path, &reset)));
        }
        let before = self.live.clone();
        let result = match is_apply {
            true => self.apply(options, &sent, force),
            false => {
                if before.is_some() && part != WrittenPart::Status {
                    self.generator.remove_some(&self.template, &mut sent);
                }
                self.update(options, &sent)
            }
        };
        result.map_err(|why| {
            let (live, entries) = before.unwrap_or_default();
            let write = format!("{manager} to {part:?}, apply: {is_apply}, force: {force}");
            format!("{why}\n{write}\nsent: {}\nlive: {}\nmanagers: {entries}", *sent, *live)
        })
    }

    fn apply(
        &mut self,
        options: WriteOptions,
        sent: &Object,
        force: bool,
    ) -> Result<&'static str, String> {
        let (live, entries) = self.live.clone().unwrap_or_default();
        let mut managed = ManagedFields::from_value(&entries);
        let modelled = managed.apply(options, &live, sent, force);
        let url = format!("{}&force={force}", self.url(options));
        let response =
            self.cluster.respond("PATCH", &url, "application/apply-patch+yaml", &sent.to_string());
        let mut response = response.unwrap();
        let answer = serde_json::from_reader(response.body_mut().as_reader()).unwrap();
        match (response.status().as_u16(), modelled) {
            (200 | 201, Ok(object)) => {
                self.compare(Some(&object), &managed, answer).map(|()| "applied")
            }
            (409, Err(conflicts)) if conflicts.0 == conflicts_in(&answer) => Ok("conflict"),
            (422, Ok(_)) => Ok(invalid(&answer)),
            (code, Ok(_)) => Err(format!("only the model applies: {code} {answer}")),
            (code, Err(conflicts)) => Err(format!("{conflicts}, but {code} {}", answer["message"])),
        }
    }

    fn update(&mut self, options: WriteOptions, sent: &Object) -> Result<&'static str, String> {
        let (code, answer) = match self.live {
            Some(_) => self.cluster.request("PATCH", &self.url(options), Some(sent)),
            None => {
                let collection = self.path.rsplit_once('/').unwrap().0;
                let url = format!("{collection}?fieldManager={}", options.manager);
                self.cluster.request("POST", &url, Some(sent))
            }
        };
        match code {
            200 | 201 => {}
            422 => return Ok(invalid(&answer)),
            _ => return Err(format!("{code} {answer}")),
        }
        // An updater owns the defaults that its write brings, so the model is given those too.
        let mut stored = split(answer.clone()).0;
        let Some((live, entries)) = &self.live else {
            return self
                .compare(None, &ManagedFields::created(options, &stored), answer)
                .map(|()| "created");
        };
        let mut managed = ManagedFields::from_value(entries);
        if let Some(generation) = live.pointer(TEMPLATE_GENERATION) {
            stored.set(TEMPLATE_GENERATION, generation.clone());
        }
        managed.update(options, live, &stored);
        let mut patched = live.clone();
        json_patch::merge(&mut patched, sent);
        decode(options.schema, &mut patched);
        let object = options.part.replaced(live, patched);
        self.compare(Some(&object), &managed, answer).map(|()| "updated")
    }

    fn compare(
        &mut self,
        object: Option<&Object>,
        managed: &ManagedFields,
        answer: Value,
    ) -> Result<(), String> {
        let (stored, entries) = split(answer);
        let mut found = managers_differ(managed, &entries);
        if let Some(mut object) = object.cloned() {
            if let Some(namespace) = stored.namespace() {
                object.set("/metadata/namespace", namespace);
            }
            found.extend(objects_differ(&object, &stored, self.defaults));
        }
        self.live = Some((stored, entries));
        if found.is_empty() { Ok(()) } else { Err(found.join("\n")) }
    }

    fn url(&self, options: WriteOptions) -> String {
        let subresource = if options.part == WrittenPart::Status { "/status" } else { "" };
        format!("{}{subresource}?fieldManager={}", self.path, options.manager)
    }
}

/// The model does not validate, so such a step is not compared.
fn invalid(refusal: &Value) -> &'static str {
    println!("invalid: {}", refusal["message"]);
    "invalid"
}
