//! Policy findings, which `trimtab check` makes in a child process. An audit lists a whole cluster,
//! so it runs only when the page asks, and its memory goes with it.

use std::ffi::OsString;
use std::io::{BufWriter, Write};
use std::process::{Command, Stdio};
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use serde_json::{Value, json};
use trimtab_core::clock::Clock;
use trimtab_core::store::memory::MemoryStore;

pub struct Audit {
    flags: Vec<OsString>,
    /// Audits run one at a time, under this lock.
    last: Mutex<Option<Findings>>,
}

struct Findings {
    json: Value,
    files: Option<Arc<MemoryStore>>,
}

impl Audit {
    pub fn new(flags: Vec<OsString>) -> Self {
        Self { flags, last: Mutex::default() }
    }

    pub fn findings(&self, files: Option<Arc<MemoryStore>>, again: bool) -> Value {
        let mut last = self.last.lock();
        let is_of_these =
            |it: &Findings| it.files.as_ref().map(Arc::as_ptr) == files.as_ref().map(Arc::as_ptr);
        let kept = last.take().filter(|it| !again && is_of_these(it));
        let found = kept.unwrap_or_else(|| {
            let (results, errors) = (self.check(files.as_deref()))
                .unwrap_or_else(|error| (Value::Null, vec![format!("cannot check: {error:#}")]));
            let json = json!({"time": Clock::system().now(), "results": results, "errors": errors});
            Findings { json, files }
        });
        last.insert(found).json.clone()
    }

    /// Returns what it printed, and the errors that it logged.
    fn check(&self, files: Option<&MemoryStore>) -> Result<(Value, Vec<String>)> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["check", "-o", "json", "--log-format", "json", "--log-level", "error"]);
        command.args(&self.flags).stdout(Stdio::piped()).stderr(Stdio::piped());
        match files {
            // On files nothing makes Pods, so their templates are judged.
            Some(_) => command.args(["--pod-templates", "-f", "-"]).stdin(Stdio::piped()),
            None => command.arg("--cluster").stdin(Stdio::null()),
        };
        let mut child = command.spawn()?;
        let input = child.stdin.take().zip(files);
        let output = std::thread::scope(|scope| {
            // If the child ends before it has read them, it says why.
            scope.spawn(|| input.map(|(pipe, store)| write_objects(pipe, store)));
            child.wait_with_output()
        })?;
        let log = String::from_utf8_lossy(&output.stderr);
        let message = |line: &str| {
            let logged = serde_json::from_str::<Value>(line).unwrap_or_default();
            logged["message"].as_str().unwrap_or(line).to_owned()
        };
        let results = serde_json::from_slice(&output.stdout).unwrap_or_default();
        Ok((results, log.lines().map(message).collect()))
    }
}

fn write_objects(pipe: impl Write, store: &MemoryStore) -> std::io::Result<()> {
    let mut out = BufWriter::new(pipe);
    store.objects().iter().try_for_each(|(_, object)| writeln!(out, "{}", object.json()))?;
    out.flush()
}
