//! Joins the engine to the endpoints of the configuration.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use trimtab_contract::cluster::ReadError;
use trimtab_contract::endpoints::{EndpointGrant, EndpointRead, EndpointWrite, Response};
use trimtab_contract::manifest::Manifest;
use trimtab_core::grants::Approval;
use trimtab_core::services::Services;
use trimtab_core::store::{RefusalReason, WriteError};
use trimtab_fetch::Endpoints;

/// The endpoints that one plugin's `grants` approve. A run on files gives a plugin all else that it
/// asks for, but a request leaves the machine, and with the operator's credential.
pub(crate) struct ApprovedServices {
    endpoints: Arc<Endpoints>,
    approved: Vec<EndpointGrant>,
}

impl ApprovedServices {
    pub fn new(endpoints: &Arc<Endpoints>, grants: &Approval, manifest: &Manifest) -> Arc<Self> {
        Arc::new(Self { endpoints: endpoints.clone(), approved: grants.endpoints(manifest) })
    }

    fn check(&self, name: &str) -> Result<()> {
        ensure!(
            self.approved.iter().any(|grant| grant.name == name),
            "the plugin's `grants` do not approve the endpoint {name}, which it needs even here"
        );
        Ok(())
    }
}

impl Services for ApprovedServices {
    fn get(&self, read: &EndpointRead) -> Result<(Response, Duration), ReadError> {
        self.check(&read.endpoint).map_err(|why| ReadError::Denied(why.to_string()))?;
        self.endpoints.get(read).map_err(|why| ReadError::Unavailable(format!("{read}: {why:#}")))
    }

    fn send(&self, write: &EndpointWrite, idempotency_key: &str) -> Result<Response, WriteError> {
        (self.check(&write.endpoint))
            .map_err(|why| WriteError::refused(RefusalReason::NotGranted, why))?;
        (self.endpoints.send(write, idempotency_key))
            .map_err(|why| WriteError::refused(RefusalReason::Unavailable, format!("{why:#}")))
    }
}
