//! Rancher's MultiClusterApp: the state of each target, and the conditions that follow from them.

use trimtab_health::State;
use trimtab_sdk::conditions::{ConditionError, Conditions, Dialect};
use trimtab_sdk::prelude::*;
use trimtab_sdk::{Cluster, ReadError, conditions};

pub const GROUP: &str = "management.cattle.io";
pub const KIND: &str = "MultiClusterApp";

const INSTALLED: &str = "Installed";
const DEPLOYED: &str = "Deployed";

/// The stages of a target, in the order in which it goes through them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Installing,
    Deploying,
    Active,
}

impl Stage {
    fn as_str(self) -> &'static str {
        match self {
            Self::Installing => "installing",
            Self::Deploying => "deploying",
            Self::Active => "active",
        }
    }
}

struct Target {
    stage: Stage,
    error: Option<TargetError>,
}

enum TargetError {
    /// The target has no App yet, or no longer has one.
    Absent(String),
    /// The target does not name an App of this MultiClusterApp.
    Invalid(String),
    Failed(String),
}

pub fn reconcile(parent: &Object, pass: &mut Pass) -> Result<()> {
    let entries = parent.items("/spec/targets");
    let targets = entries.iter().map(|entry| inspect(parent, entry, pass.cluster()));
    let targets = targets.collect::<Result<Vec<_>>>()?;
    let overall = targets.iter().map(|target| target.stage).min().unwrap_or(Stage::Active);
    // Rancher's rollout controller sets and clears the `upgrading` message.
    let upgrading = conditions::find(parent, INSTALLED)
        .is_some_and(|entry| entry["status"] == "Unknown" && entry["message"] == "upgrading");

    let mut conditions = Conditions::read(parent, Dialect::Rancher)?;
    if !upgrading {
        advance(&mut conditions, overall, pass.now())?;
    }
    pass.edit(parent, |parent| {
        for (index, (entry, target)) in entries.iter().zip(&targets).enumerate() {
            // Nothing is known of an invalid target, except that it may not pass for active.
            let invalid = matches!(target.error, Some(TargetError::Invalid(_)));
            if !invalid || entry["state"] == Stage::Active.as_str() {
                parent.set(&format!("/spec/targets/{index}/state"), target.stage.as_str());
            }
        }
        conditions.write(parent);
    });
    report(parent, &targets, upgrading, pass)
}

fn inspect(parent: &Object, entry: &Value, cluster: Cluster) -> Result<Target> {
    let stopped = |error| Ok(Target { stage: Stage::Installing, error: Some(error) });
    let Some(name) = entry["appName"].as_str().filter(|name| !name.is_empty()) else {
        return stopped(TargetError::Absent("it has no App yet".into()));
    };
    let project = entry["projectName"].as_str().unwrap_or_default();
    let Some((_, namespace)) = project.split_once(':').filter(|(_, rest)| !rest.is_empty()) else {
        return stopped(TargetError::Invalid(format!(
            "projectName {project:?} is not cluster:project"
        )));
    };
    let reference = ObjectRef::new("project.cattle.io/v3", "App", name).in_namespace(namespace);
    let app = match cluster.get(&reference) {
        Ok(Some(app)) => app,
        Ok(None) | Err(ReadError::UnknownKind) => {
            return stopped(TargetError::Absent(format!("{reference} does not exist")));
        }
        Err(ReadError::InvalidQuery(cause)) => return stopped(TargetError::Invalid(cause)),
        Err(error) => return Err(error.into()),
    };
    if app.label("mcapp") != Some(parent.name()) {
        let cause = format!("{reference} lacks the label mcapp={}", parent.name());
        return stopped(TargetError::Invalid(cause));
    }
    let stage = match [INSTALLED, DEPLOYED].map(|type_| conditions::is_true(&app, type_)) {
        [false, _] => Stage::Installing,
        [true, false] => Stage::Deploying,
        [true, true] => Stage::Active,
    };
    let error = [INSTALLED, DEPLOYED].into_iter().find_map(|type_| {
        let failed = conditions::find(&app, type_).filter(|entry| entry["status"] == "False")?;
        let text_of = |field| failed[field].as_str().filter(|text| !text.is_empty());
        let cause = text_of("message").or(text_of("reason")).unwrap_or("no reason given");
        Some(TargetError::Failed(format!("{type_} is False on {reference}: {cause}")))
    });
    Ok(Target { stage, error })
}

/// Rancher's UI names the state after the one condition that is `Unknown`, so a move to another
/// stage turns the other condition `True`, whether or not that stage was ever completed.
fn advance(conditions: &mut Conditions, overall: Stage, now: Time) -> Result<(), ConditionError> {
    let (under_way, other) = match overall {
        Stage::Active => {
            conditions.set_status(DEPLOYED, "True", now)?;
            return conditions.set_status(INSTALLED, "True", now);
        }
        Stage::Installing => (INSTALLED, DEPLOYED),
        Stage::Deploying => (DEPLOYED, INSTALLED),
    };
    let is_unknown = |type_| conditions.get(type_).is_some_and(|e| e.condition.status == "Unknown");
    if is_unknown(under_way) {
        return Ok(());
    }
    if is_unknown(other) {
        conditions.set_status(other, "True", now)?;
    }
    conditions.set_status(under_way, "Unknown", now)
}

fn report(parent: &Object, targets: &[Target], upgrading: bool, pass: &mut Pass) -> Result<()> {
    let mut worst = if upgrading { State::Progressing } else { State::Healthy };
    let mut children = Vec::new();
    for (index, target) in targets.iter().enumerate() {
        let name = match parent["spec"]["targets"][index]["projectName"].as_str() {
            Some(project) if !project.is_empty() => format!("target {project}"),
            _ => format!("target {index}"),
        };
        let mut alert = |reason, cause: &str| {
            pass.warn(reason, format!("{name}: {cause}"));
            State::Degraded
        };
        let (state, message) = match &target.error {
            Some(TargetError::Invalid(cause)) => (alert("InvalidTarget", cause), cause.as_str()),
            Some(TargetError::Failed(cause)) => (alert("AppFailed", cause), cause.as_str()),
            Some(TargetError::Absent(cause)) => (State::Progressing, cause.as_str()),
            None if target.stage == Stage::Active => (State::Healthy, target.stage.as_str()),
            None => (State::Progressing, target.stage.as_str()),
        };
        worst = worst.max(state);
        children.push(Report::new(name, state, message));
    }
    let active = targets.iter().filter(|target| target.stage == Stage::Active).count();
    let remark = if upgrading { "; upgrading" } else { "" };
    let message = format!("{active}/{} targets active{remark}", targets.len());
    pass.report(Report { children, ..Report::new(parent.key(), worst, message) })
}
