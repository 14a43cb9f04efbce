//! Does for a Deployment's trimtab container what a kubelet would: fills its volumes from the
//! cluster, and starts the binary with its arguments, as its ServiceAccount.
//!
//! Only the mount paths and the addresses differ, which become free ones on loopback.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::Value;
use ureq::tls::TlsConfig;

use super::cluster::{Cluster, agent_with, eventually, free_ports, unique};
use super::project::Project;

pub struct Pod<'a> {
    cluster: &'a Cluster,
    namespace: String,
    spec: Value,
    container: Value,
    root: Project,
    process: Option<Child>,
    pub port: u16,
}

impl<'a> Pod<'a> {
    /// Returns once its probes pass.
    pub fn start(cluster: &'a Cluster, namespace: &str, deployment: &str) -> Self {
        let mut pod = Self::start_unready(cluster, namespace, deployment);
        pod.await_probe("readinessProbe");
        pod
    }

    pub fn start_unready(cluster: &'a Cluster, namespace: &str, deployment: &str) -> Self {
        let path = format!("/apis/apps/v1/namespaces/{namespace}/deployments/{deployment}");
        let spec = cluster.get(&path).unwrap()["spec"]["template"]["spec"].take();
        let mut containers =
            items(&spec["containers"]).iter().chain(items(&spec["initContainers"]));
        let container = containers.find(|c| c["name"] == "trimtab").unwrap().clone();
        let namespace = namespace.to_owned();
        let ([port], root) = (free_ports(), Project::new());
        let mut pod = Self { cluster, namespace, spec, container, root, process: None, port };
        pod.sync_volumes();
        pod.spawn();
        for probe in ["startupProbe", "livenessProbe"] {
            pod.await_probe(probe);
        }
        pod
    }

    /// Writes each volume's files anew, and swaps them in with one rename, as the kubelet does.
    pub fn sync_volumes(&self) {
        for mount in items(&self.container["volumeMounts"]) {
            let folder = self.root.path(&text(&mount["mountPath"])[1..]);
            let volume = items(&self.spec["volumes"]).iter().find(|v| v["name"] == mount["name"]);
            let (version, files) = (unique("..version"), self.files_of(volume.unwrap()));
            fs::create_dir_all(folder.join(&version)).unwrap();
            for (name, bytes) in &files {
                fs::write(folder.join(&version).join(name), bytes).unwrap();
            }
            symlink(&version, folder.join("..data_tmp")).unwrap();
            fs::rename(folder.join("..data_tmp"), folder.join("..data")).unwrap();
            for (name, _) in files.iter().filter(|(name, _)| !folder.join(name).is_symlink()) {
                symlink(Path::new("..data").join(name), folder.join(name)).unwrap();
            }
        }
    }

    /// Like the kubelet, this takes any certificate.
    pub fn get(&self, scheme: &str, path: &str) -> Result<(u16, String), ureq::Error> {
        let url = format!("{scheme}://127.0.0.1:{}{path}", self.port);
        let mut response =
            agent_with(TlsConfig::builder().disable_verification(true)).get(url).call()?;
        Ok((response.status().as_u16(), response.body_mut().read_to_string()?))
    }

    pub fn id(&self) -> u32 {
        self.process.as_ref().unwrap().id()
    }

    pub fn terminate(&self) {
        assert!(Command::new("kill").arg(self.id().to_string()).status().unwrap().success());
    }

    pub fn exit_code(&mut self) -> Option<i32> {
        eventually("trimtab has ended", || self.process.as_mut().unwrap().try_wait().unwrap())
            .code()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.root.path("log")).unwrap_or_default()
    }

    fn files_of(&self, volume: &Value) -> Vec<(String, Vec<u8>)> {
        let (resource, name) = match (&volume["configMap"]["name"], &volume["secret"]["secretName"])
        {
            (Value::String(name), _) => ("configmaps", name),
            (_, Value::String(name)) => ("secrets", name),
            _ => return Vec::new(),
        };
        let path = format!("/api/v1/namespaces/{}/{resource}/{name}", self.namespace);
        let (source, mut files) = (self.cluster.get(&path).unwrap(), Vec::new());
        for (field, encoded) in [("data", resource == "secrets"), ("binaryData", true)] {
            for (key, value) in source[field].as_object().into_iter().flatten() {
                let decoded = encoded.then(|| BASE64_STANDARD.decode(text(value)).unwrap());
                files.push((key.clone(), decoded.unwrap_or_else(|| text(value).into())));
            }
        }
        files
    }

    fn spawn(&mut self) {
        let port = &self.container["ports"][0]["containerPort"];
        let address = format!("[::]:{port}");
        let [explain_port] = free_ports();
        let localised = |argument: &Value| {
            let argument = text(argument).replace(&address, &format!("127.0.0.1:{}", self.port));
            let argument = argument.replace("127.0.0.1:9444", &format!("127.0.0.1:{explain_port}"));
            assert!(
                !argument.contains("[::]") && !argument.contains("0.0.0.0"),
                "{argument} is not the container's port"
            );
            items(&self.container["volumeMounts"]).iter().fold(argument, |argument, mount| {
                let path = text(&mount["mountPath"]);
                argument.replace(path, self.root.path(&path[1..]).to_str().unwrap())
            })
        };
        let mut command = self.root.command(&[]);
        command.args(items(&self.container["args"]).iter().map(localised));
        // The tests share what they have compiled.
        let variables = items(&self.container["env"]).iter();
        for variable in variables.filter(|it| it["name"] != "TRIMTAB_CACHE_DIR") {
            command.env(text(&variable["name"]), localised(&variable["value"]));
        }
        let account = text(&self.spec["serviceAccountName"]);
        command.env("KUBECONFIG", self.cluster.kubeconfig_for(&self.namespace, account));
        let log = File::create(self.root.path("log")).unwrap();
        self.process = Some(command.stdin(Stdio::null()).stderr(log).spawn().unwrap());
    }

    pub fn await_probe(&mut self, probe: &str) {
        let get = self.container[probe]["httpGet"].clone();
        if get.is_null() {
            return;
        }
        assert_eq!(get["port"], self.container["ports"][0]["name"]);
        eventually(probe, || {
            let ended = self.process.as_mut().unwrap().try_wait().unwrap();
            assert!(ended.is_none(), "trimtab has ended");
            matches!(
                self.get(&text(&get["scheme"]).to_lowercase(), text(&get["path"])),
                Ok((200, _))
            )
        });
    }
}

impl Drop for Pod<'_> {
    fn drop(&mut self) {
        if let Some(process) = &mut self.process {
            _ = process.kill();
            _ = process.wait();
        }
        if std::thread::panicking() {
            eprintln!("trimtab's log:\n{}", self.log());
        }
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
