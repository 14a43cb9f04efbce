//! What already runs: `check --cluster`, and the controller's Reports.

use std::collections::BTreeSet;

use super::*;
use crate::support::controller::{Site, only};

/// More than one page of a list.
const MAPS: usize = 520;

fn create(cluster: &Cluster, namespace: &str, mut object: Value, owner: Option<&Value>) -> Value {
    object["metadata"]["namespace"] = json!(namespace);
    if let Some(owner) = owner {
        let metadata = &owner["metadata"];
        object["metadata"]["labels"] = json!({"pod-template-hash": "5d8"});
        object["metadata"]["ownerReferences"] = json!([{
            "apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": true,
            "name": metadata["name"], "uid": metadata["uid"],
        }]);
    }
    let root = if object["apiVersion"] == "v1" { "api/v1" } else { "apis/apps/v1" };
    cluster.create(&format!("/{root}/namespaces/{namespace}/{}", plural(&object)), &object)
}

/// Creates a privileged Deployment `web` with ten Pods, as its controllers would.
fn deploy(cluster: &Cluster, namespace: &str) {
    cluster.kubeconfig_for(namespace, "default");
    let web = create(cluster, namespace, deployment("web", privileged()), None);
    let mut set = deployment("web-5d8", privileged());
    set["kind"] = json!("ReplicaSet");
    let set = create(cluster, namespace, set, Some(&web));
    for number in 0..10 {
        create(cluster, namespace, pod(&format!("web-5d8-{number}"), privileged()), Some(&set));
    }
}

#[test]
fn a_cluster_is_audited_by_owner_with_the_right_to_list_and_no_other() {
    let Some(cluster) = Cluster::start_without_controllers() else { return };
    deploy(&cluster, "default");
    for number in 0..MAPS {
        create(&cluster, "default", config_map(&format!("map-{number:03}"), json!({})), None);
    }
    let own = policy("unprivileged", "pods", UNPRIVILEGED, "Deny");
    own.iter().for_each(|object| _ = cluster.apply(object));
    let resources = "namespaces,pods,configmaps,replicasets,deployments,validatingadmissionpolicies,validatingadmissionpolicybindings";
    cluster
        .kubectl(&["create", "clusterrole", "lister", "--verb=list", "--resource", resources], "");
    cluster.kubectl(
        &[
            "create",
            "clusterrolebinding",
            "lister",
            "--clusterrole=lister",
            "--serviceaccount=default:auditor",
        ],
        "",
    );
    let (project, kubeconfig) = (Project::new(), cluster.kubeconfig_for("default", "auditor"));
    let check = |flags: &str| {
        project.trimtab(&format!("check --cluster --kubeconfig {} {flags}", kubeconfig.display()))
    };

    let output =
        eventually("the role is in force", || Some(check("-o json")).filter(|it| it.code == 1));
    let [found] = &violations(&output)[..] else { panic!("{output:?}") };
    assert_eq!(
        (&found["object"]["kind"], &found["object"]["name"]),
        (&json!("Deployment"), &json!("web"))
    );
    assert_eq!((&found["count"], &found["value"]), (&json!(10), &json!(true)));

    let last = format!(
        "object.metadata.name != 'map-{}' || has(namespaceObject.metadata.labels.lab)",
        MAPS - 1
    );
    project.write_objects("old.jsonl", &own);
    project
        .write_objects("new.jsonl", &[own, policy("named", "configmaps", &last, "Deny")].concat());
    let changes = check("--policies new.jsonl --against old.jsonl -n default")
        .exits(1, &["listed configmaps"]);
    changes
        .hides("Deployment")
        .prints(&["now deny: ConfigMap default/map-519", "1 finding added, 0 removed"]);

    check("-n dfault").exits(2, &["the cluster has no namespace dfault"]);

    let granted = exception(
        "web",
        "unprivileged",
        json!({"kind": "Deployment", "name": "web"}),
        "2100-01-01",
    );
    project.write_objects("exceptions.jsonl", &[granted]);
    check("--policies exceptions.jsonl").fine().prints(&["exception web excused 10 objects"]);

    let mut limited = policy("limited", "pods", "params.spec != null", "Deny");
    limited[0]["spec"]["paramKind"] = json!({"apiVersion": "v1", "kind": "LimitRange"});
    limited[1]["spec"]["paramRef"] = json!({"name": "a", "parameterNotFoundAction": "Deny"});
    project.write_objects("limited.jsonl", &limited);
    let report = check("--policies limited.jsonl -o json").exits(2, &["limitranges"]);
    assert!(violations(&report).is_empty());
    report.prints(&["incomplete", "cannot judge Pod"]);

    project.write_objects("secrets.jsonl", &policy("none", "secrets", "false", "Deny"));
    check("--policies secrets.jsonl -o sarif")
        .exits(2, &["cannot list Secret", "the audit is incomplete"])
        .prints(&[r#""executionSuccessful": false"#, "cannot list Secret"]);
}

#[test]
fn the_controller_keeps_a_report_for_each_failing_object_up_to_its_cap() {
    let Some(cluster) = Cluster::start_without_controllers() else { return };
    let configured = |policies: &[Value]| {
        only(
            json!({"policy": {"config": {"audit": true, "maxReports": 4, "podTemplates": true, "policies": policies}}}),
        )
    };
    let on_maps = policy("good", "configmaps", "object.?data.state.orValue('') != 'bad'", "Audit");
    let on_pods = policy("unprivileged", "pods", UNPRIVILEGED, "Deny");
    let site = Site::cluster_wide(&cluster, configured(&[on_maps, on_pods.clone()].concat()));
    let reports =
        || Some(cluster.get("/apis/openreports.io/v1alpha1/reports")?["items"].as_array()?.clone());
    let reported = || -> BTreeSet<String> {
        reports()
            .unwrap_or_default()
            .iter()
            .map(|it| it["scope"]["name"].as_str().unwrap().to_owned())
            .collect()
    };
    let set = |name: &str, state: &str| site.apply(config_map(name, json!({"state": state})));
    deploy(&cluster, &site.namespace);
    set("fine", "good");
    let mut paused = config_map("a", json!({"state": "bad"}));
    paused["metadata"]["annotations"] = json!({"trimtab.dev/paused": "true"});
    site.apply(paused);
    let controller = site.start("");
    eventually("the failing objects have Reports", || {
        reported() == ["a", "web"].map(String::from).into()
    });
    let report = reports().unwrap().into_iter().find(|it| it["scope"]["name"] == "a").unwrap();
    let result = json!({
        "policy": "good", "result": "fail", "message": "breaks good", "source": "trimtab",
        "properties": {"field": "data.state", "value": "\"bad\""},
    });
    assert_eq!((&report["results"], &report["summary"]["fail"]), (&json!([result]), &json!(1)));
    assert_eq!(report["metadata"]["ownerReferences"][0]["name"], "a");

    let writes = || cluster.count_requests(|it| it.group == "openreports.io" && it.are_writes());
    let (before, passes) = (writes(), controller.metric("passes_total"));
    cluster.patch(&site.core("configmaps/a"), &json!({"data": {"other": "1"}}));
    set("fine", "better");
    eventually("both are judged again", || controller.metric("passes_total") >= passes + 2.0);
    assert_eq!(writes(), before);

    ["b", "c", "d", "e"].into_iter().for_each(|name| _ = set(name, "bad"));
    eventually("the cap is reached", || {
        controller.metric("custom_reports_withheld") >= 2.0 && reported().len() == 4
    });
    set("a", "good");
    eventually("another takes its place", || reported().len() == 4 && !reported().contains("a"));

    site.project.configure(configured(&on_pods));
    eventually("a policy's Reports go with it", || reported() == ["web".to_owned()].into());
}
