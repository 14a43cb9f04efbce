//! The deletion budget, modes, the pause annotation and dry runs.

use super::*;
use crate::support::controller::Controller;

fn deleting(site: &Site, count: usize) -> Value {
    deleting_named(site, "doomed", count)
}

/// Makes ConfigMaps whose names start so, and returns a script that deletes them.
fn deleting_named(site: &Site, prefix: &str, count: usize) -> Value {
    let names = (0..count).map(|n| format!("{prefix}-{n}"));
    names.clone().for_each(|name| _ = site.apply(config_map(&name, json!({}))));
    json!({"steps": [Vec::from_iter(names.map(|name| delete(target("ConfigMap", &name))))]})
}

fn budget(count: u32, per: &str) -> Value {
    json!({"deletionBudget": {"count": count, "per": per}})
}

/// Waits for a stop, and returns the arguments of the kubectl command that approves it.
fn approval(controller: &Controller) -> String {
    let line = controller.logs("deletions are stopped");
    line.split_once("run: kubectl ").unwrap().1.to_owned()
}

fn approve(site: &Site, command: &str) {
    site.cluster.kubectl(&command.split(' ').collect::<Vec<_>>(), "");
}

#[test]
fn a_removal_beyond_the_budget_waits_whole_and_alone_until_the_command_it_gives() {
    let Some(site) = probe_site(budget(4, "1h")) else { return };
    site.apply(probed("p", deleting(&site, 10)));
    let mut controller = site.start("--leader-elect=false");
    let command = approval(&controller);
    noted(&site, "DeletionsStopped", &command);
    site.explain(&controller, "probe/p").fine().prints(&["DeletionsStopped", &command]);
    let prunes = |name: &str| {
        site.apply(probed(name, deleting_named(&site, name, 2)));
        eventually("the other subject deletes", || config_maps(&site, name).is_empty());
    };
    prunes("before");
    assert_eq!(controller.metric("deletions_stopped"), 1.0);

    controller.kill();
    let controller = site.start("--leader-elect=false");
    assert_eq!(approval(&controller), command);
    assert_eq!(config_maps(&site, "doomed").len(), 10);
    approve(&site, &command);
    eventually("all is deleted", || config_maps(&site, "doomed").is_empty());
    prunes("after");
    assert_eq!(controller.metric("deletions_stopped"), 0.0);
}

#[test]
fn a_mass_deletion_over_many_subjects_stops_between_them_and_stays_stopped_after_a_kill() {
    let Some(site) = probe_site(budget(5, "1h")) else { return };
    let names = ["doomed-a", "doomed-b", "doomed-c", "doomed-d"];
    names.iter().for_each(|name| _ = site.apply(probed(name, deleting_named(&site, name, 2))));
    let left = || {
        let mut counts = names.map(|name| config_maps(&site, name).len());
        counts.sort();
        counts
    };
    let mut controller = site.start("--leader-elect=false");
    let command = approval(&controller);
    eventually("two subjects are done", || left() == [0, 0, 2, 2]);

    controller.kill();
    // Not even the end of the period lifts it.
    site.project.configure(only(json!({"probe": probe_with(budget(5, "1ms"))})));
    let controller = site.start("--leader-elect=false");
    eventually("both have tried again", || controller.metric("refusals_total") >= 8.0);
    assert_eq!((left(), controller.metric("deletions_stopped")), ([0, 0, 2, 2], 1.0));
    approve(&site, &command);
    eventually("the rest is deleted", || left() == [0; 4]);
    assert_eq!(controller.metric("deletions_stopped"), 0.0);
}

#[test]
fn an_uninstall_waits_before_its_first_wave_and_once_approved_outlasts_a_wait_and_a_kill() {
    let Some(site) = super::bundles::bundle_site() else { return };
    let cluster = site.cluster;
    site.project.configure(only(json!({"bundle": budget(4, "1h")})));
    let flags = format!("{} --leader-elect=false", own_shard(&site));
    let mut controller = site.start(&flags);
    let path = site.apply(bundle(&site, 3));
    becomes_ready(&site, &path);
    let slow = site.core("configmaps/item-3-0");
    cluster.patch(&slow, &json!({"metadata": {"finalizers": ["test.example/slow"]}}));
    cluster.delete(&path);
    let command = approval(&controller);
    let status = || cluster.get(&path).unwrap()["status"].to_string();
    eventually("its status gives the command", || status().contains(&command));
    assert_eq!(config_maps(&site, "item").len(), 9);

    approve(&site, &command);
    eventually("it waits for the last wave", || config_maps(&site, "item").len() == 7);
    controller.kill();
    let controller = site.start(&flags);
    controller.passes(1);
    cluster.patch(&slow, &json!({"metadata": {"finalizers": null}}));
    goes(&site, &path);
    assert!(!controller.log().contains("deletions are stopped"));
}

#[test]
fn a_removal_that_is_called_off_waits_no_more() {
    let Some(site) = probe_site(budget(1, "1h")) else { return };
    site.apply(probed("p", deleting(&site, 2)));
    let controller = site.start("--leader-elect=false");
    eventually("it waits", || controller.metric("deletions_stopped") == 1.0);
    site.apply(probed("p", json!({"steps": []})));
    eventually("nothing waits", || controller.metric("deletions_stopped") == 0.0);
    assert_eq!(config_maps(&site, "doomed").len(), 2);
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
