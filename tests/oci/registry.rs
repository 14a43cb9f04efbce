//! A real registry on loopback, and a user's folder with a cache and a Docker file of its own.

use std::fs;
use std::net::TcpStream;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::cluster::{Process, eventually, free_ports, has_tools, tool};
use crate::support::guests::guest;
use crate::support::project::{Output, Project};

pub const PASSWORD: &str = "correct-horse";
/// The user `author`, with the bcrypt hash of [`PASSWORD`].
const HTPASSWD: &str = "author:$2b$04$FlFL8TXULj8nSYbObYaQ4eaqD6HMHNXZP1GFwxGqlvovUUNvdRIlS\n";

pub struct Registry {
    process: Option<Process>,
    pub folder: Project,
    pub host: String,
}

impl Registry {
    /// `None` means that it is not installed and the test is skipped.
    pub fn start() -> Option<Self> {
        Self::start_with(json!({}))
    }

    /// `settings` are merged into its configuration, and may name `htpasswd`, `tls.crt` and `tls.key`.
    pub fn start_with(settings: Value) -> Option<Self> {
        let program = if tool("registry").is_some() { "registry" } else { "docker-registry" };
        has_tools(&[program]).then_some(())?;
        let (folder, [port]) = (Project::new(), free_ports());
        let host = format!("127.0.0.1:{port}");
        let mut config = json!({
            "version": "0.1",
            "http": {"addr": host},
            "storage": {"filesystem": {"rootdirectory": folder.path("data")}},
        });
        json_patch::merge(&mut config, &settings);
        folder.write("config.yml", config.to_string());
        folder.write("htpasswd", HTPASSWD);
        let tls = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        folder.write("tls.crt", tls.cert.pem());
        folder.write("tls.key", tls.signing_key.serialize_pem());

        let process = Process::start(program, "serve config.yml", &folder.path(""));
        eventually("the registry listens", || {
            process.check().unwrap_or_else(|why| panic!("{why}"));
            TcpStream::connect(&host)
        });
        Some(Self { process: Some(process), folder, host })
    }

    pub fn stop(&mut self) {
        self.process = None;
    }

    pub fn at(&self, path: &str) -> String {
        format!("oci://{}/{path}", self.host)
    }

    /// Where it keeps a blob or a manifest.
    pub fn file_of(&self, digest: &str) -> PathBuf {
        let hex = digest.strip_prefix("sha256:").unwrap();
        self.folder.path(&format!("data/docker/registry/v2/blobs/sha256/{}/{hex}/data", &hex[..2]))
    }
}

pub struct User(pub Project);

impl User {
    /// Has `probe.wasm`. Only compiled code is shared with other tests.
    pub fn new() -> Self {
        let project = Project::new();
        project.write("probe.wasm", fs::read(guest("probe")).unwrap());
        let compiled = Project::cache().join("compiled");
        fs::create_dir_all(&compiled).unwrap();
        fs::create_dir(project.path("cache")).unwrap();
        symlink(compiled, project.path("cache/compiled")).unwrap();
        Self(project)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path(name)).unwrap()
    }

    pub fn set_docker_config(&self, config: Value) {
        self.0.write("docker/config.json", config.to_string());
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = self.0.command(&line.split_whitespace().collect::<Vec<_>>());
        command.env("TRIMTAB_CACHE_DIR", self.0.path("cache"));
        command.env("DOCKER_CONFIG", self.0.path("docker"));
        command
    }

    pub fn trimtab(&self, line: &str) -> Output {
        Output::of(&mut self.command(line), "")
    }

    /// Returns the reference with its digest.
    #[track_caller]
    pub fn push(&self, file: &str, reference: &str) -> String {
        self.trimtab(&format!("push {file} {reference}")).fine().stdout.trim().to_owned()
    }

    #[track_caller]
    pub fn oras(&self, line: &str) -> Output {
        let mut oras = Command::new(tool("oras").unwrap());
        oras.current_dir(self.0.path("")).env("DOCKER_CONFIG", self.0.path("docker"));
        Output::of(oras.args(line.split_whitespace()).arg("--plain-http"), "").fine()
    }
}
