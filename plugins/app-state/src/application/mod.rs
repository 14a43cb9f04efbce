//! One pass over an `app.k8s.io` Application. It never creates or deletes anything.

mod components;
mod graph;
mod owner;
mod status;
mod tree;

pub use components::bare_group;
use trimtab_sdk::prelude::*;

use self::components::{Finder, Member};
use self::graph::{Graph, ROOT};
use crate::AppState;
use crate::kappnav::Kappnav;

pub const GROUP: &str = "app.k8s.io";
pub const KIND: &str = "Application";

pub fn reconcile(plugin: &AppState, application: &Object, pass: &mut Pass) -> Result<()> {
    let kappnav = Kappnav::load(&plugin.config, pass)?;
    let kappnav = kappnav.as_ref();
    let graph = Graph::explore(application, &Finder { plugin, kappnav, cluster: pass.cluster() });

    let (now, cluster) = (pass.now(), pass.cluster());
    pass.edit(application, |edited| {
        status::write(edited, &graph, now);
        status::observe(edited, application, cluster);
        if let Some(kappnav) = kappnav {
            kappnav.annotate_application(edited, graph.strongest(kappnav));
        }
    });
    // A new component changes the status, and that write is guarded by the version that was read.
    // So no component is tied to an Application that has gone in the meantime.
    pass.then();
    let adopts = owner::is_wanted(application, &plugin.config, pass);
    if adopts || kappnav.is_some() {
        mark_components(&graph, adopts, kappnav, pass);
    }

    for finding in &graph.node(ROOT).findings {
        pass.warn(finding.reason, &finding.message);
    }
    if let Some(cause) = graph.outage() {
        pass.retry(cause);
    }
    pass.report(tree::draw(&graph))
}

fn mark_components(graph: &Graph, adopts: bool, kappnav: Option<&Kappnav>, pass: &mut Pass) {
    let application = graph.application(ROOT);
    let encloses_root = graph.reaching(ROOT);
    for member in &graph.node(ROOT).members {
        match member {
            Member::Leaf(component, health) => {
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
            Member::Nested(index) if adopts && !encloses_root[*index] => {
                pass.edit(graph.application(*index), |nested| owner::add(nested, application));
            }
            // Its own pass annotates it.
            Member::Nested(_) => {}
        }
    }
}
