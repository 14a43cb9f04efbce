//! The deletion budget, modes, the pause annotation and dry runs.

use super::*;
use crate::support::controller::Controller;

fn deleting(site: &Site, count: usize) -> Value {
    let names = (0..count).map(|n| format!("doomed-{n}"));
    names.clone().for_each(|name| _ = site.apply(config_map(&name, json!({}))));
    json!({"steps": [Vec::from_iter(names.map(|name| delete(target("ConfigMap", &name))))]})
}

#[test]
fn a_mass_deletion_stops_stays_stopped_after_a_kill_and_resumes_by_the_command_it_gives() {
    let Some(site) = probe_site(json!({"deletionBudget": {"count": 4, "per": "1h"}})) else {
        return;
    };
    site.apply(probed("p", deleting(&site, 10)));
    let mut controller = site.start("--leader-elect=false");
    let line = controller.logs("deletions are stopped");
    let command = line.split_once("run: kubectl ").unwrap().1;
    noted(&site, "DeletionsStopped", command);
    site.explain(&controller, "probe/p").fine().prints(&["DeletionsStopped", command]);
    assert_eq!(config_maps(&site, "doomed").len(), 6);

    controller.kill();
    // Not even the end of the period lifts it.
    let brief = probe_with(json!({"deletionBudget": {"count": 4, "per": "1ms"}}));
    site.project.configure(only(json!({"probe": brief})));
    let mut controller = site.start("--leader-elect=false");
    controller.logs("deletions are stopped");
    assert_eq!(config_maps(&site, "doomed").len(), 6);
    assert_eq!(controller.metric("deletions_stopped"), 1.0);
    site.apply(probed("q", keeping("other-work")));
    appears(&site, "other-work");

    controller.kill();
    let plain = probe_with(json!({"deletionBudget": {"count": 4, "per": "1h"}}));
    site.project.configure(only(json!({"probe": plain})));
    let controller = site.start("--leader-elect=false");
    controller.logs("deletions are stopped");
    let approve = || site.cluster.kubectl(&command.split(' ').collect::<Vec<_>>(), "");
    approve();
    controller.logs("the 4 that were approved");
    assert_eq!(config_maps(&site, "doomed").len(), 2);
    approve();
    eventually("the rest is deleted", || config_maps(&site, "doomed").is_empty());
    assert_eq!(controller.metric("deletions_stopped"), 0.0);
}

#[test]
fn a_deletion_that_the_server_refuses_costs_nothing() {
    let Some(site) = site_of(json!({"probe": probe(writing(&[may(&["patch"], "ConfigMap")]))}))
    else {
        return;
    };
    // The Role stays as it was, without `delete`.
    site.project
        .configure(only(json!({"probe": probe_with(json!({"deletionBudget": {"count": 2}}))})));
    site.apply(probed("p", deleting(&site, 2)));
    let controller = site.start("");
    eventually("it has tried often", || controller.metric("refusals_total") >= 6.0);
    assert_eq!(controller.metric("deletions_stopped"), 0.0);
    assert_eq!(site.events("WriteRefused").len(), 2);
    site.apply_rbac();
    eventually("both are deleted", || config_maps(&site, "doomed").is_empty());
}

fn only_plans(site: &Site, flags: &str) -> Controller {
    let mut script = deleting(site, 1);
    script["steps"].as_array_mut().unwrap().push(keeping("planned")["steps"][0].take());
    json_patch::merge(
        &mut script,
        &json!({"finalizer": "hold", "warn": "w", "requeueAfterMs": 100}),
    );
    let path = site.apply(probed("p", script));
    let (before, controller) = (site.cluster.get(&path), site.start(flags));
    controller.logs("would delete ConfigMap");
    controller.passes(10);
    assert_eq!(controller.log().matches("would create ConfigMap").count(), 1);
    assert_eq!(site.cluster.get(&path), before);
    assert_eq!((config_maps(site, "doomed").len(), config_maps(site, "planned").len()), (1, 0));
    assert_eq!(site.events("Probed").len(), 0);
    controller
}

#[test]
fn a_dry_run_logs_each_planned_write_once_and_writes_not_even_a_lease() {
    let Some(site) = probe_site(json!({})) else { return };
    assert_eq!(only_plans(&site, "--dry-run").terminate(), Some(0));
    let leases = format!("/apis/coordination.k8s.io/v1/namespaces/{}/leases", site.namespace);
    assert_eq!(site.cluster.get(&leases).unwrap()["items"], json!([]));
}

#[test]
fn an_observing_plugin_only_plans() {
    let Some(site) = probe_site(json!({"mode": "observe"})) else { return };
    let controller = only_plans(&site, "");
    site.explain(&controller, "probe/p").fine().prints(&["Planned", "delete ConfigMap"]);
}

#[test]
fn a_paused_plugin_or_object_is_left_alone_and_keeps_its_finalizer() {
    let clock = probe(
        json!({"name": "clock", "reconciles": [{"group": "test.example", "kind": "Probe", "names": ["ticking"]}]}),
    );
    let plugins = |mode| json!({"probe": probe_with(json!({"mode": mode})), "clock": clock});
    let Some(site) = site_of(plugins("active")) else { return };
    let (cluster, controller) = (site.cluster, site.start(""));
    let mut script = keeping("kept");
    script["finalizer"] = json!("hold");
    let path = site.apply(probed("p", script));
    site.apply(ticking());
    appears(&site, "kept");

    let pause = |value: Value| json!({"metadata": {"annotations": {trimtab_core::store::PAUSE_ANNOTATION: value}}});
    cluster.patch(&path, &pause(json!("true")));
    eventually("it is no subject", || site.explain(&controller, "probe/p").code == 1);
    cluster.delete(&site.core("configmaps/kept"));
    controller.passes(10);
    assert_eq!(config_maps(&site, "kept").len(), 0);
    cluster.patch(&path, &pause(Value::Null));
    appears(&site, "kept");

    site.project.configure(only(plugins("paused")));
    eventually("it is no subject", || site.explain(&controller, "probe/p").code == 1);
    cluster.delete(&path);
    controller.passes(10);
    assert_eq!(cluster.get(&path).unwrap()["metadata"]["finalizers"].as_array().unwrap().len(), 1);
    site.project.configure(only(plugins("active")));
    goes(&site, &path);
}
