//! A scratch folder in which the real binary runs.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, thread};

use serde_json::{Value, json};
use tempfile::TempDir;
use trimtab_load::{FileProvider, LoadedPlugin, Loader, PluginSources, Trust};
use trimtab_wasm::Compiler;

use super::guests::guest;

pub const NOW: &str = "2030-01-01T00:00:00Z";

pub struct Project {
    folder: TempDir,
}

/// How a command ended.
#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    #[expect(clippy::new_without_default, reason = "it makes a folder")]
    pub fn new() -> Self {
        Self { folder: TempDir::new().unwrap() }
    }

    /// The compile cache that all tests share.
    pub fn cache() -> PathBuf {
        Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Writes the objects as JSON Lines.
    pub fn write_objects(&self, name: &str, objects: &[Value]) -> PathBuf {
        self.write(name, objects.iter().map(|object| format!("{object}\n")).collect::<String>())
    }

    /// Writes `trimtab.yaml` with these entries under `plugins`.
    pub fn configure(&self, plugins: Value) {
        self.write("trimtab.yaml", json!({"plugins": plugins}).to_string());
    }

    /// Loads the built-ins into this process, with `trimtab.yaml` if there is one.
    pub fn load(&self) -> Vec<LoadedPlugin> {
        let config_file = Some(self.path("trimtab.yaml")).filter(|file| file.exists());
        let sources = PluginSources { config_file, ..trimtab::builtins::sources() };
        let program = env!("CARGO_BIN_EXE_trimtab").into();
        let compiler = Compiler { program, memory: Compiler::DEFAULT_MEMORY };
        let loader = Loader::new(Some(Self::cache()), compiler, Trust::Full).unwrap();
        loader.load_all(&mut FileProvider::new(sources)).unwrap()
    }

    /// The binary, in this folder, with no cluster.
    pub fn command(&self, args: &[&str]) -> Command {
        self.command_of(env!("CARGO_BIN_EXE_trimtab"), args)
    }

    pub fn command_of(&self, binary: &str, args: &[&str]) -> Command {
        let mut command = Command::new(binary);
        command.current_dir(self.folder.path()).args(args);
        command.env("TRIMTAB_CACHE_DIR", Self::cache());
        command.env("KUBECONFIG", self.path("no-kubeconfig"));
        for inherited in ["KUBERNETES_SERVICE_HOST", "CLICOLOR_FORCE", "NO_COLOR"] {
            command.env_remove(inherited);
        }
        command
    }

    /// Runs a command line that is split at spaces.
    pub fn trimtab(&self, line: &str) -> Output {
        self.pipe(line, "")
    }

    pub fn pipe(&self, line: &str, stdin: &str) -> Output {
        Output::of(&mut self.command(&line.split_whitespace().collect::<Vec<_>>()), stdin)
    }

    /// `trimtab run` on these objects at [`NOW`], with `trimtab.yaml` if there is one.
    pub fn run(&self, objects: &[Value], flags: &str) -> Output {
        self.write_objects("objects.jsonl", objects);
        let config = if self.path("trimtab.yaml").exists() { "-c trimtab.yaml" } else { "" };
        self.trimtab(&format!("run -f objects.jsonl --now {NOW} {config} {flags}"))
    }
}

/// A configuration entry for the probe, whose `config` is its manifest. Unless that says otherwise,
/// it reconciles [`probed`] objects and may patch them.
pub fn probe(manifest: Value) -> Value {
    let mut config = json!({
        "reconciles": [{"group": "test.example", "kind": "Probe", "finalizer": true}],
        "writes": [{"group": "test.example", "kind": "Probe", "verbs": ["patch"]}],
    });
    json_patch::merge(&mut config, &manifest);
    json!({"source": guest("probe"), "grants": "requested", "config": config})
}

/// A subject whose `spec` is the probe's script.
pub fn probed(name: &str, script: Value) -> Value {
    json!({"apiVersion": "test.example/v1", "kind": "Probe", "metadata": {"name": name}, "spec": script})
}

impl Output {
    pub fn of(command: &mut Command, stdin: &str) -> Self {
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        let output = thread::scope(|scope| {
            // The command may well end without reading it.
            scope.spawn(move || input.write_all(stdin.as_bytes()).ok());
            child.wait_with_output().unwrap()
        });
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
        Self { code: output.status.code().unwrap_or(-1), stdout, stderr }
    }

    #[track_caller]
    pub fn fine(self) -> Self {
        self.exits(0, &[])
    }

    /// Asserts the exit status, and that stderr has each of these texts.
    #[track_caller]
    pub fn exits(self, code: i32, texts: &[&str]) -> Self {
        let Self { stdout, stderr, .. } = &self;
        assert_eq!(self.code, code, "stdout:\n{stdout:.4000}\nstderr:\n{stderr:.4000}");
        for text in texts {
            assert!(stderr.contains(text), "no `{text}` in stderr:\n{stderr:.4000}");
        }
        self
    }

    /// Asserts that stdout has each of these texts, in this order.
    #[track_caller]
    pub fn prints(self, texts: &[&str]) -> Self {
        let mut rest = self.stdout.as_str();
        for text in texts {
            let Some((_, after)) = rest.split_once(text) else {
                panic!("no `{text}` at its place in stdout:\n{:.4000}", self.stdout);
            };
            rest = after;
        }
        self
    }

    /// Asserts that neither stream has this text.
    #[track_caller]
    pub fn hides(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "`{text}` in {self:#?}"
        );
        self
    }

    /// stdout as a sequence of JSON documents.
    pub fn documents(&self) -> Vec<Value> {
        serde_json::Deserializer::from_str(&self.stdout).into_iter().map(Result::unwrap).collect()
    }

    /// The items of the List on stdout.
    pub fn items(&self) -> Vec<Value> {
        self.documents()[0]["items"].as_array().unwrap().clone()
    }

    /// One item of the List on stdout, or null.
    pub fn item(&self, kind: &str, name: &str) -> Value {
        let is_it = |item: &Value| item["kind"] == kind && item["metadata"]["name"] == name;
        self.items().into_iter().find(is_it).unwrap_or_default()
    }
}
