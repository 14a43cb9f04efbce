//! A plugin that reads and writes k8s-openapi's structs, whose serde code is costly to compile.

use k8s_openapi::api::apps::v1::{Deployment, StatefulSet, StatefulSetSpec};
use trimtab_sdk::controller::*;

controller!(Typed, |_: &Value| {
    Controller::new("typed", "1")
        .sync(kind_of::<Deployment>(), twin)
        .owns(kind_of::<StatefulSet>())
});

fn twin(deployment: &Deployment, _: &mut Context<Value>) -> Result<Option<StatefulSet>> {
    let (selector, template) = (deployment.spec.selector.clone(), deployment.spec.template.clone());
    let mut twin = StatefulSet::default();
    twin.metadata.name = deployment.metadata.name.clone();
    twin.spec = StatefulSetSpec { selector, template, ..Default::default() };
    Ok(Some(twin))
}
