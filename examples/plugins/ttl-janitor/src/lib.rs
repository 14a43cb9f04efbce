//! Deletes an object once it is as old as its label says: `example.com/ttl: 7d`.

use serde::Deserialize;
use trimtab_sdk::prelude::*;
use trimtab_sdk::{GroupKind, parse_duration};

const TTL_LABEL: &str = "example.com/ttl";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    kinds: Vec<GroupKind>,
}

struct TtlJanitor {
    kinds: Vec<GroupKind>,
    labelled: Selector,
}

impl Plugin for TtlJanitor {
    type Config = Config;

    fn new(Config { kinds }: Config) -> Result<Self> {
        Ok(Self { kinds, labelled: TTL_LABEL.parse()? })
    }

    fn manifest(&self) -> Manifest {
        let mut manifest = Manifest::new("ttl-janitor", env!("CARGO_PKG_VERSION"));
        for GroupKind { group, kind } in &self.kinds {
            // With the selector in the grant, no bug here can delete an object that has no label.
            let labelled = Grant::new(group, kind).matching(self.labelled.clone());
            manifest = manifest
                .reconciles(Subjects::new(group, kind).matching(self.labelled.clone()))
                .writes(labelled.verbs([Verb::Delete]));
        }
        manifest
    }

    fn reconcile(&self, object: &Object, pass: &mut Pass) -> Result<()> {
        let (Some(ttl), Some(created)) = (object.label(TTL_LABEL), object.created()) else {
            return Ok(());
        };
        if pass.has_reached(created + parse_duration(ttl)?) {
            // If the label is changed meanwhile, the host drops this and calls again.
            pass.delete(object.reference());
            pass.event("Expired", format!("its ttl of {ttl} is over"));
        }
        Ok(())
    }
}

trimtab_sdk::export!(TtlJanitor);
