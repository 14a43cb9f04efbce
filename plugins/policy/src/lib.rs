//! Evaluates ValidatingAdmissionPolicies as the API server does. See `docs/plugins/policy.md`.
//!
//! Start at [`Policies`]. Loading does all that it can ahead of time: `load` reads each `spec` and
//! has `compile` turn it into a `policy`. A request then goes through `request`, `matching` and
//! `evaluate`.

mod catalog;
mod compile;
mod evaluate;
mod load;
mod matching;
mod namespaces;
mod params;
mod policy;
mod request;
mod spec;

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use trimtab_cel::{Arena, Readers, Shape};
use trimtab_sdk::prelude::*;
use trimtab_sdk::{ANY, log};

use evaluate::Evaluation;
use namespaces::Namespaces;
use policy::Policy;
use request::{Input, Inputs, Request};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The policies, bindings, parameter objects, Namespaces and CRDs. Any other object is ignored.
    policies: Vec<Object>,
}

pub struct Policies {
    /// The policies that have a binding, sorted by name. A policy's position is its number as a
    /// reader of `shapes`.
    policies: Vec<Policy>,
    /// The positions of the policies that may apply to each resource. `*` is for all others.
    by_resource: BTreeMap<String, Vec<usize>>,
    /// What the policies read of each [`Input`].
    shapes: [Shape; Input::COUNT],
    namespaces: Namespaces,
}

impl Plugin for Policies {
    type Config = Config;

    fn new(config: Config) -> Result<Self> {
        let loaded = load::load(&config.policies).map_err(Failure::invalid)?;
        loaded.warnings.iter().for_each(log::warn);
        let policies = loaded.policies;

        let mut shapes = <[Shape; Input::COUNT]>::default();
        for (position, policy) in policies.iter().enumerate() {
            for (shared, own) in shapes.iter_mut().zip(&policy.shapes) {
                shared.add(own, Readers::numbered(position));
            }
        }
        let resources: BTreeSet<_> =
            policies.iter().flat_map(|policy| policy.matcher.resources()).collect();
        let by_resource = resources.into_iter().map(|resource| {
            let applies = |at: &usize| {
                policies[*at].matcher.resources().any(|named| named == resource || named == ANY)
            };
            (resource.to_owned(), (0..policies.len()).filter(applies).collect())
        });
        let by_resource = by_resource.collect();
        let namespaces = Namespaces::new(&config.policies).map_err(Failure::invalid)?;
        Ok(Self { policies, by_resource, shapes, namespaces })
    }

    fn manifest(&self) -> Manifest {
        let mut manifest = Manifest::new("policy", env!("CARGO_PKG_VERSION"))
            .takes_policies("policies")
            .may_admit_nothing();
        manifest.admits = matching::merge(self.policies.iter().flat_map(Policy::admits));
        for grant in self.policies.iter().flat_map(Policy::reads) {
            if !manifest.reads.contains(&grant) {
                manifest.reads.push(grant);
            }
        }
        manifest
    }

    fn admit(&self, review: &mut Review) -> Result<()> {
        let request = Request::of(review)?;
        let candidates =
            self.by_resource.get(&*request.resource.resource).or_else(|| self.by_resource.get(ANY));
        let mut applicable =
            candidates.filter(|_| !request.is_exempt()).cloned().unwrap_or_default();
        applicable.retain(|at| self.policies[*at].covers(&request));
        let readers =
            applicable.iter().fold(Readers::default(), |all, at| all | Readers::numbered(*at));

        let arena = Arena::default();
        let namespace = self.namespaces.named(request.namespace_name(), review.cluster());
        let inputs = Inputs::new(&request, &namespace, &self.shapes, readers, &arena);
        let mut evaluation = Evaluation::new(&inputs, review.cluster());
        for position in applicable {
            evaluation.evaluate_policy(&self.policies[position])?;
        }
        evaluation.report(review);
        Ok(())
    }
}

trimtab_sdk::export!(Policies);
