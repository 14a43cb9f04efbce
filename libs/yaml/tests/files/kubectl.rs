//! We read what the real kubectl reads, and it reads what we write.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs, thread};

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};
use trimtab_yaml::{objects, to_string};

use crate::properties::any_value;
use crate::read;

const HEADER: &str = "apiVersion: example.com/v1\nkind: Sample\nmetadata: {name: sample}\n";

const SCALARS: &str = "y Y yes Yes YES yEs n N no No NO on On ON oN off Off OFF true True TRUE tRUE \
    false False FALSE 0 -0 +1 007 0644 -0644 089 0o17 0O17 0x1F 0X1f -0x1f 0x 0xG 0x-1 0b101 -0b101 \
    0b-1 0b2 1_000 1__0 1_ _1 -_1 0_7 1.0 1.10 1. .5 -.5 +.5 .5_0 ._5 .5_ 1_0.5 1e3 1E3 1e+3 1e-7 \
    1.5e300 1e999 1e e3 12e03 123456e7 -0.0 0.1 100000.5 1234567.5 0.00001 3.141592653589793238 \
    1e18 1e21 9007199254740993 9223372036854775807 -9223372036854775808 -9223372036854775809 \
    123456789012345678901234567890 1.2.3 1,000 1:30 190:20:30 2001-12-14 2001-12-14T21:59:43.10-05:00 \
    500m 1Gi inf -inf +Infinity nan .iNf 0x1p-2 = + . nULL";

/// These cannot be keys.
const VALUES: &str = "~ null Null NULL << 9223372036854775808 18446744073709551615 \
    18446744073709551616 0xFFFFFFFFFFFFFFFF -0xFFFFFFFFFFFFFFFF";

const STRUCTURES: &[&str] = &[
    "{a: 1, a: 2, b: {c: 1}, b: {d: 2}}",
    "[&x {a: 1, b: 1}, {a: 2, <<: *x}, {<<: *x, a: 2}, {'<<': *x}, {!!merge <<: *x}]",
    "[&x {a: 1}, &y {a: 2, b: 2}, {<<: [*x, *y]}, {<<: *x, <<: *y}, {<<: {c: 3}}]",
    "[&x a, {*x : 1}, &x b, *x, &y [&z [*x], *z], *y]",
    "[!!str 1, !!int '1', !!float 1, !!bool 'yes', !!null '', !custom 1, ! 1, !!binary aGk=]",
    "[!!timestamp 2001-12-14, !!set {a, b}, !!str , !<tag:yaml.org,2002:int> '1']",
    "{.inf: 1, -.inf: 2, .nan: 3}",
    "['1', \"yes\", 'it''s', \"\\x41\\u00e9\\e\\0\\N\\_\", a#b, a:b]",
    "\n  a: |+\n    x\n\n  b: >-\n    x\n    y\n\n    z\n  c: |2\n      x\n  d: x\n    y\n  e:",
    "\n  a: [\n  1,\n  ]\n  b: \"x\n  y\"\n  c: {d: 1,\n e: 2}",
    "\n  a:\t1\n  b: 'x' # comment\n  c: \"x\\\n    y\"",
    "\n  a: |\n  b: |\n    # text\n  # comment\n  c: >\n\n    x\n     y\n",
    "|\n  no line break at the end",
];

/// Names a port of ours that refuses every request. gcloud's kubectl asks for the server's version
/// even with `--local`, and would ask whatever is on port 8080 if no server were named.
static KUBECONFIG: LazyLock<String> = LazyLock::new(|| {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            stream.write_all(b"HTTP/1.0 404 Not Found\r\n\r\n").ok();
        }
    });
    to_string(&json!({
        "clusters": [{"name": "none", "cluster": {"server": server}}],
        "contexts": [{"name": "none", "context": {"cluster": "none"}}],
        "current-context": "none",
    }))
});

struct Kubectl(PathBuf);

impl Kubectl {
    fn find() -> Option<Self> {
        let folders = ["KUBEBUILDER_ASSETS", "PATH"].into_iter().filter_map(env::var_os);
        let found = folders
            .flat_map(|folders| env::split_paths(&folders).collect::<Vec<_>>())
            .map(|folder| folder.join("kubectl"))
            .find(|program| program.is_file());
        if found.is_none() {
            assert!(env::var_os("CI").is_none(), "kubectl is missing, and CI must not skip");
            // Unlike `eprintln!`, this is not captured by the test harness.
            std::io::stderr().write_all(b"SKIPPED: kubectl is missing; run `make test`\n").unwrap();
            if let Some(list) = env::var_os("TRIMTAB_SKIPPED") {
                let mut list = fs::File::options().create(true).append(true).open(list).unwrap();
                list.write_all(b"kubectl\n").unwrap();
            }
        }
        found.map(Self)
    }

    /// Removing an absent label with `--local` changes nothing and needs no server.
    fn read(&self, file: &str) -> Result<Vec<Value>, String> {
        let home = tempfile::tempdir().unwrap();
        fs::write(home.path().join("file"), file).unwrap();
        fs::write(home.path().join("config"), &*KUBECONFIG).unwrap();
        let output = Command::new(&self.0)
            .args(["label", "--local", "-f", "file", "-o", "json", "absent-"])
            .current_dir(&home)
            .env_clear()
            .env("HOME", home.path())
            .env("KUBECONFIG", "config")
            .output()
            .unwrap();
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into());
        }
        let json = String::from_utf8(output.stdout).unwrap();
        let json = json.replace("label \"absent\" not found.\n", "");
        let objects = serde_json::Deserializer::from_str(&json).into_iter::<Value>();
        Ok(objects.map(Result::unwrap).collect())
    }

    fn assert_reads(&self, file: &str, expected: &[Value]) {
        let read = self.read(file).unwrap();
        assert_eq!(read.len(), expected.len());
        let content = |object: &Value| {
            let [version, kind, spec] = ["apiVersion", "kind", "spec"].map(|key| &object[key]);
            json!([version, kind, with_large_integers_as_floats(spec)])
        };
        let differences: Vec<_> = (read.iter().zip(expected))
            .filter(|(theirs, ours)| content(theirs) != content(ours))
            .map(|(theirs, ours)| format!("kubectl: {theirs}\nwe:      {ours}\n"))
            .collect();
        assert!(differences.is_empty(), "{}", differences.concat());
    }
}

/// Go prints a float below 1e21 in digits alone, which serde_json may take for a `u64`.
fn with_large_integers_as_floats(value: &Value) -> Value {
    match value {
        Value::Number(number) if !number.is_i64() => number.as_f64().into(),
        Value::Array(items) => items.iter().map(with_large_integers_as_floats).collect(),
        other => other.clone(),
    }
}

fn file_of(specs: impl Iterator<Item = String>) -> String {
    specs.map(|spec| format!("{HEADER}spec: {spec}")).collect::<Vec<_>>().join("\n---\n")
}

#[test]
fn scalars_keys_and_structures_mean_the_same() {
    let Some(kubectl) = Kubectl::find() else { return };
    let values = SCALARS.split(' ').chain(VALUES.split(' ')).map(|v| format!("\n- '{v}'\n- {v}"));
    let keys = SCALARS.split(' ').map(|key| format!("\n  {key}: '{key}'"));
    let file = file_of(values.chain(keys).chain(STRUCTURES.iter().map(|spec| spec.to_string())));
    kubectl.assert_reads(&file, &read(&file));
}

#[test]
fn json_and_lists_mean_the_same() {
    let Some(kubectl) = Kubectl::find() else { return };
    let file = r#"
        {"apiVersion": "example.com/v1", "kind": "SampleList", "items": [
          {"spec": [1.0, 1e3, -0, 0.5, 9223372036854775808, "\ud83d\ude00\/", {"a": 1, "a": 2}]},
          {"apiVersion": "v1", "kind": "Pod"}]}
        {"apiVersion": "example.com/v1", "kind": "Sample", "items": [{"spec": {"yes": "no"}}]}
        {"apiVersion": "v1", "kind": "List", "items": null}"#;
    assert_eq!(read(file).len(), 3);
    kubectl.assert_reads(file, &read(file));
}

#[test]
fn what_json_cannot_hold_is_refused_by_both() {
    let Some(kubectl) = Kubectl::find() else { return };
    for spec in [".inf", ".nan", "{~: 1}", "{[a]: 1}", "{<<: 1}", "!!int a", "&x [*x]"] {
        let file = format!("{HEADER}spec: {spec}");
        assert!(kubectl.read(&file).is_err(), "{spec}");
        assert!(objects(&file).any(|object| object.is_err()), "{spec}");
    }
}

#[test]
fn kubectl_reads_back_what_we_write() {
    let Some(kubectl) = Kubectl::find() else { return };
    let (mut runner, strategy) = (TestRunner::deterministic(), any_value());
    let random = (0..1000).map(|_| strategy.new_tree(&mut runner).unwrap().current());
    let lookalikes = SCALARS.split(' ').chain(VALUES.split(' ')).map(|text| json!({text: text}));
    let objects: Vec<_> = (lookalikes.chain(random))
        .map(|spec| json!({"apiVersion": "example.com/v1", "kind": "Sample", "spec": spec}))
        .collect();
    let file = objects.iter().map(to_string).collect::<Vec<_>>().join("---\n");
    kubectl.assert_reads(&file, &objects);
}
