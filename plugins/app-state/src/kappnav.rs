//! The status annotations that kAppNav's console reads.

use trimtab_health::{Health, State};
use trimtab_sdk::prelude::*;
use trimtab_sdk::serde_json;

use crate::config::{Config, KappnavConfig, Precedence, fits};

const VALUE: &str = "kappnav.status.value";
const FLYOVER: &str = "kappnav.status.flyover";
const FLYOVER_NLS: &str = "kappnav.status.flyover.nls";
pub const ANNOTATIONS: [&str; 3] = [VALUE, FLYOVER, FLYOVER_NLS];

pub const AUTO_CREATE: &str = "kappnav.app.auto-create";
pub const AUTO_CREATE_KINDS: [&str; 2] = ["Deployment", "StatefulSet"];

const DEFAULT_PRECEDENCE: [&str; 8] =
    ["Failed", "Problem", "Warning", "Pending", "In Progress", "Unknown", "Normal", "Completed"];

/// A value's place in the precedence. An earlier place compares as greater.
pub type Priority = std::cmp::Reverse<usize>;

/// The settings in force for one pass.
pub struct Kappnav {
    precedence: Precedence,
    unknown: String,
    /// The namespaces that are annotated. An empty list means all.
    namespaces: Vec<String>,
    use_health: bool,
}

pub fn config_map(config: &Config) -> ObjectRef {
    let namespace = config.kappnav().and_then(|kappnav| kappnav.config_namespace.as_deref());
    ObjectRef::new("v1", "ConfigMap", "kappnav-config").in_namespace(namespace.unwrap_or("kappnav"))
}

/// Returns whether an object is annotated even if it belongs to no Application.
pub fn asks_for_status(object: &Object) -> bool {
    object.label(AUTO_CREATE).is_some()
        && AUTO_CREATE_KINDS.iter().any(|kind| object.is("apps", kind))
}

pub fn comma_list(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}

impl Kappnav {
    /// Returns `None` if annotations are off, or cannot be trusted because the ConfigMap is faulty.
    pub fn load(config: &Config, pass: &mut Pass) -> Result<Option<Self>> {
        let Some(given) = config.kappnav() else { return Ok(None) };
        let source = config_map(config);
        let stored = pass.cluster().get(&source)?.unwrap_or_default();
        let settings = Self::new(given, &stored["data"]).inspect_err(|error| {
            let cause = format!("{source}: app-status-precedence is not a list of values: {error}");
            pass.warn("InvalidKappnavConfig", cause);
        });
        Ok(settings.ok())
    }

    fn new(given: &KappnavConfig, stored: &Value) -> serde_json::Result<Self> {
        let precedence = match (&given.precedence, stored["app-status-precedence"].as_str()) {
            (Some(given), _) => given.clone(),
            (None, Some(stored)) => serde_json::from_str(stored)?,
            (None, None) => Precedence(DEFAULT_PRECEDENCE.map(String::from).into()),
        };
        let unknown = given.unknown.as_deref().or(stored["status-unknown"].as_str());
        let namespaces = given.namespaces.clone().unwrap_or_else(|| {
            comma_list(stored["app-namespaces"].as_str().unwrap_or("")).map(Into::into).collect()
        });
        let unknown = unknown.map_or("Unknown", str::trim).to_owned();
        Ok(Self { precedence, unknown, namespaces, use_health: given.use_health })
    }

    pub fn covers(&self, namespace: Option<&str>) -> bool {
        self.namespaces.is_empty()
            || namespace.is_none_or(|name| self.namespaces.iter().any(|listed| fits(listed, name)))
    }

    /// Returns `None` if the component's value is not in the precedence, and so does not count.
    pub fn priority(&self, component: &Object, health: &Health) -> Option<Priority> {
        self.priority_of(self.status(component, health).0)
    }

    pub fn unknown_priority(&self) -> Option<Priority> {
        self.priority_of(&self.unknown)
    }

    pub fn annotate_application(
        &self,
        application: &mut Object,
        highest_priority: Option<Priority>,
    ) {
        if self.covers(application.namespace()) {
            let value = highest_priority.map_or(&self.unknown, |place| &self.precedence.0[place.0]);
            application.set_annotation(VALUE, value);
            for flyover in [FLYOVER, FLYOVER_NLS] {
                application.remove(&format!("/metadata/annotations/{flyover}"));
            }
        }
    }

    pub fn annotate_component(&self, component: &mut Object, health: &Health) {
        if self.covers(component.namespace())
            && !component.is_deleting()
            && !inherits_annotations(component)
        {
            let (value, flyover) = self.status(component, health);
            component.set_annotation(VALUE, value);
            component.set_annotation(FLYOVER_NLS, json!([flyover]).to_string());
            component.set_annotation(FLYOVER, flyover);
        }
    }

    fn priority_of(&self, value: &str) -> Option<Priority> {
        self.precedence.0.iter().position(|listed| listed == value).map(std::cmp::Reverse)
    }

    /// Returns a component's status value and its flyover text.
    fn status(&self, component: &Object, health: &Health) -> (&str, String) {
        match (component.group(), component.kind()) {
            ("apps" | "extensions", "Deployment") | ("apps.openshift.io", "DeploymentConfig") => {
                let desired = component["spec"]["replicas"].as_i64().unwrap_or(1);
                let available = component["status"]["availableReplicas"].as_i64().unwrap_or(0);
                let value = match (desired, available) {
                    (0, _) => "Warning",
                    _ if available == desired => "Normal",
                    (_, 0) => "Problem",
                    _ if available < desired => "Warning",
                    _ => &self.unknown,
                };
                (value, format!("Desired: {desired}, Available: {available}"))
            }
            ("", "Pod") => match component.text("/status/phase").unwrap_or("Pending") {
                phase @ ("Running" | "Succeeded") => ("Normal", phase.into()),
                "Pending" => {
                    let reason = component.text("/status/containerStatuses/0/state/waiting/reason");
                    ("Warning", reason.unwrap_or("Pending").into())
                }
                phase => ("Problem", phase.into()),
            },
            // The flyover is the state alone: a message could change with every annotation.
            _ if self.use_health && !health.is_settled() => {
                let value = match health.state {
                    State::Degraded | State::Missing => "Problem",
                    State::Unknown => &self.unknown,
                    _ => "Warning",
                };
                (value, health.state.to_string())
            }
            _ => ("Normal", "Exists".into()),
        }
    }
}

/// A Deployment's controller copies its annotations to its ReplicaSet, and would undo ours for ever.
fn inherits_annotations(component: &Object) -> bool {
    let mut owners = component.items("/metadata/ownerReferences").iter();
    component.is("apps", "ReplicaSet") && owners.any(|owner| owner["kind"] == "Deployment")
}
