use serde_json::{Value, json};

use super::{apply, kinds, object, objects, project_with};
use crate::support::cluster::{Cluster, crd, eventually, tool, unique};
use crate::support::project::{Output, Project, probe};

const RBAC: &str = "rbac.authorization.k8s.io";

fn rbac(entry: Value, flags: &str) -> Output {
    let project = project_with(json!({"probe": entry}));
    project.trimtab(&format!("manifests rbac -c trimtab.yaml {flags}")).fine()
}

/// A probe that reconciles Deployments, and has these writes.
fn writing(writes: Value) -> Value {
    probe(json!({"reconciles": [{"group": "apps", "kind": "Deployment"}], "writes": writes}))
}

/// A line for each resource of each rule, without the controller's own.
fn rules(output: &Output) -> Vec<String> {
    let words =
        |list: &Value| -> Vec<String> { serde_json::from_value(list.clone()).unwrap_or_default() };
    let mut lines = Vec::new();
    for role in objects(output) {
        let place = role["metadata"]["namespace"].as_str().unwrap_or("cluster");
        for rule in role["rules"].as_array().into_iter().flatten() {
            let [verbs, names] = ["verbs", "resourceNames"].map(|key| words(&rule[key]).join(","));
            let resources = words(&rule["resources"]).into_iter();
            for resource in
                resources.filter(|resource| resource != "leases" && resource != "events")
            {
                lines.push(format!("{place}: {verbs} {resource} {names}").trim_end().to_owned());
            }
        }
    }
    lines.sort();
    lines
}

#[test]
fn a_status_writer_may_patch_the_status_and_nothing_else() {
    let status =
        json!([{"group": "apps", "kind": "Deployment", "verbs": ["patch"], "paths": ["/status"]}]);
    let output = rbac(writing(status), "");
    assert_eq!(
        rules(&output),
        ["cluster: list,watch deployments", "cluster: patch deployments/status"]
    );
    assert_eq!(output.stderr, "");
}

#[test]
fn a_finalizer_needs_a_patch_of_the_subject_itself() {
    let reconciles =
        json!([{"kind": "Service", "finalizer": true, "namespaces": ["a"], "names": ["x"]}]);
    let output = rbac(probe(json!({"reconciles": reconciles, "writes": []})), "");
    assert_eq!(rules(&output), ["a: list,patch,watch services x"]);
    assert!(!kinds(&output).contains(&"ClusterRole".to_owned()));
}

#[test]
fn each_verb_gets_the_requests_that_it_sends() {
    let grant = |kind: &str, verb: &str| json!({"kind": kind, "verbs": [verb], "names": ["x"]});
    let writes = json!([
        grant("ConfigMap", "apply"),
        grant("Secret", "create"),
        grant("Service", "delete"),
        grant("Pod", "mutate"),
    ]);
    let expected = [
        "cluster: create secrets",
        "cluster: create,list,patch,watch configmaps x",
        "cluster: delete,list,watch services x",
        "cluster: list,patch,watch secrets x",
        "cluster: list,watch deployments",
    ];
    assert_eq!(rules(&rbac(writing(writes), "")), expected);
}

#[test]
fn writes_stay_in_the_namespaces_of_the_subjects() {
    let manifest = json!({
        "reconciles": [{"kind": "Service", "namespaces": ["a"]}],
        "writes": [{"kind": "ConfigMap", "verbs": ["apply"]}],
    });
    let expected =
        ["a: create,patch configmaps", "a: list,watch services", "cluster: list,watch configmaps"];
    assert_eq!(rules(&rbac(probe(manifest), "")), expected);
}

#[test]
fn only_a_writer_of_rules_may_escalate() {
    let binder = writing(json!([
        {"group": RBAC, "kind": "RoleBinding", "verbs": ["apply"]},
        {"group": RBAC, "kind": "ClusterRole", "names": ["view"], "verbs": ["bind"]},
        {"group": RBAC, "kind": "Role", "verbs": ["patch"], "paths": ["/metadata/labels"]},
    ]));
    let output = rbac(binder, "").hides("escalate");
    assert!(rules(&output).contains(&"cluster: bind clusterroles view".to_owned()));

    let author =
        writing(json!([{"group": RBAC, "kind": "Role", "verbs": ["apply"], "namespaces": ["a"]}]));
    let output =
        rbac(author, "").exits(0, &["plugin probe makes the role broad", "any right in a"]);
    assert!(rules(&output).contains(&"a: create,escalate,list,patch,watch roles".to_owned()));
}

#[test]
fn the_role_follows_the_approval_and_not_the_request() {
    let mut entry = writing(json!([{"group": "*", "kind": "*", "verbs": ["apply", "delete"]}]));
    entry["grants"] =
        json!({"writes": [{"kind": "ConfigMap", "verbs": ["apply"], "namespaces": ["a"]}]});
    let expected = ["a: create,list,patch,watch configmaps", "cluster: list,watch deployments"];
    assert_eq!(rules(&rbac(entry, "")), expected);
}

#[test]
fn an_observing_plugin_only_reads() {
    let mut entry = probe(json!({"writes": [{"kind": "ConfigMap", "verbs": ["apply", "delete"]}]}));
    entry["mode"] = json!("observe");
    let output = rbac(entry, "").hides("events");
    assert_eq!(rules(&output), ["cluster: list,watch configmaps", "cluster: list,watch probes"]);
}

#[test]
fn a_plural_is_known_or_stated_or_else_guessed_aloud() {
    let reads = json!([
        {"group": "zoo.example", "kind": "Goose", "resource": "geese"},
        {"group": "zoo.example", "kind": "Mouse"},
        {"kind": "ConfigMap", "resource": "secrets"},
    ]);
    let project = project_with(
        json!({"probe": probe(json!({"reconciles": [], "reads": reads, "writes": []}))}),
    );
    let read = |plurals: [&str; 3]| plurals.map(|plural| format!("cluster: list,watch {plural}"));
    let guessed = project.trimtab("manifests rbac -c trimtab.yaml");
    let guessed = guessed.exits(0, &["no `resource` for Mouse.zoo.example, so the role guesses"]);
    assert_eq!(rules(&guessed), read(["configmaps", "geese", "mouses"]));

    let mut mice = crd("zoo.example", "Mouse");
    mice["spec"]["names"]["plural"] = json!("mice");
    let told = project.pipe("manifests rbac -c trimtab.yaml --cluster-crds -", &mice.to_string());
    assert_eq!(rules(&told.fine().hides("guess")), read(["configmaps", "geese", "mice"]));
}

#[test]
fn the_namespaced_form_has_one_role_and_names_what_it_leaves_out() {
    let reads =
        json!([{"kind": "Node"}, {"kind": "Pod", "namespaces": ["other"]}, {"kind": "Service"}]);
    let mut entry = writing(json!([]));
    entry["config"]["reads"] = reads;
    let output =
        rbac(entry, "-n shop --namespaced").exits(0, &["asks for Node, Pod beyond the namespace"]);
    assert_eq!(kinds(&output), ["ServiceAccount", "Role", "RoleBinding"]);
    assert_eq!(rules(&output), ["shop: list,watch deployments", "shop: list,watch services"]);
}

#[test]
fn the_notice_names_the_broad_plugin_and_its_advice_narrows_the_role() {
    let project = Project::new();
    let advice = "plugins: {bundle: {enabled: false}}";
    let texts = ["plugin bundle makes the role broad", "every kind in the whole cluster", advice];
    project.trimtab("manifests rbac").exits(0, &texts).prints(&["escalate"]);
    project.write("trimtab.yaml", advice);
    project
        .trimtab("manifests rbac -c trimtab.yaml")
        .fine()
        .hides("plugin bundle")
        .hides("escalate");
}

#[test]
fn crds_can_be_skipped_and_a_shared_one_is_announced() {
    let project = Project::new();
    let shared = "applications.app.k8s.io";
    let all =
        project.trimtab("manifests crds").exits(0, &[&format!("--skip-crd {shared}"), "Argo CD"]);
    assert_eq!(objects(&all).len(), 4);
    let rest = project.trimtab(&format!("manifests crds --skip-crd {shared}")).fine().hides(shared);
    assert_eq!(
        object(&rest, "CustomResourceDefinition")["metadata"]["name"],
        "bundles.trimtab.dev"
    );
    project
        .trimtab("manifests crds --skip-crd applications")
        .exits(2, &["no plugin defines it", shared]);
}

#[test]
fn a_plugin_cannot_slip_another_kind_in_among_its_crds() {
    let mut disguised = crd("test.example", "Probe");
    disguised["kind"] = json!("ClusterRoleBinding");
    let project = project_with(json!({"probe": probe(json!({"crds": [disguised]}))}));
    assert_eq!(
        project.trimtab("manifests crds -c trimtab.yaml").exits(2, &["probe", "crds"]).stdout,
        ""
    );
}

#[test]
fn the_api_server_allows_what_was_granted_and_no_more() {
    let Some(cluster) = Cluster::shared() else { return };
    let [home, granted] = ["home", "granted"].map(|prefix| cluster.new_namespace(prefix));
    let name = unique("account");
    let writes =
        json!([{"kind": "ConfigMap", "verbs": ["apply"], "namespaces": [granted], "names": ["x"]}]);
    apply(cluster, &rbac(writing(writes), &format!("-n {home} --name {name}")));

    let may = |verb: &str, resource: &str, namespace: &str, object: &str| {
        let asked =
            json!({"verb": verb, "resource": resource, "namespace": namespace, "name": object});
        let user = format!("system:serviceaccount:{home}:{name}");
        let review = json!({"spec": {"user": user, "resourceAttributes": asked}});
        let reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
        cluster.create(reviews, &review)["status"]["allowed"] == true
    };
    eventually("the role holds", || may("patch", "configmaps", &granted, "x"));
    assert!(!may("patch", "configmaps", &granted, "y") && !may("patch", "configmaps", &home, "x"));
    assert!(!may("delete", "configmaps", &granted, "x") && !may("list", "secrets", &granted, ""));
}

#[test]
fn the_default_role_may_write_a_policy_with_parameters_and_a_blocking_owner_reference() {
    let flags = "--enable-admission-plugins=OwnerReferencesPermissionEnforcement";
    let Some(cluster) = Cluster::start_with_flags(flags) else { return };
    let project = Project::new();
    apply(&cluster, &project.trimtab("manifests crds").fine());
    apply(&cluster, &project.trimtab("manifests rbac -n default").fine());
    let [mut policy, _] = crate::support::server::policy("p", "pods", "true", "Deny");
    policy["spec"]["paramKind"] = json!({"apiVersion": "v1", "kind": "ConfigMap"});
    let owner = json!({"apiVersion": "app.k8s.io/v1beta1", "kind": "Application", "name": "a", "uid": "1", "blockOwnerDeletion": true});
    let owned = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "ownerReferences": [owner]}});
    let (kubeconfig, line) = (
        cluster.kubeconfig(),
        "create --dry-run=server -f=- --as=system:serviceaccount:default:trimtab",
    );
    for object in [policy, owned] {
        eventually("the account may write it", || {
            let mut kubectl = std::process::Command::new(tool("kubectl").unwrap());
            kubectl.args(line.split(' ')).arg("--kubeconfig").arg(&kubeconfig);
            kubectl.arg("--cache-dir").arg(project.path("kubectl"));
            let output = Output::of(&mut kubectl, &object.to_string());
            if output.stdout.contains("created") { Ok(()) } else { Err(output.stderr) }
        });
    }
}
