//! Checks a new version of a plugin against the RBAC that the controller really has.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use http::Method;
use serde_json::json;
use tokio::runtime::Handle;
use trimtab_core::rbac::{Right, known_kinds, needs};
use trimtab_kube::{Connection, KubernetesStore};
use trimtab_load::LoadedPlugin;

use super::settings::ControllerSettings;

const REVIEWS: &str = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
const DEADLINE: Duration = Duration::from_secs(10);
const CONCURRENT_REVIEWS: usize = 8;
const MAX_NAMED_RIGHTS: usize = 5;

/// Returns the check. It blocks, and fails if the API server cannot say.
pub fn against_rbac(
    settings: &ControllerSettings,
    connection: Connection,
    store: Arc<KubernetesStore>,
) -> impl Fn(&LoadedPlugin) -> Result<()> + use<> {
    let namespace = settings.namespace.clone();
    let dry_run = settings.dry_run;
    let runtime = Handle::current();
    move |LoadedPlugin { plugin, .. }| {
        if dry_run {
            return Ok(());
        }
        let mut kinds = known_kinds(std::slice::from_ref(plugin));
        let (served, _) = store.served_kinds().context("cannot check its rights")?;
        kinds.extend(served.into_iter().map(|kind| (kind.id.clone(), Arc::unwrap_or_clone(kind))));
        let rights = needs(plugin, &kinds, namespace.as_deref()).rights;
        let reviews = stream::iter(rights).map(|right| if_missing(&connection, right));
        let missing: Vec<_> =
            runtime.block_on(reviews.buffered(CONCURRENT_REVIEWS).try_collect())?;
        let missing: Vec<_> =
            missing.iter().flatten().take(MAX_NAMED_RIGHTS).map(Right::to_string).collect();
        ensure!(
            missing.is_empty(),
            "RBAC does not let the controller {}; apply the output of `trimtab manifests rbac`",
            missing.join(", nor ")
        );
        Ok(())
    }
}

async fn if_missing(connection: &Connection, right: Right) -> Result<Option<Right>> {
    let (resource, subresource) = right.resource.split_once('/').unwrap_or((&right.resource, ""));
    let review = json!({"spec": {"resourceAttributes": {
        "verb": right.verb,
        "group": right.group,
        "resource": resource,
        "subresource": subresource,
        "namespace": right.namespace,
        "name": right.name,
    }}});
    let answer = connection.request(Method::POST, REVIEWS, Some(&review), DEADLINE).await;
    let allowed = *answer.context("cannot check its rights")?.at("/status/allowed") == true;
    Ok((!allowed).then_some(right))
}
