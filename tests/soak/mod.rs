//! The controller under churn and hot swaps for a long time. `make soak` runs it.

use std::fs::{self, File};
use std::process::Child;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::json;
use trimtab::builtins::BUILT_INS;
use trimtab_contract::parse_duration;

use self::churn::{Churn, GROUP};
use self::memory::Memory;
use crate::support::cluster::{Cluster, crd, eventually};
use crate::support::project::Project;

mod churn;
mod memory;

const STEP: Duration = Duration::from_millis(500);
const STEPS_PER_SAMPLE: u32 = 4;
const STEPS_PER_SWAP: u32 = 30;

#[test]
#[ignore = "it takes 20 minutes, or as long as $SOAK says"]
fn memory_stays_flat_and_nothing_is_lost() {
    let length = std::env::var("SOAK").ok().filter(|length| !length.is_empty());
    let length = parse_duration(length.as_deref().unwrap_or("20m")).unwrap();
    // With no garbage collector, whatever the controller forgets to delete stays to be found.
    let cluster = Cluster::start_without_controllers().expect("the control plane's tools");
    let project = Project::new();
    let mut files = Files { project: &project, swaps: 0 };
    files.write();
    cluster.install_crd(&crd(GROUP, "Queue"));
    let crds = project.trimtab("manifests crds").fine().stdout;
    cluster.kubectl(&["apply", "--server-side", "-f", "-"], &crds);

    let controller = Controller::start(&project, &cluster);
    let (mut churn, mut memory) = (Churn::start(&cluster), Memory::default());
    eventually("the first shops are installed", || churn.check(files.reason()));
    let started = Instant::now();
    for step in (1..).take_while(|_| started.elapsed() < length) {
        churn.step();
        if step % STEPS_PER_SAMPLE == 0 {
            memory.sample(controller.0.id());
        }
        if step % STEPS_PER_SWAP == 0 {
            files.swap();
        }
        sleep((STEP * step).saturating_sub(started.elapsed()));
    }

    let log = || fs::read_to_string(project.path("log")).unwrap();
    let reloads = log().matches("loaded version").count();
    churn.tally.iter().for_each(|(what, count)| println!("{count:6} {what}"));
    println!("{:6} files swapped\n{reloads:6} plugins reloaded", files.swaps);
    memory.print(length);
    eventually("the cluster holds what is wanted and no more", || churn.check(files.reason()));
    churn.close_all();
    eventually("nothing is left behind", || churn.check(files.reason()));
    let errors: Vec<_> =
        log().lines().filter(|line| line.contains("\"ERROR\"")).map(String::from).collect();
    assert!(errors.is_empty(), "{errors:#?}");
    assert!(reloads >= files.swaps / 2, "the swaps were not followed");
    assert!(memory.is_flat(), "memory grew");
}

/// The `bundle` plugin and the configuration, which take turns in changing between two versions.
struct Files<'a> {
    project: &'a Project,
    swaps: usize,
}

impl Files<'_> {
    fn swap(&mut self) {
        self.swaps += 1;
        self.write();
    }

    fn reason(&self) -> &'static str {
        ["Even", "Odd"][self.swaps / 2 % 2]
    }

    fn write(&self) {
        let bundle = BUILT_INS.iter().find(|built_in| built_in.name == "bundle").unwrap();
        // An empty custom section, named `a` or `b`, makes it another component.
        let section = [0, 2, 1, b"ab"[self.swaps.div_ceil(2) % 2]];
        self.replace("bundle.wasm", &[bundle.wasm, &section].concat());
        let ready =
            json!({"type": "Ready", "expression": "true", "whenTrue": {"reason": self.reason()}});
        let budget = json!({"count": 1000, "per": "1m"});
        let config = json!({"plugins": {
            "bundle": {"source": "bundle.wasm", "grants": "requested", "deletionBudget": budget},
            "conditions": {"config": {"rules": [{"group": GROUP, "kind": "Queue", "conditions": [ready]}]}},
        }});
        self.replace("trimtab.yaml", config.to_string().as_bytes());
    }

    fn replace(&self, name: &str, content: &[u8]) {
        fs::rename(self.project.write("new", content), self.project.path(name)).unwrap();
    }
}

struct Controller(Child);

impl Controller {
    fn start(project: &Project, cluster: &Cluster) -> Self {
        let mut command =
            project.command(&["controller", "-c", "trimtab.yaml", "--log-format=json"]);
        command.arg("--kubeconfig").arg(cluster.kubeconfig());
        Self(command.stderr(File::create(project.path("log")).unwrap()).spawn().unwrap())
    }
}

impl Drop for Controller {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
