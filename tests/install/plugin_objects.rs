//! What a Plugin may load and do.

use serde_json::{Value, json};

use super::{Release, judging, least_rights, manifests_of, objects};
use crate::actions;
use crate::oci::registry::{Registry, User};
use crate::support::cluster::eventually;
use crate::support::pod::Pod;
use crate::support::project::{probe, probed};

const PLUGIN: &str = "/apis/trimtab.dev/v1alpha1/plugins/probe";
const ROLE: &str =
    "/apis/rbac.authorization.k8s.io/v1/clusterroles/trimtab-plugin-probe.trimtab-system";

fn published() -> Option<(Registry, User, String)> {
    let (registry, user) = (Registry::start()?, User::new());
    let tagged = registry.at("plugins/probe:1.0");
    user.push("probe.wasm", &tagged);
    Some((registry, user, tagged))
}

#[test]
fn the_manifests_pin_the_digest_and_spell_out_grants_and_rights() {
    let Some((_registry, user, tagged)) = published() else { return };
    let mut entry = judging("1.0");
    entry["limits"] = json!({"time": "2s"});
    let printed = objects(&manifests_of(&user, &tagged, &entry).stdout);
    let spec = &printed.last().unwrap()["spec"];
    assert!(spec["source"].as_str().unwrap().contains("@sha256:"));
    assert_eq!(
        spec["grants"]["writes"][1],
        json!({"group": "", "kind": "ConfigMap", "verbs": ["apply"]})
    );
    assert_eq!((&spec["config"], &spec["limits"]["time"]), (&entry["config"], &json!("2s")));

    let verbs_of = |role: &str| {
        let roles = printed.iter().filter(|it| {
            it["metadata"]["name"].as_str().unwrap().trim_end_matches(".trimtab-system") == role
        });
        let rules = roles.flat_map(|it| it["rules"].as_array()).flatten();
        let on_core = rules.filter(|rule| rule["apiGroups"] == json!([""]));
        on_core
            .map(|rule| (rule["resources"][0].clone(), rule["verbs"].clone()))
            .collect::<Vec<_>>()
    };
    let on = |resource: &str, verbs: &[&str]| (json!(resource), json!(verbs));
    assert_eq!(
        verbs_of("trimtab-plugin-probe"),
        [on("configmaps", &["admit", "create", "list", "patch", "watch"])]
    );
    assert_eq!(
        verbs_of("trimtab-plugin-probe.controller"),
        [on("configmaps", &["list", "watch"]), on("serviceaccounts", &["impersonate"])]
    );
    user.trimtab("manifests plugin probe.wasm")
        .exits(2, &["publish probe.wasm with `trimtab push`"]);
}

#[test]
fn a_plugin_gets_no_more_than_its_account_and_the_sources_allow() {
    let Some((registry, user, tagged)) = published() else { return };
    let mut values = least_rights(&registry);
    // The controller then has every right, and must lend none.
    values["rbac"]["defaultRules"] = json!(true);
    let Some(release) = Release::install(&values) else { return };
    let [pod] = release.pods();
    let edit = |spec: Value| release.cluster.patch(PLUGIN, &json!({"spec": spec}));

    let alone = objects(&manifests_of(&user, &tagged, &probe(json!({}))).stdout).pop().unwrap();
    release.cluster.apply(&alone);
    release.reports(
        "LoadFailed",
        "does not let the ServiceAccount trimtab-system/trimtab-plugin-probe",
    );
    release.apply_probe(&user, &tagged, &probe(json!({})));
    release.reports("Loaded", "1 replica");

    let admits = json!([{"resources": ["secrets"], "operations": ["CREATE"]}]);
    edit(json!({"config": {"admits": admits}}));
    release.reports("LoadFailed", "admit secrets in the whole cluster");
    edit(json!({"config": {"admits": null, "reads": [{"kind": "Secret"}]}, "grants": "requested"}));
    release.reports("LoadFailed", "list secrets in the whole cluster");
    edit(json!({"config": {"reads": null}, "configFiles": {"token": "/etc/passwd"}}));
    release.reports("LoadFailed", "spec.configFiles would read the controller's files");
    edit(json!({"configFiles": null, "source": registry.at("plugins/probe")}));
    release.reports("LoadFailed", "spec.source is invalid");
    edit(json!({"source": user.push("probe.wasm", &registry.at("other/probe:1.0"))}));
    release.reports("LoadFailed", "`sources`");
    assert!(release.webhooks().is_empty());

    edit(json!({"mode": "observe"}));
    release.reports("LoadFailed", "stays loaded, but it only observes");
    edit(json!({"source": tagged, "grants": null}));
    release.reports("LoadFailed", "allow that under spec.grants");

    edit(json!({"grants": "requested", "mode": "paused"}));
    release.reports("Paused", "");
    edit(json!({"mode": null}));
    release.reports("Loaded", "");

    evicts_and_scales_as_its_account(&release, &pod, |entry| {
        release.apply_probe(&user, &tagged, entry);
    });

    // A right that is taken away later holds for what the shared cache answers, too.
    release.cluster.delete(ROLE);
    let mut subject = probed("one", json!({"requeueAfterMs": 500}));
    subject["metadata"]["namespace"] = json!("default");
    release.cluster.apply(&subject);
    eventually("it is refused", || pod.log().contains("trimtab-plugin-probe may not list probes"));
    release.cluster.patch(PLUGIN, &json!({"metadata": {"labels": {"changed": "yes"}}}));
    release.reports("RightsMissing", "RBAC does not let the ServiceAccount");
}

/// The server's refusals name the user who asked, and an account that has the rights gets none.
fn evicts_and_scales_as_its_account(release: &Release, pod: &Pod, install: impl Fn(&Value)) {
    let entry = probe(json!({"writes": [
        {"kind": "Pod", "verbs": ["evict"]},
        {"group": "apps", "kind": "StatefulSet", "verbs": ["scale"]},
    ]}));
    install(&entry);
    release.reports("Loaded", "");
    let cluster = &release.cluster;
    let mut rules = cluster.get(ROLE).unwrap()["rules"].take();
    rules.as_array_mut().unwrap().retain(|rule| !rule["resources"].to_string().contains('/'));
    cluster.patch(ROLE, &json!({"rules": rules}));

    let place = |mut object: Value| {
        object["metadata"]["namespace"] = json!("default");
        cluster.path_of(&cluster.apply(&object))
    };
    place(json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}}));
    let [victim, set] = [actions::pod("a", "one"), actions::stateful_set()];
    let evict = actions::action("evict", &victim, json!({"gracePeriodSeconds": 0}));
    let scale = actions::action("scale", &set, json!({"replicas": 3}));
    let [victim, set] = [victim, set].map(place);
    for (name, action) in [("evict", evict), ("scale", scale)] {
        place(probed(name, json!({"staged": [action]})));
    }
    for resource in ["pods/eviction", "statefulsets/scale"] {
        let names_both = |line: &str| line.contains(resource) && line.contains("plugin-probe");
        eventually(&format!("{resource} is refused"), || pod.log().lines().any(names_both));
    }
    assert!(cluster.get(&victim).is_some() && cluster.get(&set).unwrap()["spec"]["replicas"] == 1);

    install(&entry);
    eventually("the Pod is evicted", || cluster.get(&victim).is_none());
    eventually("it is scaled", || cluster.get(&set).unwrap()["spec"]["replicas"] == 3);
}

#[test]
fn a_plugin_of_another_installation_is_left_alone() {
    let Some((registry, user, tagged)) = published() else { return };
    let Some(release) = Release::install(&least_rights(&registry)) else { return };
    user.0.configure(json!({"probe": probe(json!({}))}));
    let theirs = user.trimtab(&format!("manifests plugin {tagged} -c trimtab.yaml --name other"));
    release.kubectl("apply -f -", &theirs.fine().stdout);
    let mut ours = release.plugin().unwrap();
    ours["metadata"] = json!({"name": "witness"});
    release.cluster.apply(&ours);
    let _pods = release.pods::<1>();
    let witness = || release.cluster.get("/apis/trimtab.dev/v1alpha1/plugins/witness").unwrap();
    eventually("ours is tended", || witness()["status"]["lastError"].is_string());
    let plugin = release.plugin().unwrap();
    assert!(plugin["status"].is_null() && plugin["metadata"]["finalizers"].is_null(), "{plugin}");
}
