//! Runs a PostgreSQL server for each `Database`, with a password that the plugin never sees.
//! Deleting the Database deletes the server, the password and the data.

use serde::Deserialize;
use trimtab_sdk::prelude::*;

const GROUP: &str = "example.com";
const PORT: u16 = 5432;

#[derive(Deserialize)]
struct Spec {
    image: String,
    storage: String,
}

struct Databases;

impl Plugin for Databases {
    type Config = NoConfig;

    fn new(_: NoConfig) -> Result<Self> {
        Ok(Self)
    }

    fn manifest(&self) -> Manifest {
        Manifest::new("database", env!("CARGO_PKG_VERSION"))
            .crd(crd())
            .reconciles(Subjects::new(GROUP, "Database"))
            .writes(Grant::status(GROUP, "Database"))
            .writes(Grant::new("", "Secret").verbs([Verb::Create]))
            .writes(Grant::new("", "Service").verbs([Verb::Apply]))
            .writes(Grant::new("apps", "StatefulSet").verbs([Verb::Apply]))
    }

    fn reconcile(&self, database: &Object, pass: &mut Pass) -> Result<()> {
        let name = database.name();
        let (service, server) = (service(name), server(name, &database.read("/spec")?));
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}});
        pass.create(secret, &["/data/password"]);
        pass.apply(service.clone());
        pass.apply(server.clone());

        let waiting = |why| Condition::new("Ready", false, "Waiting", why);
        let ready = match (pass.cluster().landed(&service)?, pass.cluster().landed(&server)?) {
            (None, _) => waiting("its Service is not in place"),
            (_, None) => waiting("its StatefulSet is not in place"),
            (_, Some(server)) if !is_up(&server) => waiting("the server is starting"),
            _ => Condition::new("Ready", true, "Running", "the server accepts connections"),
        };
        let (now, namespace) = (pass.now(), database.namespace().unwrap_or_default());
        pass.edit(database, |edited| {
            edited.set("/status/observedGeneration", database.generation());
            edited.set("/status/endpoint", format!("{name}.{namespace}.svc:{PORT}"));
            ready.set(edited, now);
        });
        Ok(())
    }
}

fn is_up(server: &Object) -> bool {
    let status = &server["status"];
    status["observedGeneration"].as_i64() == server.generation()
        && status["updatedReplicas"] == 1
        && status["readyReplicas"] == 1
}

fn crd() -> Crd {
    let fixed = json!({"rule": "self == oldSelf", "message": "it cannot be changed"});
    let spec = json!({"type": "object", "required": ["image", "storage"], "properties": {
        "image": {"type": "string"},
        "storage": {"type": "string", "x-kubernetes-validations": [fixed]},
    }});
    Crd::new(GROUP, "v1", "Database", spec)
        .status("endpoint", json!({"type": "string"}))
        .column("Endpoint", ".status.endpoint")
}

fn labels(name: &str) -> Value {
    json!({"example.com/database": name})
}

fn service(name: &str) -> Object {
    Object::from(json!({
        "apiVersion": "v1", "kind": "Service", "metadata": {"name": name},
        "spec": {"clusterIP": "None", "selector": labels(name), "ports": [{"port": PORT}]},
    }))
}

fn server(name: &str, Spec { image, storage }: &Spec) -> Object {
    let password = json!({"secretKeyRef": {"name": name, "key": "password"}});
    let container = json!({
        "name": "postgres", "image": image,
        "env": [
            {"name": "POSTGRES_PASSWORD", "valueFrom": password},
            {"name": "PGDATA", "value": "/data/postgres"},
        ],
        "readinessProbe": {"tcpSocket": {"port": PORT}},
        "volumeMounts": [{"name": "data", "mountPath": "/data"}],
    });
    let claim =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": storage}}});
    Object::from(json!({
        "apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": name},
        "spec": {
            "replicas": 1, "serviceName": name, "selector": {"matchLabels": labels(name)},
            "template": {"metadata": {"labels": labels(name)}, "spec": {"containers": [container]}},
            "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}],
            "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"},
        },
    }))
}

trimtab_sdk::export!(Databases);
