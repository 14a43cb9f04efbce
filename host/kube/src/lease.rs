//! One Lease, changed only by compare-and-swap.

use std::fmt;
use std::time::Duration;

use http::Method;
use serde_json::json;
use trimtab_contract::Object;

use crate::request_path::RequestPath;
use crate::{Connection, RequestError};

#[derive(Clone)]
pub struct Lease {
    pub connection: Connection,
    pub namespace: String,
    pub name: String,
    /// The time limit of each request.
    pub deadline: Duration,
}

impl Lease {
    /// Reads the Lease. If it does not exist, the result is a blank Lease with no UID.
    pub async fn read(&self) -> Result<Object, RequestError> {
        let path = self.collection().segment(&self.name).to_string();
        match self.connection.request(Method::GET, &path, None, self.deadline).await {
            Err(RequestError { code: Some(404), .. }) => Ok(Object::from(json!({
                "apiVersion": "coordination.k8s.io/v1",
                "kind": "Lease",
                "metadata": {"name": self.name, "namespace": self.namespace},
            }))),
            answer => answer,
        }
    }

    /// Stores a changed copy of what was read. Returns `None` if someone else has changed it since.
    pub async fn swap(&self, lease: &Object) -> Result<Option<Object>, RequestError> {
        let (method, path) = match lease.uid() {
            "" => (Method::POST, self.collection()),
            _ => (Method::PUT, self.collection().segment(&self.name)),
        };
        let path = path.query("fieldManager", "trimtab").to_string();
        match self.connection.request(method, &path, Some(lease), self.deadline).await {
            Err(RequestError { code: Some(409), .. }) => Ok(None),
            answer => answer.map(Some),
        }
    }

    fn collection(&self) -> RequestPath {
        RequestPath::collection("coordination.k8s.io", "v1", Some(&self.namespace), "leases")
    }
}

impl fmt::Display for Lease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Lease {}/{}", self.namespace, self.name)
    }
}

/// Returns the current time as a Kubernetes `MicroTime`.
pub fn micro_time() -> String {
    format!("{:.6}", jiff::Timestamp::now())
}
