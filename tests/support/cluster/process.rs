//! Child processes that cannot outlive the tests.
//!
//! Each runs under a shell that waits for the end of a pipe from this process. The pipe closes on
//! drop, and just as well when this process is killed or leaves a shared cluster undropped.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use parking_lot::Mutex;

const KILL_AT_END_OF_INPUT: &str = r#"
exec 3<&0
"$@" </dev/null & child=$!
(read -r _ <&3; kill -9 $child) & guard=$!
wait $child
kill $guard 2>/dev/null"#;

/// The second try is for files that a dying server was still writing.
const REMOVE_AT_END_OF_INPUT: &str = r#"read -r _; rm -rf "$1" || { sleep 2; rm -rf "$1"; }"#;

pub struct Process {
    shell: Mutex<Child>,
    log: PathBuf,
}

impl Process {
    pub fn start(tool: &str, flags: &str, dir: &Path) -> Self {
        let mut shell = Command::new("sh");
        shell.args(["-c", KILL_AT_END_OF_INPUT, "sh"]).arg(super::tool(tool).unwrap());
        shell.args(flags.split_whitespace()).current_dir(dir);
        Self::spawn(shell, dir.join(format!("{tool}.log")))
    }

    /// Removes the directory in the end.
    pub fn janitor(dir: &Path) -> Self {
        let mut shell = Command::new("sh");
        shell.args(["-c", REMOVE_AT_END_OF_INPUT, "sh"]).arg(dir);
        Self::spawn(shell, dir.join("janitor.log"))
    }

    fn spawn(mut shell: Command, log: PathBuf) -> Self {
        let file = File::create(&log).unwrap();
        shell.stdin(Stdio::piped()).stdout(file.try_clone().unwrap()).stderr(file);
        // In a group of its own, the shell survives a Ctrl-C for long enough to clean up.
        Self { shell: Mutex::new(shell.process_group(0).spawn().unwrap()), log }
    }

    /// Fails if the process has ended.
    pub fn check(&self) -> Result<(), String> {
        match self.shell.lock().try_wait().unwrap() {
            None => Ok(()),
            Some(_) => Err(format!("{} ends with:\n{}", self.log.display(), self.last_words())),
        }
    }

    pub fn last_words(&self) -> String {
        let log = fs::read_to_string(&self.log).unwrap_or_default();
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(15)..].join("\n")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        _ = self.shell.get_mut().wait();
    }
}

/// They lie below the ports that the kernel hands out, so none is taken while its server restarts.
pub fn free_ports<const N: usize>() -> [u16; N] {
    static GIVEN: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
    let is_free =
        |&port: &u16| GIVEN.lock().insert(port) && TcpListener::bind(("127.0.0.1", port)).is_ok();
    let candidates = || std::iter::repeat_with(|| rand::random_range(15_000..32_000));
    std::array::from_fn(|_| candidates().find(is_free).unwrap())
}
