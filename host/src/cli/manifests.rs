//! `trimtab manifests`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use trimtab_contract::Object;
use trimtab_contract::kinds::Kind;

use super::args::{GlobalArgs, load};
use super::{Status, print_data};
use crate::engine::{Plugin, is_plugin_name};
use crate::input;
use crate::install::{self, Installation};
use crate::loader::{Stakes, plugins_of};

/// Print the objects that install trimtab with the configured plugins
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  trimtab manifests crds | kubectl create -f -
  trimtab manifests rbac -c trimtab.yaml --namespace shop --namespaced")]
pub struct Args {
    #[command(subcommand)]
    part: Part,
}

#[derive(clap::Subcommand)]
enum Part {
    /// The plugins' CustomResourceDefinitions
    Crds(CrdArgs),
    /// A ServiceAccount with the rights that the plugins' grants need, and no others
    Rbac {
        #[command(flatten)]
        place: PlaceArgs,
        #[command(flatten)]
        rbac: RbacArgs,
    },
}

#[derive(clap::Args)]
struct PlaceArgs {
    /// The namespace that trimtab runs in
    #[arg(short, long, default_value = "trimtab-system", value_parser = dns_label)]
    namespace: String,
    /// The name of its objects
    #[arg(long, default_value = "trimtab", value_parser = dns_label)]
    name: String,
    /// Keep to that namespace, as `trimtab controller --namespace` does, with only a Role
    #[arg(long)]
    namespaced: bool,
    /// Admission policies for the policy plugin: files or folders
    #[arg(long, num_args = 1.., value_name = "PATH")]
    policies: Vec<PathBuf>,
}

#[derive(clap::Args)]
struct CrdArgs {
    /// Leave out the definition of this name; may be repeated
    #[arg(long, value_name = "NAME")]
    skip_crd: Vec<String>,
}

#[derive(clap::Args)]
struct RbacArgs {
    /// The cluster's definitions (`kubectl get crds -o yaml`), for true plurals and subresources
    #[arg(long, num_args = 1.., value_name = "PATH")]
    cluster_crds: Vec<PathBuf>,
}

pub fn execute(args: Args, global: &GlobalArgs) -> Result<Status> {
    let objects = match args.part {
        Part::Crds(crds) => {
            install::crds(&plugins_of(&load(&global.setup(Stakes::Cluster))?), &crds.skip_crd)?
        }
        Part::Rbac { place, rbac } => {
            let plugins = plugins_of(&load(&place.setup(global))?);
            rbac.objects(&place.installation(), &plugins)?
        }
    };
    print_data(|out| {
        objects
            .iter()
            .try_for_each(|object| write!(out, "---\n{}", trimtab_yaml::to_string(object)))
    })?;
    Ok(Status::Fine)
}

impl PlaceArgs {
    fn setup(&self, global: &GlobalArgs) -> crate::loader::Setup {
        crate::loader::Setup { policies: self.policies.clone(), ..global.setup(Stakes::Cluster) }
    }

    fn installation(&self) -> Installation {
        let (name, namespace) = (self.name.clone(), self.namespace.clone());
        Installation { name, namespace, namespaced: self.namespaced }
    }
}

impl RbacArgs {
    fn objects(&self, installation: &Installation, plugins: &[Arc<Plugin>]) -> Result<Vec<Object>> {
        let mut kinds = install::known_kinds(plugins);
        for crd in input::read_objects(&self.cluster_crds)? {
            let is_crd = crd.reference.kind == "CustomResourceDefinition";
            ensure!(is_crd, "{}: {} is no CustomResourceDefinition", crd.origin, crd.reference);
            kinds.extend(Kind::from_crd(&crd.object()).map(|kind| (kind.id.clone(), kind)));
        }
        Ok(installation.rbac(plugins, &kinds))
    }
}

fn dns_label(text: &str) -> Result<String> {
    ensure!(is_plugin_name(text), "it must be at most 63 lower-case letters, digits and hyphens");
    Ok(text.to_owned())
}
