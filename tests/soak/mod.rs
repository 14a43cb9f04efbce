//! The controller under constant change and hot swaps for a long time. `make soak` runs it.

use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use trimtab::builtins::BUILT_INS;
use trimtab_contract::parse_duration;

use self::memory::Memory;
use self::workload::{GROUP, Workload};
use crate::support::cluster::{Cluster, crd, eventually};
use crate::support::controller::Site;
use crate::support::project::Project;

mod memory;
mod workload;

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
    cluster.install_crd(&crd(GROUP, "Queue"));
    let mut versions = Versions { folder: Project::new(), swaps: 0 };
    let site = Site::cluster_wide(&cluster, versions.publish());
    let controller = site.start("");
    let (mut workload, mut memory) = (Workload::start(&cluster), Memory::default());
    eventually("the first shops are installed", || workload.check(versions.reason()));

    let started = Instant::now();
    for step in (1..).take_while(|_| started.elapsed() < length) {
        workload.step();
        if step % STEPS_PER_SAMPLE == 0 {
            memory.sample(controller.id());
        }
        if step % STEPS_PER_SWAP == 0 {
            versions.swaps += 1;
            site.project.configure(versions.publish());
        }
        sleep((STEP * step).saturating_sub(started.elapsed()));
    }

    let reloads = controller.log().matches("loaded version").count();
    workload.counts.iter().for_each(|(what, count)| println!("{count:6} {what}"));
    println!("{:6} files swapped\n{reloads:6} plugins reloaded", versions.swaps);
    println!("{:6} passes", controller.metric("passes_total"));
    memory.print(length);
    eventually("the cluster holds what is wanted and no more", || {
        workload.check(versions.reason())
    });
    workload.close_all();
    eventually("nothing is left behind", || workload.check(versions.reason()));
    assert_eq!(controller.metric("panics_total"), 0.0);
    assert!(reloads >= versions.swaps / 2, "the swaps were not followed");
    assert!(memory.is_flat(), "memory grew");
}

/// The `bundle` plugin and the configuration, which take turns in changing between two versions.
struct Versions {
    folder: Project,
    swaps: usize,
}

impl Versions {
    fn reason(&self) -> &'static str {
        ["Even", "Odd"][self.swaps / 2 % 2]
    }

    /// Puts the component in place, and returns the configuration's plugins.
    fn publish(&self) -> Value {
        let bundle = BUILT_INS.iter().find(|built_in| built_in.name == "bundle").unwrap();
        // An empty custom section, named `a` or `b`, makes it another component.
        let section = [0, 2, 1, b"ab"[self.swaps.div_ceil(2) % 2]];
        let source = self.folder.write("bundle.wasm", [bundle.wasm, &section].concat());
        let budget = json!({"count": 1000, "per": "1m"});
        let ready =
            json!({"type": "Ready", "expression": "true", "whenTrue": {"reason": self.reason()}});
        json!({
            "bundle": {"source": source, "grants": "requested", "deletionBudget": budget},
            "conditions": {"config": {"rules": [{"group": GROUP, "kind": "Queue", "conditions": [ready]}]}},
        })
    }
}
