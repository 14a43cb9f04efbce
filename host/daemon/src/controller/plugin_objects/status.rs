//! The status of a Plugin.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use trimtab_contract::manifest::Subjects;
use trimtab_contract::{Object, Time};
use trimtab_core::clock::Clock;
use trimtab_core::grants::listing::ListedPermits;
use trimtab_core::grants::{Approval, Grants};
use trimtab_core::plugin::{Mode, Plugin};
use trimtab_core::text::counted;
use trimtab_load::{LastGood, LoadedPlugin};

use crate::controller::replicas::{ObjectReport, Round};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    observed_generation: Option<i64>,
    version: Option<String>,
    digest: Option<String>,
    grants: Option<GrantLines>,
    last_error: Option<String>,
    pub last_good: Option<LastGood>,
    /// It only grows, since a finalizer outlives the version that added it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub finalized_subjects: Vec<Subjects>,
    conditions: Vec<Condition>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct GrantLines {
    asked: Vec<String>,
    given: Vec<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Condition {
    #[serde(rename = "type")]
    type_: String,
    status: String,
    reason: String,
    message: String,
    observed_generation: Option<i64>,
    last_transition_time: Time,
}

/// The reason and the message of the `Ready` condition. Only the reason `Loaded` makes it True.
pub struct Readiness(pub &'static str, pub String);

/// The version that the leader runs.
pub struct Running {
    pub plugin: Arc<Plugin>,
    pub lost_rights: Option<String>,
}

impl Running {
    /// Returns why it cannot do its work, if it cannot.
    pub fn hindrance(&self) -> Option<&str> {
        match self.plugin.mode {
            Mode::Paused => Some("it is paused"),
            Mode::Observe => Some("it only observes"),
            Mode::Active => self.lost_rights.as_deref(),
        }
    }
}

impl Status {
    pub fn of(object: &Object) -> Self {
        object.read("/status").unwrap_or_default()
    }

    pub fn reason(&self) -> Option<&str> {
        self.conditions.first().map(|ready| &*ready.reason)
    }

    /// Returns the status with what it says of the version that runs.
    pub fn describing(&self, running: Option<&LoadedPlugin>) -> Self {
        let mut status = Self { version: None, digest: None, grants: None, ..self.clone() };
        let Some(LoadedPlugin { plugin, pinned_source, .. }) = running else { return status };
        status.version = Some(plugin.manifest.version.clone());
        status.digest = pinned_source.to_string().rsplit_once('@').map(|(_, it)| it.to_owned());
        let lines = |grants: &Grants| ListedPermits::of(grants).lines();
        let asked = Grants::new(&plugin.manifest, &Approval::Requested).ok();
        status.grants =
            asked.map(|it| GrantLines { asked: lines(&it), given: lines(&plugin.grants) });
        for of in plugin.manifest.reconciles.iter().filter(|of| of.finalizer) {
            let mut place = Subjects::new(&of.group, &of.kind);
            (place.namespaces, place.names) = (of.namespaces.clone(), of.names.clone());
            if !status.finalized_subjects.contains(&place) {
                status.finalized_subjects.push(place);
            }
        }
        status
    }

    /// Takes in what the replicas report. Returns `None` if that gives no reason to change anything.
    pub fn judge(
        &mut self,
        object: &Object,
        round: &Round,
        running: Option<&Running>,
        serves_admission: bool,
    ) -> Option<Readiness> {
        let generation = object.generation()?;
        let is_tried = |it: &&ObjectReport| it.generation == generation && !it.is_loading;
        // Another replica that is starting gets no requests and runs no passes, so it holds up nothing.
        let others = round.others.iter().filter(|it| it.has_started || it.is_ready);
        let counting = [&round.own].into_iter().chain(others);
        let reports: Vec<_> =
            counting.map(|it| it.objects.get(object.uid()).filter(is_tried)).collect();
        if !round.own.has_listed {
            return None;
        }
        self.last_error = reports.iter().flatten().find_map(|report| report.error.clone());
        if let Some(why) = &self.last_error {
            let kept = running.map(|it| match (&it.plugin.manifest.version, it.hindrance()) {
                (version, None) => format!("; version {version} keeps running"),
                (version, Some(why)) => format!("; version {version} stays loaded, but {why}"),
            });
            return Some(Readiness("LoadFailed", format!("{why}{}", kept.unwrap_or_default())));
        }
        let replicas = counted(reports.len(), "replica");
        let Some(reports) = reports.into_iter().collect::<Option<Vec<_>>>() else {
            return Some(Readiness("Loading", format!("it is being loaded on {replicas}")));
        };
        let source = &reports[0].source;
        if reports.iter().any(|report| report.source != *source) {
            let why = "its tag has moved, so replicas run different versions; pin a digest";
            return Some(Readiness("VersionsDiffer", why.into()));
        }
        let Some(source) = source else {
            return Some(Readiness("Disabled", "it is not enabled".into()));
        };
        let Running { plugin, lost_rights } = running?;
        // A paused version has not had its rights checked.
        if plugin.mode == Mode::Paused {
            return Some(Readiness("Paused", "it is loaded, and is not called".into()));
        }
        if let Some(why) = lost_rights {
            return Some(Readiness("RightsMissing", why.clone()));
        }
        let mut spec = object["spec"].clone();
        spec["source"] = source.as_str().into();
        self.last_good = Some(LastGood { generation, spec });

        let admits = !plugin.manifest.admits.is_empty();
        let loaded = format!("it runs on {replicas}");
        Some(match &round.publication {
            Some(Ok(publication)) if publication.held_back.contains(object.name()) => {
                // Webhooks that are in place stay so while a replica starts.
                let is_known = self.observed_generation == Some(generation);
                if is_known && self.reason() == Some("Loaded") {
                    return None;
                }
                Readiness("WebhooksPending", "its webhooks wait for every replica".into())
            }
            Some(Err(why)) if admits => Readiness("WebhooksPending", why.clone()),
            None if admits && !serves_admission => Readiness(
                "WebhooksPending",
                "it judges requests, and gets none until the controller has --webhooks".into(),
            ),
            None if admits => {
                Readiness("Loaded", format!("{loaded}; its webhooks are yours to apply"))
            }
            _ => Readiness("Loaded", loaded),
        })
    }

    pub fn set_ready(&mut self, object: &Object, Readiness(reason, message): Readiness) {
        let status = if reason == "Loaded" { "True" } else { "False" };
        let unchanged = self.conditions.first().filter(|ready| ready.status == status);
        let since = unchanged.map_or_else(|| Clock::system().now(), |it| it.last_transition_time);
        self.observed_generation = object.generation();
        self.conditions = vec![Condition {
            type_: "Ready".into(),
            status: status.into(),
            reason: reason.into(),
            message,
            observed_generation: object.generation(),
            last_transition_time: since,
        }];
    }
}
