//! The plugin, run natively in the SDK's harness.

use trimtab_app_discovery::AppDiscovery;
use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::Harness;

mod applications;
mod mappings;
mod properties;

type Bench = Harness<AppDiscovery>;

const OPT_IN: &str = "kappnav.app.auto-create";
const PART_OF: &str = "app.kubernetes.io/part-of";
const KAM: &str = "KindActionMapping";

fn crd(group: &str, version: &str, kind: &str) -> Value {
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{}s.{group}", kind.to_lowercase())},
        "spec": {"group": group, "names": {"kind": kind}, "versions": [{"name": version}]},
    })
}

fn settled(config: Value, objects: impl IntoIterator<Item = Object>) -> Bench {
    let mut bench = Bench::new(config).unwrap();
    bench.put(crd("app.k8s.io", "v1beta1", "Application"));
    bench.put(crd("actions.kappnav.io", "v1", KAM));
    objects.into_iter().for_each(|object| bench.put(object));
    bench.settle().unwrap();
    bench
}

fn object(api_version: &str, kind: &str, name: &str, labels: Value) -> Object {
    let metadata = json!({"namespace": "shop", "name": name, "labels": labels});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}).into()
}

/// `annotations` are the suffixes of `kappnav.app.auto-create.` and their values.
fn workload(kind: &str, name: &str, labels: Value, annotations: &[(&str, &str)]) -> Object {
    let mut workload = object("apps/v1", kind, name, labels);
    for (suffix, value) in annotations {
        workload.set_annotation(&format!("{OPT_IN}.{suffix}"), *value);
    }
    workload
}

fn config_map(name: &str, mapping: &str, precedence: u8) -> Object {
    let definition = json!({
        "apiVersion": "actions.kappnav.io/v1", "kind": KAM,
        "metadata": {"name": mapping, "namespace": "other", "labels": {"a": "b"}, "finalizers": ["x"]},
        "spec": {"precedence": precedence},
    });
    let mut map = object("v1", "ConfigMap", name, json!({"kappnav.io/map-type": "actions"}));
    map.set("/data/kam-defs", definition.to_string());
    map
}

fn names<'a>(bench: &'a Bench, kind: &str) -> Vec<&'a str> {
    bench.objects().filter(|object| object.kind() == kind).map(Object::name).collect()
}

fn warnings(bench: &Bench, kind: &str, name: &str) -> Vec<String> {
    let events = bench.call(kind, name).unwrap().events.into_iter();
    events.map(|event| format!("{}: {}", event.reason, event.message)).collect()
}
