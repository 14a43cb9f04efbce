//! Adds the owner references that `spec.addOwnerRef` asks for, so that components are deleted with
//! their Application.

use trimtab_sdk::prelude::*;
use trimtab_sdk::split_api_version;

use super::kind::{GROUP, KIND};
use crate::config::Config;

const OWNERS: &str = "/metadata/ownerReferences";

pub fn is_wanted(application: &Object, config: &Config, pass: &mut Pass) -> bool {
    let asked = application["spec"]["addOwnerRef"] == true;
    if asked && !config.add_owner_ref {
        pass.warn(
            "OwnerRefNotAllowed",
            "spec.addOwnerRef is ignored: the plugin has it turned off",
        );
    }
    // An object that comes straight from a file has no UID to refer to.
    asked && config.add_owner_ref && !application.uid().is_empty()
}

pub fn add(component: &mut Object, application: &Object) {
    // The garbage collector takes an owner in another namespace for a deleted one.
    if component.namespace() != application.namespace() || component.is_deleting() {
        return;
    }
    let is_ours = |owner: &Value| is_application(owner) && owner["name"] == application.name();
    let mut owners = component.items(OWNERS).to_vec();
    let position = owners.iter().position(is_ours);
    if position.is_some_and(|position| owners[position]["uid"] == application.uid()) {
        return;
    }
    let reference = json!({
        "apiVersion": application.api_version(),
        "kind": KIND,
        "name": application.name(),
        "uid": application.uid(),
        "controller": false,
        "blockOwnerDeletion": true,
    });
    match position {
        Some(position) => owners[position] = reference,
        // References to Applications are sorted by name, so the list does not depend on which came
        // first.
        None => {
            let follows = |owner: &Value| {
                is_application(owner) && owner["name"].as_str() > Some(application.name())
            };
            owners.insert(owners.iter().position(follows).unwrap_or(owners.len()), reference);
        }
    }
    component.set(OWNERS, owners);
}

fn is_application(owner: &Value) -> bool {
    let api_version = owner["apiVersion"].as_str().unwrap_or_default();
    owner["kind"] == KIND && split_api_version(api_version).0 == GROUP
}
