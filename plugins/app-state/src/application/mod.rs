//! Reconciles an `app.k8s.io` Application. It never creates or deletes anything.

mod components;
mod graph;
mod kind;
mod lost;
mod owner;
mod status;
mod tree;

pub use kind::{GROUP, KIND};
use trimtab_health::Rules;
use trimtab_sdk::Measure;
use trimtab_sdk::prelude::*;

use self::components::{Component, Finder};
use self::graph::{Graph, ROOT};
use crate::config::Config;
use crate::kappnav::Kappnav;

pub fn reconcile(
    config: &Config,
    rules: &Rules,
    application: &Object,
    pass: &mut Pass,
) -> Result<()> {
    let kappnav = Kappnav::load(config, pass)?;
    let kappnav = kappnav.as_ref();
    let finder = Finder { config, rules, kappnav, cluster: pass.cluster() };
    let graph = Graph::explore(application, &finder);

    let (now, cluster) = (pass.now(), pass.cluster());
    pass.edit(application, |edited| {
        status::write(edited, &graph, now);
        status::observe(edited, application, cluster);
        if let Some(kappnav) = kappnav {
            kappnav.annotate_application(edited, graph.highest_priority(kappnav));
        }
    });
    // A new component changes the status, and that write is guarded by the version that was read.
    // So no component is tied to an Application that has gone in the meantime.
    pass.then();
    let adopts = owner::is_wanted(application, config, pass);
    if adopts || kappnav.is_some() {
        mark_components(&graph, adopts, kappnav, pass);
    }

    for finding in &graph.node(ROOT).findings {
        pass.warn(finding.reason, &finding.message);
    }
    if let Some(cause) = graph.transient_error() {
        pass.retry(cause);
    }
    let name = format!("{}/{}", application.namespace().unwrap_or_default(), application.name());
    let level = Measure::Set(graph.state(ROOT).level());
    pass.measure("application_state", &[("application", &name)], level);
    pass.report(tree::draw(&graph))
}

fn mark_components(graph: &Graph, adopts: bool, kappnav: Option<&Kappnav>, pass: &mut Pass) {
    let application = graph.application(ROOT);
    let encloses_root = graph.reaching(ROOT);
    for member in &graph.node(ROOT).members {
        match member {
            Component::Leaf(component, health) => {
                pass.edit(component, |component| {
                    if adopts {
                        owner::add(component, application);
                    }
                    if let Some(kappnav) = kappnav {
                        kappnav.annotate_component(component, health);
                    }
                });
            }
            // Applications that owned each other would take each other down.
            Component::Nested(index) if adopts && !encloses_root[*index] => {
                pass.edit(graph.application(*index), |nested| owner::add(nested, application));
            }
            // A nested Application is annotated by its own pass.
            Component::Nested(_) | Component::Lost(_) => {}
        }
    }
}
