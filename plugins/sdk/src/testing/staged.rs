//! Executes the actions that a call staged, as the host would.

use super::actions::{RANDOM_TEXT, Refused, refused_by};
use super::source::Outside;
use super::store::FakeStore;
use crate::{EndpointWrite, Generated, Object, Refusal, Response, Selector, StagedAction};

const DISRUPTIONS_ALLOWED: &str = "/status/disruptionsAllowed";

#[expect(clippy::result_large_err, reason = "a refusal is kept, not passed up a stack")]
pub(super) fn execute(
    store: &mut FakeStore,
    outside: &mut Outside,
    subject: &Object,
    action: &StagedAction,
) -> Result<(), Refusal> {
    let mut target = action.target();
    let live = store.locate(subject, &target).map(|key| {
        target.namespace = key.namespace.clone();
        store.live(&key)
    });
    let executed = match (action, live) {
        (StagedAction::Send(write), _) => outside.send(subject, write),
        (_, Err(error)) => Err(refused_by(error)),
        (StagedAction::Evict { .. }, Ok(pod)) => pod.map_or(Ok(()), |pod| store.evict(&pod)),
        (_, Ok(None)) => Err(("NotFound", "it does not exist".into())),
        (StagedAction::Scale { replicas, .. }, Ok(Some(mut object))) => {
            object.set("/spec/replicas", *replicas);
            store.update_as_plugin(object);
            Ok(())
        }
        (StagedAction::Generate { values, .. }, Ok(Some(secret))) => store.generate(secret, values),
    };
    executed.map_err(|(reason, message)| Refusal { target, reason: reason.into(), message })
}

impl FakeStore {
    /// A running Pod takes one disruption from its budget, which only the test gives back.
    fn evict(&mut self, pod: &Object) -> Result<(), Refused> {
        let is_guarded = !pod.is_deleting()
            && !matches!(pod.text("/status/phase"), Some("Pending" | "Succeeded" | "Failed"));
        let budget = self.objects.values().find(|budget| {
            let selector = budget.at("/spec/selector");
            budget.is("policy", "PodDisruptionBudget")
                && budget.namespace() == pod.namespace()
                && !selector.is_null()
                && Selector::from_label_selector(selector).is_ok_and(|it| it.matches(pod))
        });
        if let Some(mut budget) = budget.filter(|_| is_guarded).cloned() {
            match budget.at(DISRUPTIONS_ALLOWED).as_u64() {
                Some(allowed @ 1..) => budget.set(DISRUPTIONS_ALLOWED, allowed - 1),
                _ => return Err(("TooManyRequests", format!("{} forbids it", budget.key()))),
            }
            self.put(budget);
        }
        self.delete(&pod.key());
        Ok(())
    }

    fn generate(&mut self, mut secret: Object, values: &[Generated]) -> Result<(), Refused> {
        for value in values {
            let keys = value.keys();
            let is_missing = |key: &&&str| secret["data"][**key].as_str().is_none_or(str::is_empty);
            match keys.iter().filter(is_missing).count() {
                0 => {}
                missing if missing == keys.len() => {
                    for key in keys {
                        secret.set(&format!("/data/{key}"), RANDOM_TEXT);
                    }
                }
                _ => return Err(("Invalid", format!("it has only one of {}", keys.join(" and ")))),
            }
        }
        self.update_as_plugin(secret);
        Ok(())
    }
}

impl Outside {
    fn send(&mut self, subject: &Object, write: &EndpointWrite) -> Result<(), Refused> {
        let accepted = Response { status: 200, headers: Vec::new(), body: String::new() };
        let response = self.responses.get(&write.name).cloned().unwrap_or(accepted);
        self.sent.push(write.clone());
        self.received.insert((subject.key(), write.name.clone()), response.clone());
        let reason = match response.status {
            _ if write.succeeded(&response) => return Ok(()),
            _ if response.is_inconclusive() => "Unavailable",
            401 | 403 => "Forbidden",
            404 | 410 => "NotFound",
            409 | 412 => "Conflict",
            _ => "Invalid",
        };
        Err((reason, format!("{write} answered {}", response.status)))
    }
}
