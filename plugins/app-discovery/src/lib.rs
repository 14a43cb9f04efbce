//! Derives Applications and KindActionMappings from labelled objects. Start at `passes::reconcile`,
//! which runs a `Generator`: there is one in `applications` and one in `mappings`.
//!
//! A source only ever creates what it asks for. The created object is a subject too: it lists its
//! sources, and updates or deletes itself. So nothing is remembered between passes, no finalizer is
//! needed, and a source that went while nobody was watching is noticed all the same.

use serde::Deserialize;
use trimtab_sdk::prelude::*;

use self::applications::Applications;
use self::generator::Generator;
use self::mappings::Mappings;

mod applications;
mod component_kinds;
mod generator;
mod mappings;
mod names;
mod passes;

#[derive(Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Config {
    applications: bool,
    kind_action_mappings: bool,
    part_of_without_opt_in: bool,
    kappnav_namespace: String,
    /// The namespaces in which the plugin works. An empty list means all.
    namespaces: Vec<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            applications: true,
            kind_action_mappings: true,
            part_of_without_opt_in: true,
            kappnav_namespace: "kappnav".into(),
            namespaces: Vec::new(),
        }
    }
}

pub struct AppDiscovery {
    applications: Option<Applications>,
    mappings: Option<Mappings>,
    namespaces: Vec<String>,
}

impl Plugin for AppDiscovery {
    type Config = Config;

    fn new(config: Config) -> Result<Self> {
        if config.kappnav_namespace.is_empty() || config.namespaces.iter().any(String::is_empty) {
            return Err(Failure::invalid("`kappnavNamespace` and `namespaces` take no empty name"));
        }
        let applications = Applications {
            part_of_without_opt_in: config.part_of_without_opt_in,
            kappnav_namespace: config.kappnav_namespace,
        };
        Ok(Self {
            applications: config.applications.then_some(applications),
            mappings: config.kind_action_mappings.then_some(Mappings),
            namespaces: config.namespaces,
        })
    }

    fn manifest(&self) -> Manifest {
        let mut manifest = Manifest::new("app-discovery", env!("CARGO_PKG_VERSION"));
        if let Some(applications) = &self.applications {
            manifest = applications.add_to_manifest(manifest, &self.namespaces);
            manifest.reads.push(component_kinds::grant(&applications.kappnav_namespace));
        }
        if let Some(mappings) = &self.mappings {
            manifest = mappings.add_to_manifest(manifest, &self.namespaces);
        }
        manifest
    }

    fn reconcile(&self, subject: &Object, pass: &mut Pass) -> Result<()> {
        // `trimtab call` hands over any object, wherever it lives.
        let Some(namespace) = subject.namespace() else { return Ok(()) };
        if !Subjects::default().namespaces(&self.namespaces).selects(Some(namespace), "", |_| None)
        {
            return Ok(());
        }
        if let Some(applications) = &self.applications {
            passes::reconcile(applications, subject, pass)?;
        }
        if let Some(mappings) = &self.mappings {
            passes::reconcile(mappings, subject, pass)?;
        }
        Ok(())
    }
}

trimtab_sdk::export!(AppDiscovery);
