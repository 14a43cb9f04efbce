//! A running `trimtab serve`, on loopback.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::Duration;

use serde_json::{Value, json};

use super::cluster::{agent, eventually, unique};
use super::project::{Project, probe};

pub struct Server {
    pub url: String,
    pub agent: ureq::Agent,
    child: Child,
    log: PathBuf,
}

impl Server {
    /// The flags are split at spaces. It uses `trimtab.yaml` if there is one.
    pub fn start(project: &Project, flags: &str) -> Self {
        Self::of("serve", project, flags)
    }

    pub fn of(command: &str, project: &Project, flags: &str) -> Self {
        let config = if project.path("trimtab.yaml").exists() { "-c trimtab.yaml" } else { "" };
        let listen = if flags.contains("--listen") { "" } else { "--listen 127.0.0.1:0" };
        let (line, log) =
            (format!("{command} {config} {listen} {flags}"), project.path(&unique("log")));
        let mut command = project.command(&line.split_whitespace().collect::<Vec<_>>());
        let child = command.stderr(File::create(&log).unwrap()).spawn().unwrap();
        let authority = fs::read(project.path("tls.der")).unwrap_or_default();
        let mut server = Self { url: String::new(), agent: agent(&authority), child, log };
        server.url = eventually("the server listens", || {
            assert!(server.child.try_wait().unwrap().is_none(), "{}", server.log());
            Some(server.log().split_once("listening on ")?.1.split_once('\n')?.0.to_owned())
        });
        server
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    /// An answer that is not JSON comes as a string.
    pub fn send(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &str,
    ) -> (u16, Value) {
        let mut request = http::Request::builder().method(method).uri(self.url.clone() + path);
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        let mut response = self.agent.run(request.body(body).unwrap()).unwrap();
        let text = response.body_mut().read_to_string().unwrap();
        (response.status().as_u16(), serde_json::from_str(&text).unwrap_or(text.into()))
    }

    pub fn get(&self, path: &str) -> (u16, Value) {
        self.send("GET", path, &[], "")
    }

    pub fn post(&self, path: &str, body: &impl ToString) -> (u16, Value) {
        self.send("POST", path, &[("content-type", "application/json")], &body.to_string())
    }

    /// The response to the creation of an object of the core group.
    #[track_caller]
    pub fn admit(&self, plugin: &str, object: &Value) -> Value {
        let (status, answer) = self.post(&format!("/v1/plugins/{plugin}/admit"), &review(object));
        assert_eq!((status, &answer["response"]["uid"]), (200, &json!("7")), "{answer}");
        answer["response"].clone()
    }

    /// A connection on which this much has been sent.
    pub fn begin(&self, text: &str) -> TcpStream {
        let mut stream = TcpStream::connect(self.url.split_once("://").unwrap().1).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        stream.write_all(text.as_bytes()).unwrap();
        stream
    }

    pub fn terminate(&self) {
        let kill = format!("kill -TERM {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub fn exit_code(&mut self) -> Option<i32> {
        eventually("the server ends", || self.child.try_wait().unwrap()).code()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// All that comes until the server closes the connection.
pub fn rest_of(mut stream: impl Read) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    text
}

/// Writes a new certificate for loopback, and returns the flags that use it.
pub fn certify(project: &Project) -> &'static str {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    project.write("tls.crt", made.cert.pem());
    project.write("tls.der", made.cert.der());
    project.write("tls.key", made.signing_key.serialize_pem());
    "--tls-cert tls.crt --tls-key tls.key"
}

pub fn review(object: &Value) -> Value {
    let (kind, metadata) = (object["kind"].as_str().unwrap(), &object["metadata"]);
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "7", "operation": "CREATE", "object": object,
        "name": metadata["name"], "namespace": metadata["namespace"],
        "kind": {"group": "", "version": "v1", "kind": kind},
        "resource": {"group": "", "version": "v1", "resource": kind.to_lowercase() + "s"},
    }})
}

/// A probe that admits ConfigMaps and Secrets, and may change their labels.
pub fn admitting(manifest: Value) -> Value {
    let mut base = json!({
        "admits": [{"resources": ["configmaps", "secrets"], "operations": ["CREATE"], "mutates": true}],
        "writes": [{"kind": "*", "verbs": ["mutate"], "paths": ["/metadata/labels"]}],
    });
    json_patch::merge(&mut base, &manifest);
    probe(base)
}

/// An object that tells the probe what to say of it.
pub fn scripted(kind: &str, script: Value) -> Value {
    json!({"apiVersion": "v1", "kind": kind, "metadata": {
        "name": "one", "namespace": "default", "annotations": {"probe": script.to_string()},
    }})
}

/// A policy on the creation of a resource of the core group, and its binding.
pub fn policy(name: &str, resource: &str, expression: &str, action: &str) -> [Value; 2] {
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": [resource]});
    let policy = json!({
        "matchConstraints": {"resourceRules": [rule]},
        "validations": [{"expression": expression, "message": format!("breaks {name}")}],
    });
    let binding = json!({"policyName": name, "validationActions": [action]});
    [("", policy), ("Binding", binding)].map(|(suffix, spec)| {
        let kind = format!("ValidatingAdmissionPolicy{suffix}");
        json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec})
    })
}
