//! Its configuration's `manifest` is its manifest, as text. A subject's `spec` says what to try, and
//! what it then sees of the world goes into the subject's status.

#![cfg(target_arch = "wasm32")]
#![allow(unsafe_code, clippy::undocumented_unsafe_blocks, reason = "the generated bindings")]

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::io::Read;
use std::time::{Duration, SystemTime};
use std::{env, fs, io, net, process, thread};

use exports::trimtab::plugin::lifecycle;
use exports::trimtab::plugin::reconciler::{self, *};
use serde_json::{Value, json};

wit_bindgen::generate!({ path: "../../../wit", world: "reconcile-plugin" });

struct Plain;
export!(Plain);

impl lifecycle::Guest for Plain {
    fn configure(config: String) -> Result<String, String> {
        let config: Value = serde_json::from_str(&config).map_err(|error| error.to_string())?;
        Ok(config["manifest"].as_str().ok_or("no manifest")?.to_owned())
    }
}

impl reconciler::Guest for Plain {
    fn reconcile(request: Request) -> Result<Outcome, Failure> {
        let subject: Value = serde_json::from_str(&request.subject).unwrap();
        let text = |key: &str| subject["spec"][key].as_str().map(str::to_owned);
        text("stdout").inspect(|text| println!("{text}"));
        text("stderr").inspect(|text| eprintln!("{text}"));
        text("sleep").inspect(|secs| thread::sleep(Duration::from_secs(secs.parse().unwrap())));
        text("panic").inspect(|message| panic!("{message}"));
        text("exit").inspect(|code| process::exit(code.parse().unwrap()));

        let patch = |body| {
            let field = |pointer| subject.pointer(pointer).unwrap().as_str().unwrap().to_owned();
            let (api_version, kind) = (field("/apiVersion"), field("/kind"));
            let name = field("/metadata/name");
            Patch { target: ObjectRef { api_version, kind, namespace: None, name }, body }
        };
        let ownership = Ownership::Dependent;
        let apply =
            |object| Action::Apply(Desired { object, ownership, adopt: false, force: true });
        let create =
            |object| Action::Create(Creation { object, ownership: None, random_fields: vec![] });
        let verbatim = [
            text("mergePatch").map(patch).map(Action::MergePatch),
            text("jsonPatch").map(patch).map(Action::JsonPatch),
            text("apply").map(apply),
            text("create").map(create),
        ];
        let status = json!({"status": look_around(text("file"), text("address"))});
        Ok(Outcome {
            steps: vec![
                vec![Action::MergePatch(patch(status.to_string()))],
                verbatim.into_iter().flatten().collect(),
            ],
            finalizer: Finalizer::Keep,
            next: Next::OnChange,
            events: Vec::new(),
            metrics: Vec::new(),
            report: text("report"),
        })
    }
}

fn look_around(file: Option<String>, address: Option<String>) -> Value {
    let mut stdin = String::new();
    _ = io::stdin().read_to_string(&mut stdin);
    json!({
        "unixMs": SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64,
        "environment": env::vars().count(),
        "arguments": env::args().count(),
        "stdin": stdin,
        "listsFolder": fs::read_dir(".").is_ok() || fs::read_dir("/").is_ok(),
        "readsFile": file.as_ref().map(|path| fs::read(path).is_ok()),
        "writesFile": file.map(|path| fs::write(path, "changed").is_ok()),
        "connects": address.map(|address| net::TcpStream::connect(address).is_ok()),
        "random": RandomState::new().hash_one(0).to_string(),
        "order": (0..32).collect::<HashSet<u32>>().into_iter().collect::<Vec<_>>(),
    })
}
