//! Compiles in a child process, so that no component can use up the host's memory, and all that
//! compiling took goes back to the system.
//!
//! The child is this program, run as `trimtab compile SETTINGS`. It reads a component from its input,
//! and writes the compiled code to its output.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Read, Write};
use std::os::unix::process::{ExitStatusExt, parent_id};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use parking_lot::{Condvar, Mutex};
use rustix::process::{Resource, Rlimit, Signal, setrlimit};
use serde::{Deserialize, Serialize};
use wasmtime::{Config, Engine};

use crate::host::Layout;
use crate::interface::NOT_VALID;
use crate::limits::Size;
use crate::snapshot;

/// The subcommand that calls [`compile_as_child`].
const SUBCOMMAND: &str = "compile";
const MEMORY_VARIABLE: &str = "TRIMTAB_COMPILE_MEMORY";
const MAX_CPU_SECONDS: u64 = 600;
const MEMORY_POLL: Duration = Duration::from_millis(5);
/// The child's exit statuses, beside success.
const INVALID: i32 = 3;
const OUT_OF_MEMORY: i32 = 4;

/// The program that compiles, and the memory that it may use.
#[derive(Clone)]
pub struct Compiler {
    pub program: PathBuf,
    pub memory: Size,
}

/// The component may well be sound, but this host cannot compile it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct CannotCompile(String);

#[derive(Clone, Copy, Serialize, Deserialize)]
struct ChildSettings {
    memory: Size,
    layout: Layout,
    is_parallel: bool,
}

/// Runs one child at a time, for the smallest component first.
pub(crate) struct CompileQueue {
    compiler: Compiler,
    state: Mutex<QueueState>,
    turn_ended: Condvar,
}

#[derive(Default)]
struct QueueState {
    is_busy: bool,
    /// The size of each component that waits, and a number that tells it from the rest.
    waiting: BTreeSet<(usize, u64)>,
    arrivals: u64,
    /// These digests went beyond a limit, and would do so again.
    too_large: HashMap<String, CannotCompile>,
}

pub(crate) struct Turn<'a>(&'a CompileQueue);

impl Compiler {
    pub const DEFAULT_MEMORY: Size = Size(1 << 30);

    /// Returns this very program, with the limit in `$TRIMTAB_COMPILE_MEMORY`.
    pub fn from_environment() -> Result<Self> {
        let given = std::env::var(MEMORY_VARIABLE).ok().filter(|text| !text.is_empty());
        let memory = given.map_or(Ok(Self::DEFAULT_MEMORY), |text| text.parse());
        let memory = memory.map_err(|why| anyhow!("{MEMORY_VARIABLE}: {why}"))?;
        // This link still leads to the running version once an upgrade has replaced its file.
        let program = match cfg!(target_os = "linux") {
            true => "/proc/self/exe".into(),
            false => std::env::current_exe()?,
        };
        Ok(Self { program, memory })
    }
}

impl CompileQueue {
    pub fn new(compiler: Compiler) -> Self {
        Self { compiler, state: Mutex::default(), turn_ended: Condvar::new() }
    }

    pub fn wait_for_turn(&self, size: usize) -> Turn<'_> {
        let mut state = self.state.lock();
        state.arrivals += 1;
        let place = (size, state.arrivals);
        state.waiting.insert(place);
        self.turn_ended
            .wait_while(&mut state, |state| state.is_busy || state.waiting.first() != Some(&place));
        state.waiting.remove(&place);
        state.is_busy = true;
        Turn(self)
    }

    /// Fails if this component has gone beyond a limit before.
    pub fn ensure_not_too_large(&self, digest: &str) -> Result<(), CannotCompile> {
        self.state.lock().too_large.get(digest).cloned().map_or(Ok(()), Err)
    }
}

impl Turn<'_> {
    pub fn compile(&self, wasm: &[u8], digest: &str, layout: Layout) -> Result<Vec<u8>> {
        let Compiler { program, memory } = &self.0.compiler;
        let run = |is_parallel| {
            let settings = ChildSettings { memory: *memory, layout, is_parallel };
            self.run_child(wasm, settings).map_err(|error| {
                CannotCompile(format!("cannot run {} to compile it: {error}", program.display()))
            })
        };
        let mut output = run(true)?;
        // Each thread holds a function, so one thread may fit where many did not.
        if output.status.code() == Some(OUT_OF_MEMORY) {
            output = run(false)?;
        }
        let said = String::from_utf8_lossy(&output.stderr).trim().to_owned();
        let why = match (output.status.code(), output.status.signal()) {
            (Some(0), _) => return Ok(output.stdout),
            (Some(INVALID), _) => return Err(anyhow!(said).context(NOT_VALID)),
            (Some(OUT_OF_MEMORY), _) => format!(
                "it is too large: compiling it needs more than {memory} of memory; make it \
                 smaller, or raise {MEMORY_VARIABLE}"
            ),
            (_, Some(signal)) if signal == Signal::XCPU.as_raw() => {
                format!("it is too large: compiling it takes over {MAX_CPU_SECONDS} CPU seconds")
            }
            _ => {
                let why = format!("the process that compiled it ended with {}", output.status);
                return Err(CannotCompile(format!("{why} {said}").trim_end().into()).into());
            }
        };
        self.0.state.lock().too_large.insert(digest.to_owned(), CannotCompile(why.clone()));
        Err(CannotCompile(why).into())
    }

    fn run_child(&self, wasm: &[u8], settings: ChildSettings) -> io::Result<std::process::Output> {
        let mut command = Command::new(&self.0.compiler.program);
        command.args([SUBCOMMAND, &serde_json::to_string(&settings)?]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn()?;
        // The child reads all before it writes anything. If it ends early, its status says why.
        _ = child.stdin.take().expect("it is piped").write_all(wasm);
        child.wait_with_output()
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.state.lock().is_busy = false;
        self.0.turn_ended.notify_all();
    }
}

/// Does the whole work of the child process.
pub fn compile_as_child(settings: &str) -> Result<()> {
    let ChildSettings { memory, layout, is_parallel } = serde_json::from_str(settings)?;
    // Either fails only if the limit is lower already.
    _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    let cpu = Rlimit { current: Some(MAX_CPU_SECONDS), maximum: Some(MAX_CPU_SECONDS + 5) };
    _ = setrlimit(Resource::Cpu, cpu);
    std::thread::spawn(move || exit_beyond(memory));

    let mut wasm = Vec::new();
    io::stdin().read_to_end(&mut wasm).context("cannot read the component")?;
    match compile(layout.config().parallel_compilation(is_parallel), &wasm) {
        Ok(code) => Ok(io::stdout().write_all(&code).and_then(|()| io::stdout().flush())?),
        Err(error) => {
            eprintln!("{error:#}");
            std::process::exit(INVALID)
        }
    }
}

/// Ends the process once it holds more memory than this, or has lost its parent.
///
/// A resource limit would count address space that the allocator only reserves.
fn exit_beyond(limit: Size) {
    let parent = parent_id();
    while memory_stats::memory_stats().is_none_or(|used| used.physical_mem <= limit.0)
        && parent_id() == parent
    {
        std::thread::sleep(MEMORY_POLL);
    }
    std::process::exit(OUT_OF_MEMORY)
}

pub(crate) fn compile(config: &Config, wasm: &[u8]) -> Result<Vec<u8>> {
    let rewritten = snapshot::importing_memory(wasm);
    Ok(Engine::new(config)?.precompile_component(rewritten.as_deref().unwrap_or(wasm))?)
}
