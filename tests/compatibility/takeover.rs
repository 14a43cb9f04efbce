//! Today's controller takes over a cluster that release 0.1 ran, on a real API server.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use super::{assert_outputs_only_gained_keys, frozen, frozen_documents, in_folder, name_of};
use crate::support::cluster::{Cluster, eventually};
use crate::support::controller::Controller;
use crate::support::project::{Output, Project};

const FOLDER: &str = "0.1/cluster";
const BUNDLES: &str = "/apis/trimtab.dev/v1alpha1/bundles";
const MIGRATE: &str = "/apis/batch/v1/namespaces/shop/jobs/migrate";
const SOURCE: &str = "/api/v1/namespaces/ops/configmaps/web-manifests";
const NAMESPACE: &str = "trimtab-system";

struct Upgrade {
    cluster: Cluster,
    project: Project,
    /// The lines of the audit log that have been looked at.
    seen: usize,
}

impl Upgrade {
    /// The objects go straight into etcd, so that they keep their UIDs, generations and managers.
    fn restore() -> Option<Self> {
        let cluster = Cluster::start_audited()?;
        let upgrade = Self { cluster, project: Project::new(), seen: 0 };
        upgrade.install(&fs::read_to_string(frozen(FOLDER).join("crds.yaml")).unwrap());
        for object in frozen_documents("0.1/cluster/objects.yaml") {
            let path = upgrade.cluster.path_of(&object);
            let plural = path.rsplit('/').nth(1).unwrap();
            let resource = match object["apiVersion"].as_str().unwrap().split_once('/') {
                None if plural == "services" => "services/specs".to_owned(),
                None | Some(("apps" | "batch" | "coordination.k8s.io", _)) => plural.to_owned(),
                Some((group, _)) => format!("{group}/{plural}"),
            };
            upgrade.cluster.store_directly(&resource, &[object]);
            eventually(&format!("{path} is there"), || upgrade.cluster.get(&path));
        }
        upgrade.cluster.create("/api/v1/namespaces", &json!({"metadata": {"name": NAMESPACE}}));
        upgrade.install(&fs::read_to_string(frozen(FOLDER).join("rbac.yaml")).unwrap());
        Some(upgrade)
    }

    fn install(&self, yaml: &str) {
        let apply = ["apply", "--server-side", "--field-manager=trimtab-install", "-f", "-"];
        self.cluster.kubectl(&apply, yaml);
    }

    fn start(&self, name: &str) -> Controller {
        let mut command = self.project.command(&["controller", "--lease-name", name, "-c"]);
        command.arg(frozen(FOLDER).join(name).with_extension("yaml"));
        command.arg("--kubeconfig").arg(self.cluster.kubeconfig_for(NAMESPACE, name));
        Controller::spawn(command, self.project.path(name))
    }

    fn as_admin(&self, line: &str) -> Output {
        let line = format!("{line} --kubeconfig {}", self.cluster.kubeconfig().display());
        in_folder(FOLDER, &self.project, &line)
    }

    /// Returns what the controllers have asked to write since the last call, bar Leases and Events.
    fn writes(&mut self) -> Vec<String> {
        let log = self.cluster.audit_log().split_off(self.seen);
        self.seen += log.len();
        let is_ours = |it: &&Value| it["user"]["username"].as_str().unwrap().contains(NAMESPACE);
        let describe = |it: &Value| {
            let target = ["resource", "name", "subresource"].map(|at| it["objectRef"][at].as_str());
            let (verb, target) =
                (it["verb"].as_str()?, Vec::from_iter(target.into_iter().flatten()));
            let is_aside =
                ["leases", "events"].contains(&target[0]) || target[0].ends_with("reviews");
            (!is_aside).then(|| format!("{verb} {}", target.join("/")))
        };
        // As under 0.1, each pass of `teams` sends a field that its own CRD drops.
        let writes = log.iter().filter(is_ours).filter_map(describe);
        writes.filter(|it| it != "patch teams/web/status").collect()
    }

    /// Returns each distinct write since the last call that is not to a Bundle.
    fn object_writes(&mut self) -> Vec<String> {
        let writes = self.writes().into_iter().filter(|it| !it.contains("bundles/"));
        Vec::from_iter(writes.collect::<BTreeSet<_>>())
    }

    fn edit_source(&self, old: &str, new: &str) {
        let yaml = self.cluster.get(SOURCE).unwrap()["data"]["web.yaml"].take();
        let yaml = yaml.as_str().unwrap().replace(old, new);
        self.cluster.patch(SOURCE, &json!({"data": {"web.yaml": yaml}}));
    }

    #[track_caller]
    fn ready_says(&self, path: &str, text: &str) {
        eventually(&format!("{path} says `{text}`"), || {
            let ready = self.cluster.get(path).unwrap()["status"]["conditions"][0].to_string();
            if ready.contains(text) { Ok(()) } else { Err(ready) }
        });
    }
}

fn comes_to_rest(controller: &Controller, passes: f64) {
    eventually("the controller is at rest", || {
        controller.metric("passes_total") >= passes
            && controller.metric("queue_depth") + controller.metric("passes_running") == 0.0
    });
}

/// The stages share one control plane, since starting one takes longer than they do.
#[test]
fn a_cluster_of_0_1_is_taken_over_unchanged_and_what_needs_more_waits_and_says_so() {
    let Some(mut upgrade) = Upgrade::restore() else { return };
    assert_outputs_only_gained_keys("0.2/cluster-outputs.yaml", |line| upgrade.as_admin(line));
    upgrade.as_admin("status bundle/shop --wait --timeout 1m").fine();
    the_gate_sees_a_change_that_no_status_could_record(&upgrade);

    let (main, teams) = (upgrade.start("trimtab"), upgrade.start("teams"));
    nothing_changes(&mut upgrade, &main, &teams);
    it_goes_on_where_0_1_stopped(&mut upgrade);
    a_hook_waits_for_the_definition(&mut upgrade, &main);
    an_account_waits_for_the_role(&mut upgrade);
    assert_eq!(main.metric("slowed_passes_total"), 0.0);
}

/// The hook is turned off meanwhile, or the gate would be waiting for that.
fn the_gate_sees_a_change_that_no_status_could_record(upgrade: &Upgrade) {
    let edits = [("{port: 80}", "{port: 81}"), (r#""pre-install,pre-upgrade""#, r#""test""#)];
    edits.iter().for_each(|(old, new)| upgrade.edit_source(old, new));
    upgrade.as_admin("status bundle/shop --wait --timeout 0s").exits(1, &["has yet to take up"]);
    edits.iter().for_each(|(old, new)| upgrade.edit_source(new, old));
}

fn nothing_changes(upgrade: &mut Upgrade, main: &Controller, teams: &Controller) {
    // One has four Bundles and an Application. The other has a Team and a Queue.
    comes_to_rest(main, 5.0);
    comes_to_rest(teams, 2.0);
    main.logs("Bundle stalled: OutdatedCRD: the CRD bundles.trimtab.dev is of an earlier release");
    let waits = main.logs("waiting for NamespacedBundle.trimtab.dev");
    assert!(waits.contains("trimtab manifests crds"), "{waits}");

    // Further passes do not try again what the old CRD has no room for.
    for round in 0..6 {
        let passes = main.metric("passes_total");
        let touch = json!({"metadata": {"annotations": {"round": round.to_string()}}});
        upgrade.cluster.patch("/apis/apps/v1/namespaces/ops/deployments/db", &touch);
        comes_to_rest(main, passes + 1.0);
    }
    // Its message no longer counts hooks among the objects.
    assert_eq!(upgrade.writes(), ["patch bundles/shop/status"]);
    for then in frozen_documents("0.1/cluster/objects.yaml") {
        let now = upgrade.cluster.get(&upgrade.cluster.path_of(&then)).unwrap();
        let [then, now] = [&then, &now].map(|it| (name_of(it), &it["status"]["conditions"]));
        assert_eq!(now, then);
    }
}

fn it_goes_on_where_0_1_stopped(upgrade: &mut Upgrade) {
    let Upgrade { cluster, .. } = &*upgrade;
    let config_map = |name: &str| format!("/api/v1/namespaces/ops/configmaps/{name}");
    cluster.patch(&config_map("last"), &json!({"metadata": {"finalizers": null}}));
    eventually("the deletion ends", || cluster.get(&format!("{BUNDLES}/retired")).is_none());

    cluster.patch(&config_map("adopted"), &json!({"data": {"colour": "blue"}}));
    let data = || cluster.get(&config_map("adopted")).unwrap()["data"].take();
    eventually("drift is repaired", || data() == json!({"colour": "red", "theirs": "kept"}));

    // Drift is no new revision, so it does not wait for this application's hook.
    let service = "/api/v1/namespaces/shop/services/web";
    cluster.patch(service, &json!({"spec": {"selector": {"app": "other"}}}));
    eventually("it is repaired", || {
        cluster.get(service).unwrap()["spec"]["selector"]["app"] == "web"
    });
    upgrade.ready_says(&format!("{BUNDLES}/shop"), "3/3 applications ready");

    let team = "/apis/acme.example/v1/namespaces/shop/teams/web";
    cluster.delete(team);
    eventually("the Team is finalized", || cluster.get(team).is_none());
    let expected = [
        "delete configmaps/first",
        "delete configmaps/web",
        "patch configmaps/adopted",
        "patch services/web",
        "patch teams/web",
    ];
    has_written(upgrade, &expected);
}

fn a_hook_waits_for_the_definition(upgrade: &mut Upgrade, main: &Controller) {
    let (shop, before) = (format!("{BUNDLES}/shop"), upgrade.cluster.get(MIGRATE).unwrap());
    // Neither the spec nor the hook itself changes.
    upgrade.edit_source("{port: 80}", "{port: 81}");
    upgrade.ready_says(&shop, "needs the current Bundle CRD");
    comes_to_rest(main, 0.0);
    assert_eq!(upgrade.object_writes(), [""; 0]);

    upgrade.install(&upgrade.project.trimtab("manifests crds").fine().stdout);
    let uid = |job: &Value| job["metadata"]["uid"].clone();
    eventually("the hook runs", || {
        upgrade.cluster.get(MIGRATE).filter(|it| uid(it) != uid(&before))
    });
    has_written(upgrade, &["delete jobs/migrate", "patch jobs/migrate"]);
    upgrade.as_admin("status bundle/settings --wait --timeout 1m").fine();
}

fn an_account_waits_for_the_role(upgrade: &mut Upgrade) {
    let Upgrade { cluster, project, .. } = &*upgrade;
    let account = "create serviceaccount -n ops deployer";
    let binding = "create rolebinding -n ops deployer --clusterrole cluster-admin \
        --serviceaccount ops:deployer";
    for line in [account, binding] {
        cluster.kubectl(&Vec::from_iter(line.split(' ')), "");
    }
    let resources = json!([{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "own"}}]);
    let tenant = cluster.path_of(&cluster.apply(&json!({
        "apiVersion": "trimtab.dev/v1alpha1", "kind": "NamespacedBundle",
        "metadata": {"namespace": "ops", "name": "tenant"},
        "spec": {"serviceAccountName": "deployer", "applications": [{"name": "own", "resources": resources}]},
    })));
    upgrade.ready_says(&tenant, "cannot impersonate");
    upgrade.ready_says(&tenant, "trimtab manifests rbac");

    upgrade.install(&project.trimtab("manifests rbac").fine().stdout);
    upgrade.ready_says(&tenant, "1/1 applications ready");
    has_written(upgrade, &["patch configmaps/own"]);
}

/// A request reaches the audit log only after it has been answered.
#[track_caller]
fn has_written(upgrade: &mut Upgrade, expected: &[&str]) {
    let mut written = BTreeSet::new();
    eventually("the audit log has the writes", || {
        written.extend(upgrade.object_writes());
        if written.len() >= expected.len() { Ok(()) } else { Err(written.clone()) }
    });
    assert_eq!(Vec::from_iter(written), expected);
}
