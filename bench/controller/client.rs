//! A bare client of the API server, and a watch on the Applications' status.

use std::collections::HashSet;
use std::time::Duration;

use futures::{AsyncBufReadExt, StreamExt, stream};
use serde_json::Value;
use tokio::runtime::Runtime;
use tokio::sync::mpsc;

use crate::support::cluster::Cluster;

pub const APPLICATIONS: &str = "/apis/app.k8s.io/v1beta1/applications";
const AT_ONCE: usize = 16;
const PATIENCE: Duration = Duration::from_secs(300);

pub struct Client {
    runtime: Runtime,
    client: kube::Client,
}

/// Tells when statuses have become visible. Every contestant is timed by one of these.
pub struct StatusWatch<'a> {
    client: &'a Client,
    /// An Application's name, and its `componentsReady`.
    changes: mpsc::UnboundedReceiver<(String, Option<String>)>,
    task: tokio::task::JoinHandle<()>,
}

impl Client {
    pub fn to(cluster: &Cluster) -> Self {
        let runtime = Runtime::new().unwrap();
        let kubeconfig = cluster.kubeconfig();
        let connecting = trimtab_kube::connect(Some(&kubeconfig), None);
        let client = runtime.block_on(async { connecting.await.unwrap().client().await });
        Self { runtime, client }
    }

    /// Sends a body to each path, 16 at a time. A `PATCH` is a merge patch.
    pub fn send_all(&self, method: &str, requests: impl Iterator<Item = (String, Value)>) {
        let media =
            if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        let send = |(path, body): (String, Value)| async move {
            let request =
                http::Request::builder().method(method).uri(path).header("content-type", media);
            self.client
                .request_text(request.body(body.to_string().into_bytes()).unwrap())
                .await
                .unwrap();
        };
        self.runtime.block_on(stream::iter(requests).for_each_concurrent(AT_ONCE, send));
    }

    pub fn get(&self, path: &str) -> String {
        let request = http::Request::get(path).body(Vec::new()).unwrap();
        self.runtime.block_on(self.client.request_text(request)).unwrap()
    }

    /// From now on.
    pub fn watch_statuses(&self) -> StatusWatch<'_> {
        let list: Value =
            serde_json::from_str(&self.get(&format!("{APPLICATIONS}?limit=1"))).unwrap();
        let since = list["metadata"]["resourceVersion"].as_str().unwrap();
        let request = http::Request::get(format!("{APPLICATIONS}?watch=1&resourceVersion={since}"));
        let opening = self.client.request_stream(request.body(Vec::new()).unwrap());
        let mut lines = Box::pin(self.runtime.block_on(opening).unwrap().lines());
        let (sender, changes) = mpsc::unbounded_channel();
        let task = self.runtime.spawn(async move {
            while let Some(Ok(line)) = lines.next().await {
                // Cheaper than parsing, which would take time from whoever is being measured.
                let after = |key: &str| Some(line.split_once(key)?.1.split_once('"')?.0.to_owned());
                let name = line
                    .split_once(r#""metadata":"#)
                    .and_then(|(_, rest)| rest.split_once(r#""name":""#));
                let name = name.and_then(|(_, rest)| rest.split_once('"')).expect(&line).0;
                _ = sender.send((name.to_owned(), after(r#""componentsReady":""#)));
            }
        });
        StatusWatch { client: self, changes, task }
    }
}

impl StatusWatch<'_> {
    /// Waits until this many Applications have shown this `componentsReady`.
    pub fn until(&mut self, count: usize, ready: &str) {
        let wait = async {
            let mut names = HashSet::new();
            while names.len() < count {
                let change = tokio::time::timeout(PATIENCE, self.changes.recv()).await;
                let (name, shown) = change.expect("a status in time").expect("an open watch");
                names.extend((shown.as_deref() == Some(ready)).then_some(name));
            }
        };
        self.client.runtime.block_on(wait);
    }
}

impl Drop for StatusWatch<'_> {
    fn drop(&mut self) {
        self.task.abort();
    }
}
