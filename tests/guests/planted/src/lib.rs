//! Small controllers that each have one bug, unless they are configured as `mended`.

use serde::Deserialize;
use trimtab_sdk::Ownership;
use trimtab_sdk::prelude::*;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Planted {
    bug: Bug,
    #[serde(default)]
    mended: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Bug {
    UnrecordedChild,
    StaleRead,
    MissedDeletion,
    LostReply,
    TimeStamp,
    StoredVerdict,
    StartAfresh,
}

impl Plugin for Planted {
    type Config = Self;

    fn new(config: Self) -> Result<Self> {
        Ok(config)
    }

    fn manifest(&self) -> Manifest {
        Manifest::new("planted", "1.0.0")
            .reconciles(Subjects::new("test.example", "Widget").with_finalizer())
            .writes(Grant::new("test.example", "Widget").verbs([Verb::Patch]))
            .writes(Grant::new("", "ConfigMap").verbs([Verb::Apply, Verb::Delete]))
    }

    fn reconcile(&self, widget: &Object, pass: &mut Pass) -> Result<()> {
        let name = widget.text("/spec/child").unwrap_or_default();
        let child = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}});
        let record = |pass: &mut Pass, value: &str| {
            pass.edit(widget, |widget| widget.set("/status/recorded", value));
            pass.then();
        };
        let recorded = widget.text("/status/recorded");
        match self.bug {
            // It deletes only the child that it has recorded.
            Bug::UnrecordedChild => {
                if let Some(old) = recorded.filter(|old| *old != name)
                    && pass.cluster().get(&config_map(old))?.is_some()
                {
                    pass.delete(config_map(old));
                    return Ok(());
                }
                if self.mended {
                    record(pass, name);
                    pass.apply(child);
                } else {
                    pass.apply(child);
                    pass.then();
                    record(pass, name);
                }
            }
            // It takes "not there" for the last word.
            Bug::StaleRead if recorded.is_none() || self.mended => {
                let found = pass.cluster().get(&config_map(name))?.is_some();
                record(pass, if found { "found" } else { "missing" });
            }
            // It asks for its finalizer only once there is something to clean up.
            Bug::MissedDeletion => {
                if self.mended || pass.cluster().get(&config_map(name))?.is_some() {
                    pass.hold_finalizer();
                }
                pass.apply_as(Ownership::Tracked, child);
            }
            // It takes any refusal to mean that the write can never succeed.
            Bug::LostReply if !self.mended && !pass.refusals().is_empty() => record(pass, "failed"),
            Bug::LostReply if recorded != Some("failed") => pass.apply(child),
            Bug::TimeStamp if recorded.is_none() || !self.mended => {
                let now = pass.now().to_string();
                record(pass, &now);
            }
            // It deletes on the word of an earlier pass, whose reads the host cannot confirm.
            Bug::StoredVerdict if recorded == Some("unwanted") && !self.mended => {
                pass.delete(config_map(name));
                pass.then();
                record(pass, "deleted");
            }
            Bug::StoredVerdict => {
                let pin = config_map("pin");
                if widget["spec"]["retired"] != true || pass.cluster().get(&pin)?.is_some() {
                    record(pass, "wanted");
                    pass.apply(child);
                } else if self.mended {
                    pass.delete(config_map(name));
                } else if recorded != Some("deleted") {
                    record(pass, "unwanted");
                }
            }
            // It answers a refusal by deleting its child, and makes it again.
            Bug::StartAfresh => {
                let exists = pass.cluster().get(&config_map(name))?.is_some();
                if exists && !pass.refusals().is_empty() && !self.mended {
                    pass.delete(config_map(name));
                } else {
                    record(pass, &widget["spec"].to_string());
                    pass.apply(child);
                }
            }
            Bug::StaleRead | Bug::LostReply | Bug::TimeStamp => {}
        }
        Ok(())
    }

    fn finalize(&self, _widget: &Object, pass: &mut Pass) -> Result<()> {
        pass.prune("", "ConfigMap");
        pass.release_finalizer();
        Ok(())
    }
}

fn config_map(name: &str) -> ObjectRef {
    ObjectRef::new("v1", "ConfigMap", name)
}

trimtab_sdk::export!(Planted);
