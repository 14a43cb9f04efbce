//! A mutating admission plugin: it points the images of new Pods at a registry mirror.

use std::collections::BTreeMap;

use serde::Deserialize;
use trimtab_sdk::prelude::*;

const CONTAINER_LISTS: [&str; 2] = ["/spec/initContainers", "/spec/containers"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ImageMirror {
    /// A map from the start of an image's name, such as a registry, to what takes its place.
    mirrors: BTreeMap<String, String>,
}

impl Plugin for ImageMirror {
    type Config = Self;

    fn new(config: Self) -> Result<Self> {
        // The API server may call again with the Pod that this plugin has changed.
        match config
            .mirrors
            .values()
            .find(|mirror| config.mirrored(&format!("{mirror}/")).is_some())
        {
            Some(mirror) => {
                Err(Failure::invalid(format!("the mirror {mirror} is itself mirrored")))
            }
            None => Ok(config),
        }
    }

    fn manifest(&self) -> Manifest {
        let images = CONTAINER_LISTS.map(|list| format!("{list}/*/image"));
        Manifest::new("image-mirror", env!("CARGO_PKG_VERSION"))
            .admits(Admits::new("", ["pods"], ["CREATE"]).mutating())
            .writes(Grant::new("", "Pod").verbs([Verb::Mutate]).paths(images))
    }

    fn admit(&self, review: &mut Review) -> Result<()> {
        let mut pod = review.request()?.object;
        for list in CONTAINER_LISTS {
            for index in 0..pod.items(list).len() {
                let pointer = format!("{list}/{index}/image");
                let image = pod.text(&pointer).unwrap_or_default();
                if let Some(mirrored) = self.mirrored(image) {
                    review.warn("image-mirror", format!("{image} is pulled as {mirrored}"));
                    pod = review.edit(&pod, |pod| pod.set(&pointer, mirrored));
                }
            }
        }
        Ok(())
    }
}

impl ImageMirror {
    /// The longest match wins, and it sorts last.
    fn mirrored(&self, image: &str) -> Option<String> {
        self.mirrors.iter().rev().find_map(|(origin, mirror)| {
            let rest = image.strip_prefix(origin)?.strip_prefix('/')?;
            Some(format!("{mirror}/{rest}"))
        })
    }
}

trimtab_sdk::export!(ImageMirror);
