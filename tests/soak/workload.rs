//! A bounded set of shops that come, change and go under ever-new names.
//!
//! A shop is a Bundle, the ConfigMap that is its source, and what it installs: Queues and an
//! Application that selects them.

use std::collections::BTreeMap;

use rand::random_range;
use serde_json::{Value, json};

use crate::support::cluster::{Cluster, eventually, unique};

pub const GROUP: &str = "soak.example";

const SHOPS: usize = 20;
const MAX_QUEUES: usize = 4;
const BUNDLES: &str = "/apis/trimtab.dev/v1alpha1/bundles";
const SOURCES: &str = "/api/v1/namespaces/default/configmaps";
const QUEUES: &str = "/apis/soak.example/v1/namespaces/default/queues";
const APPLICATIONS: &str = "/apis/app.k8s.io/v1beta1/namespaces/default/applications";

struct Shop {
    name: String,
    queues: Vec<String>,
    revision: u64,
}

pub struct Workload<'a> {
    cluster: &'a Cluster,
    shops: Vec<Shop>,
    /// How often each thing was done.
    pub counts: BTreeMap<&'static str, usize>,
}

impl<'a> Workload<'a> {
    pub fn start(cluster: &'a Cluster) -> Self {
        let shops = (0..SHOPS).map(|_| Shop::open(cluster)).collect();
        Self { cluster, shops, counts: BTreeMap::new() }
    }

    pub fn step(&mut self) {
        let (cluster, shop) = (self.cluster, &mut self.shops[random_range(0..SHOPS)]);
        let queue = format!("{QUEUES}/{}", shop.queues[random_range(0..shop.queues.len())]);
        let done = match random_range(0..8) {
            0..=2 => {
                shop.delete_bundle(cluster);
                cluster.delete(&format!("{SOURCES}/{}", shop.name));
                *shop = Shop::open(cluster);
                "Bundles replaced"
            }
            3..=4 => {
                shop.queues.insert(0, unique("queue"));
                shop.queues.truncate(random_range(1..=MAX_QUEUES));
                shop.write_source(cluster);
                "sources changed"
            }
            5 => {
                shop.revision += 1;
                shop.write_bundle(cluster);
                "values changed"
            }
            // The Queue may not have been installed yet, so any answer will do.
            6 => {
                cluster.request("PATCH", &queue, Some(&json!({"spec": {"revision": -1}})));
                "components edited"
            }
            _ => {
                cluster.delete(&queue);
                "components deleted"
            }
        };
        *self.counts.entry(done).or_default() += 1;
    }

    /// Fails unless the cluster holds what the shops ask for and nothing else. `reason` is what the
    /// configuration gives a Queue's condition.
    pub fn check(&self, reason: &str) -> Result<(), String> {
        let mut wanted = BTreeMap::new();
        for Shop { name, queues, revision } in &self.shops {
            let count = queues.len();
            wanted.insert(format!("Bundle {name}"), json!(["True", count + 1]));
            wanted
                .insert(format!("Application {name}"), json!(["True", format!("{count}/{count}")]));
            for queue in queues {
                wanted.insert(format!("Queue {queue}"), json!(["True", [revision, reason]]));
            }
        }
        let mut found = BTreeMap::new();
        self.summarise(BUNDLES, &mut found, |bundle| {
            bundle["status"]["applications"][0]["inventory"].as_array().map(Vec::len).into()
        });
        self.summarise(APPLICATIONS, &mut found, |app| app["status"]["componentsReady"].clone());
        self.summarise(QUEUES, &mut found, |queue| {
            json!([queue["spec"]["revision"], ready(queue)["reason"]])
        });
        match wanted.keys().chain(found.keys()).find(|key| wanted.get(*key) != found.get(*key)) {
            Some(key) => Err(format!("{key} is {:?}, not {:?}", found.get(key), wanted.get(key))),
            None => Ok(()),
        }
    }

    pub fn close_all(&mut self) {
        for shop in self.shops.drain(..) {
            shop.delete_bundle(self.cluster);
        }
    }

    fn summarise(
        &self,
        path: &str,
        into: &mut BTreeMap<String, Value>,
        detail: fn(&Value) -> Value,
    ) {
        for item in self.cluster.get(path).unwrap()["items"].as_array().unwrap() {
            let [kind, name] =
                [&item["kind"], &item["metadata"]["name"]].map(|v| v.as_str().unwrap());
            into.insert(format!("{kind} {name}"), json!([ready(item)["status"], detail(item)]));
        }
    }
}

fn ready(object: &Value) -> &Value {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == "Ready").unwrap_or(&Value::Null)
}

impl Shop {
    fn open(cluster: &Cluster) -> Self {
        let shop = Self { name: unique("shop"), queues: vec![unique("queue")], revision: 1 };
        shop.write_source(cluster);
        shop.write_bundle(cluster);
        shop
    }

    /// With a precondition, or the API server may miss a finalizer that is added at that moment.
    fn delete_bundle(&self, cluster: &Cluster) {
        let path = format!("{BUNDLES}/{}", self.name);
        eventually("the Bundle is deleted", || {
            let version = &cluster.get(&path).unwrap()["metadata"]["resourceVersion"];
            let options = json!({"preconditions": {"resourceVersion": version}});
            cluster.request("DELETE", &path, Some(&options)).0 < 300
        });
    }

    fn write_source(&self, cluster: &Cluster) {
        let labels = json!({"shop": self.name});
        let queues = self.queues.iter().map(|name| {
            json!({
                "apiVersion": format!("{GROUP}/v1"),
                "kind": "Queue",
                "metadata": {"name": name, "labels": labels},
                // Large enough that keeping every Queue that ever was would show.
                "spec": {"revision": "${values.revision}", "ballast": name.repeat(1000)},
            })
        });
        let application = json!({
            "apiVersion": "app.k8s.io/v1beta1",
            "kind": "Application",
            "metadata": {"name": self.name},
            "spec": {
                "selector": {"matchLabels": labels},
                "componentKinds": [{"group": GROUP, "kind": "Queue"}],
            },
        });
        let objects: String = queues.chain([application]).map(|o| format!("{o}\n")).collect();
        cluster.apply(&json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": self.name},
            "data": {"objects.json": objects},
        }));
    }

    fn write_bundle(&self, cluster: &Cluster) {
        cluster.apply(&json!({
            "apiVersion": "trimtab.dev/v1alpha1",
            "kind": "Bundle",
            "metadata": {"name": self.name},
            "spec": {"applications": [{
                "name": "shop",
                "values": {"revision": self.revision},
                "resourcesFrom": [{"configMap": {"name": self.name}}],
            }]},
        }));
    }
}
