//! The interfaces `queries`, `actions` and `endpoints`.

use trimtab_contract::endpoints::{EndpointRead, EndpointWrite, Method, Response};
use trimtab_contract::staged::{Algorithm, Generated, StagedAction};
use trimtab_core::guest::{Answer, Read};

use crate::bindings::trimtab::plugin::{actions, cluster, endpoints, queries, types};
use crate::imports::{
    MAX_NAME_BYTES, MAX_SELECTOR_BYTES, Trappable, checked_query, ensure_within, objects,
};
use crate::sandbox::Sandbox;

impl queries::Host for Sandbox {
    fn find(&mut self, query: cluster::Query, fields: String) -> Trappable<Vec<String>> {
        let read = ensure_within(MAX_SELECTOR_BYTES, &[&fields]).and_then(|()| {
            Ok(Read::FindByFields { query: checked_query(query)?, fields: fields.parse()? })
        });
        self.read_as(read, objects)
    }
}

impl actions::Host for Sandbox {
    fn evict(
        &mut self,
        step: u32,
        pod: types::ObjectRef,
        grace_period_seconds: Option<u32>,
    ) -> wasmtime::Result<()> {
        self.stage(step, StagedAction::Evict { target: pod.into(), grace_period_seconds })
    }

    fn scale(&mut self, step: u32, of: types::ObjectRef, replicas: u32) -> wasmtime::Result<()> {
        self.stage(step, StagedAction::Scale { target: of.into(), replicas })
    }

    fn generate(
        &mut self,
        step: u32,
        secret: types::ObjectRef,
        values: Vec<actions::Generated>,
    ) -> wasmtime::Result<()> {
        let value = |value| match value {
            actions::Generated::Text(actions::Text { key, length, alphabet }) => {
                Generated::Text { key, length, alphabet }
            }
            actions::Generated::KeyPair(actions::KeyPair {
                private_key,
                public_key,
                algorithm,
            }) => {
                let algorithm = match algorithm {
                    actions::Algorithm::Ed25519 => Algorithm::Ed25519,
                    actions::Algorithm::EcdsaP256 => Algorithm::EcdsaP256,
                };
                Generated::KeyPair { private_key, public_key, algorithm }
            }
        };
        let values = values.into_iter().map(value).collect();
        self.stage(step, StagedAction::Generate { target: secret.into(), values })
    }
}

impl endpoints::Host for Sandbox {
    fn get(
        &mut self,
        endpoint: String,
        path: String,
        max_age_ms: u64,
    ) -> Trappable<endpoints::Response> {
        let read = ensure_within(MAX_NAME_BYTES, &[&endpoint])
            .and(ensure_within(MAX_SELECTOR_BYTES, &[&path]))
            .map(|()| Read::Endpoint(EndpointRead { endpoint, path, max_age_ms }));
        self.read_as(read, response)
    }

    fn send(&mut self, step: u32, write: endpoints::Write) -> wasmtime::Result<()> {
        let endpoints::Write { name, endpoint, method, path, headers, body } = write;
        let method = match method {
            endpoints::Method::Post => Method::Post,
            endpoints::Method::Put => Method::Put,
            endpoints::Method::Patch => Method::Patch,
            endpoints::Method::Delete => Method::Delete,
        };
        let write = EndpointWrite { name, endpoint, method, path, headers, body };
        self.stage(step, StagedAction::Send(write))
    }

    fn response_to(&mut self, name: String) -> wasmtime::Result<Option<endpoints::Response>> {
        let read = ensure_within(MAX_SELECTOR_BYTES, &[&name]).map(|()| Read::ResponseTo(name));
        Ok(self.read(read)?.ok().and_then(response))
    }
}

fn response(answer: Answer) -> Option<endpoints::Response> {
    let Answer::Response(response) = answer else { return None };
    response.map(|Response { status, headers, body }| endpoints::Response { status, headers, body })
}
