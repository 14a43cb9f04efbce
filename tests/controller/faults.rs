//! An install and an uninstall, each interrupted, end as they would have anyway.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;

const ITEMS: usize = 24;

/// The rate spreads the writes, so that a fault falls among them.
fn slow_site(cluster: &Cluster) -> Site<'_> {
    Site::cluster_wide(cluster, only(json!({"bundle": {"writesPerSecond": 6}})))
}

/// Calls `fault` at this many seeded points of an install, and then of an uninstall.
fn interrupt(site: &Site, seed: u64, faults: usize, mut fault: impl FnMut()) {
    let mut random = StdRng::seed_from_u64(seed);
    let stretch = (ITEMS - 6) / faults;
    let mut points =
        || Vec::from_iter((0..faults).map(|n| n * stretch + random.random_range(1..=stretch)));
    site.apply(config_map("bystander", json!({})));
    let bystander = config_maps(site, "bystander");

    let (path, mut seen) = (site.apply(bundle(site, ITEMS / 3)), Vec::new());
    for point in points() {
        seen.extend(eventually("the install gets further", || {
            Some(config_maps(site, "item")).filter(|items| items.len() >= point)
        }));
        fault();
    }
    let status = becomes_ready(site, &path)["status"].take();
    let installed = config_maps(site, "item");
    assert_eq!(installed.len(), ITEMS);
    assert!(seen.iter().all(|(name, uid)| installed[name] == *uid), "something was made twice");
    let applications = status["applications"].as_array().unwrap().iter();
    assert_eq!(applications.flat_map(|app| app["inventory"].as_array().unwrap()).count(), ITEMS);

    site.cluster.delete(&path);
    for point in points() {
        eventually("the uninstall gets further", || {
            config_maps(site, "item").len() <= ITEMS - point
        });
        fault();
    }
    goes(site, &path);
    assert_eq!(config_maps(site, "item"), BTreeMap::new());
    assert_eq!(config_maps(site, "bystander"), bystander);
}

#[test]
fn kill_9_at_seeded_points_leaves_nothing_orphaned_doubled_or_wrongly_deleted() {
    let Some(cluster) = Cluster::shared() else { return };
    let site = slow_site(cluster);
    let flags = format!("--leader-elect=false {}", own_shard(&site));
    let mut controller = site.start(&flags);
    for seed in [1, 2] {
        interrupt(&site, seed, 3, || {
            controller.kill();
            controller = site.start(&flags);
        });
    }
}

#[test]
fn dropped_connections_lose_nothing() {
    let Some(cluster) = Cluster::shared() else { return };
    let (site, proxy) = (slow_site(cluster), cluster.proxy());
    let _controller = site.start_with(&proxy.kubeconfig(&site.kubeconfig), &own_shard(&site));
    interrupt(&site, 3, 4, || proxy.drop_connections());
}

#[test]
fn a_standby_finishes_what_a_dead_leader_began() {
    let Some(cluster) = Cluster::shared() else { return };
    let site = slow_site(cluster);
    let flags = format!("--lease-duration 4s {}", own_shard(&site));
    let mut replicas = [site.start(&flags), site.start(&flags)];
    interrupt(&site, 4, 1, || {
        let leader =
            eventually("one leads", || replicas.iter().position(|replica| replica.leads()));
        replicas[leader].kill();
        eventually("the other leads", || replicas[1 - leader].leads());
        replicas[leader] = site.start(&flags);
    });
}

/// These need an API server to themselves, and those are costly.
#[test]
fn an_api_server_restart_loses_nothing_and_at_rest_the_server_counts_no_writes() {
    let Some(cluster) = Cluster::start_without_controllers() else { return };
    let site = slow_site(&cluster);
    let mut controller = site.start("--lease-duration 4s");
    interrupt(&site, 5, 1, || {
        cluster.stop_api_server();
        eventually("it stops writing", || !controller.leads());
        assert_eq!(controller.get("/healthz").0, 200);
        cluster.restart_api_server();
    });
    assert_eq!(controller.terminate(), Some(0));
    makes_no_writes_at_rest(&cluster);
    installs_a_new_kind_while_an_aggregated_api_is_down(&site);
}

fn installs_a_new_kind_while_an_aggregated_api_is_down(site: &Site) {
    site.cluster.apply(&json!({
        "apiVersion": "apiregistration.k8s.io/v1",
        "kind": "APIService",
        "metadata": {"name": "v1.down.example"},
        "spec": {
            "group": "down.example",
            "version": "v1",
            "service": {"namespace": "default", "name": "absent"},
            "groupPriorityMinimum": 100,
            "versionPriority": 100,
        },
    }));
    eventually("it is listed", || {
        site.cluster.get("/apis").unwrap().to_string().contains("down.example")
    });
    let mut bundle = bundle(site, 1);
    let novelty =
        json!({"apiVersion": "new.example/v1", "kind": "Novel", "metadata": {"name": "n"}});
    bundle["spec"]["applications"][0]["resources"] = json!([crd("new.example", "Novel"), novelty]);
    let _controller = site.start(&own_shard(site));
    becomes_ready(site, &site.apply(bundle));
}

fn makes_no_writes_at_rest(cluster: &Cluster) {
    cluster.install_crd(&crd("test.example", "Probe"));
    let plugins = json!({"bundle": {}, "probe": probe_with(json!({}))});
    let site = Site::cluster_wide(cluster, only(plugins));
    // The server respells both the quantity and the empty value.
    let container = json!({
        "name": "a",
        "image": "a",
        "env": [{"name": "EMPTY", "value": ""}],
        "resources": {"limits": {"cpu": "1000m"}},
    });
    let template = object(
        "PodTemplate",
        "respelt",
        json!({"template": {"spec": {"containers": [container]}}}),
    );
    let mut bundle = bundle(&site, 2);
    bundle["spec"]["applications"][0]["resources"][0] = template;
    let mut script = keeping("kept");
    json_patch::merge(&mut script, &json!({"requeueAfterMs": 100, "warn": "every pass says so"}));
    let path = site.apply(bundle);
    site.apply(probed("timed", script));

    let controller = site.start("");
    becomes_ready(&site, &path);
    noted(&site, "Probed", "every pass says so");
    // Leases are renewed, and the API server keeps its own books.
    let ours = ["", "events.k8s.io", "trimtab.dev", "test.example"];
    let writes = || cluster.count_requests(|r| r.are_writes() && ours.contains(&&*r.group));
    controller.passes(20);
    let before = writes();
    assert!(before > 0);
    let bundle_passes = || controller.metric("passes_total{plugin=\"bundle\"");
    let passes_before = bundle_passes();
    cluster.patch(&path, &json!({"metadata": {"annotations": {"nudge": "1"}}}));
    eventually("the Bundle has had another pass", || bundle_passes() > passes_before);
    controller.passes(30);
    assert_eq!(writes(), before + 1, "only the nudge is a write");
}
