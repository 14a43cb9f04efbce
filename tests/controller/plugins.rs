//! Plugins that misbehave, wait for their kind, or are replaced.

use super::*;

#[test]
fn a_plugin_that_loops_or_traps_holds_up_neither_another_nor_the_lease_nor_a_shutdown() {
    let named =
        |name: &str, time| probe_with(json!({"config": {"name": name}, "limits": {"time": time}}));
    let plugins = json!({"looper": named("looper", "1h"), "trapper": named("trapper", "1m"), "probe": named("probe", "1m")});
    let Some(site) = site_of(plugins) else { return };
    let mut controller = site.start("--concurrency 2");
    let subject = |name: &str| {
        let script = json!({"looper": {"misdeed": "loop"}, "trapper": {"misdeed": "trap"}, "probe": keeping(name)});
        site.apply(probed(name, script));
        appears(&site, name);
    };
    subject("a");
    subject("b");
    eventually("every thread of the looper is taken", || {
        controller.metric("passes_running{plugin=\"looper\"") == 2.0
    });
    subject("c");
    assert_eq!(controller.metric("queue_depth{plugin=\"looper\""), 1.0);
    eventually("traps are retried", || {
        controller.metric("passes_total{plugin=\"trapper\",result=\"failed\"") >= 9.0
    });
    assert_eq!(controller.log().matches("PluginFailed: it trapped").count(), 3);
    noted(&site, "PluginFailed", "it trapped");
    assert_eq!(controller.metric("passes_total{plugin=\"looper\""), 0.0);
    assert_eq!(controller.terminate(), Some(0));
    controller.logs("gave up the Lease");
}

#[test]
fn a_plugin_waits_for_its_crd_while_ready_and_follows_it_going_and_coming_back() {
    let manifest =
        json!({"config": {"reconciles": [{"group": "latecomer.example", "kind": "Latecomer"}]}});
    let Some(site) = probe_site(manifest) else { return };
    let controller = site.start("");
    controller.logs("waiting for Latecomer.latecomer.example");
    eventually("it is ready", || controller.get("/readyz").0 == 200);
    for name in ["first", "second"] {
        let definition = crd("latecomer.example", "Latecomer");
        site.cluster.install_crd(&definition);
        let metadata = json!({"name": name});
        site.apply(json!({"apiVersion": "latecomer.example/v1", "kind": "Latecomer", "metadata": metadata, "spec": keeping(name)}));
        appears(&site, name);
        let path = site.cluster.path_of(&definition);
        site.cluster.delete(&path);
        goes(&site, &path);
    }
}

#[test]
fn a_new_version_that_asks_for_more_than_rbac_allows_leaves_the_last_good_one_running() {
    let Some(site) = probe_site(json!({})) else { return };
    let controller = site.start("");
    let version = |version: &str, reads: Value| {
        let entry = probe_with(json!({"config": {"version": version, "reads": reads}}));
        site.project.configure(only(json!({"probe": entry})));
    };
    version("2.0.0", json!([]));
    controller.logs("loaded version 2.0.0");

    version("3.0.0", json!([{"kind": "Secret"}]));
    controller.logs("RBAC does not let the controller list secrets");
    site.apply(probed("p", keeping("by-the-old-one")));
    appears(&site, "by-the-old-one");
    assert!(!controller.log().contains("loaded version 3.0.0"));
    site.apply_rbac();
    controller.logs("loaded version 3.0.0");

    assert!(controller.get("/metrics").1.contains("passes_total{plugin=\"probe\""));
    site.project.configure(only(json!({})));
    eventually("its series are gone", || {
        !controller.get("/metrics").1.contains("plugin=\"probe\"")
    });
    eventually("its subjects are forgotten", || site.explain(&controller, "probe/p").code == 1);
    assert!(site.cluster.get(&site.core("configmaps/by-the-old-one")).is_some());
}
