//! The annotations that keep an object through pruning and uninstalling.

use trimtab_sdk::Object;

/// Each annotation, with the values that ask for it. Argo CD tells pruning from uninstalling, and
/// can ask for a confirmation. A Bundle takes any of these as a wish to keep the object.
const KEEP: [(&str, &[&str]); 4] = [
    ("trimtab.dev/keep", &["true"]),
    ("helm.sh/resource-policy", &["keep"]),
    ("kustomize.toolkit.fluxcd.io/prune", &["disabled"]),
    (
        "argocd.argoproj.io/sync-options",
        &["Prune=false", "Delete=false", "Prune=confirm", "Delete=confirm"],
    ),
];

/// Returns the annotation that keeps the object, if it has one. A label counts too, as in Flux.
pub fn annotation(object: &Object) -> Option<&'static str> {
    let asks = |(key, values): &(&str, &[&str])| {
        let texts = object.annotation(key).into_iter().chain(object.label(key));
        let mut options = texts.flat_map(|text| text.split(','));
        options.any(|option| values.iter().any(|value| option.trim().eq_ignore_ascii_case(value)))
    };
    KEEP.into_iter().find(asks).map(|(key, _)| key)
}
