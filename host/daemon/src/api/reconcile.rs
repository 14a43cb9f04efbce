//! `POST /v1/plugins/{name}/reconcile` and `POST /v1/run`. Neither writes to a cluster.

use std::sync::Arc;

use http::StatusCode;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use trimtab_contract::cluster::ReadError;
use trimtab_contract::outcome::Action;
use trimtab_contract::{Object, Time, decode};
use trimtab_core::clock::Clock;
use trimtab_core::engine::{Pass, json_patched, merge_patched};
use trimtab_core::files::{self, Input, SubjectEvent};
use trimtab_core::plugin::Mode;
use trimtab_core::store::memory::MemoryStore;
use trimtab_core::store::{StoreReader, place};
use trimtab_load::{LoadedPlugin, plugins_of};

use super::state::Api;
use crate::http::ApiError;

const NAMESPACE: &str = "default";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ReconcileBody {
    subject: Value,
    objects: Option<Vec<Value>>,
    now: Option<Time>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct RunBody {
    objects: Vec<Value>,
    now: Option<Time>,
    #[serde(default)]
    assume_ready: bool,
}

pub fn once(api: &Api, loaded: &LoadedPlugin, body: &str) -> Result<Vec<u8>, ApiError> {
    let LoadedPlugin { plugin, guest, .. } = loaded;
    if !guest.exports_reconciler() {
        let why = format!("plugin {} has no reconciler interface", plugin.name());
        return Err(ApiError::new(StatusCode::NOT_FOUND, why));
    }
    if plugin.mode == Mode::Paused {
        return Err(ApiError::unavailable(format!("plugin {} is paused", plugin.name())));
    }
    let ReconcileBody { subject, objects, now } = parse(body)?;
    let cluster = api.cluster.clone().filter(|_| objects.is_none());
    let subject = inputs("subject", vec![subject])?;
    let objects = objects.unwrap_or_default();
    let clock = Clock::stopped_at_or_now(now);
    let memory = Arc::new(MemoryStore::new(clock.clone(), false));
    files::prepare(&memory, &plugins_of(&api.plugins.current()), &subject);
    files::seed(&memory, &[], &inputs("objects", objects)?, NAMESPACE).map_err(refused)?;

    let mut subject = subject[0].object();
    let served = cluster.as_ref().map(|cluster| cluster.kind(&subject.key().group_kind()));
    let kind = match served {
        Some(Ok(kind)) => kind,
        None | Some(Err(ReadError::UnknownKind)) => memory.learn(&subject),
        Some(Err(why)) => return Err(ApiError::unavailable(why)),
    };
    place(&mut subject, &kind, NAMESPACE);
    let store = cluster.unwrap_or(memory as Arc<dyn StoreReader>);
    let pass = files::call(store, plugin, &kind, subject.clone(), clock.now());
    api.calls.reconciled(&pass);

    let mut answer = files::call_json(&pass);
    if pass.failure.is_none() {
        answer["patched"] = patched(subject, &pass).into();
    }
    Ok(answer.to_string().into_bytes())
}

/// Returns the subject with the pass's patches. A patch that does not apply changes nothing, as in
/// a store.
fn patched(subject: Object, pass: &Pass) -> Object {
    let key = &pass.input.subject.key;
    let is_for_subject = |action: &&Action| {
        let mut target = action.target().key();
        target.namespace =
            key.namespace.as_ref().map(|home| target.namespace.unwrap_or(home.clone()));
        target == *key
    };
    pass.steps.iter().flatten().filter(is_for_subject).fold(subject, |subject, action| match action
    {
        Action::MergePatch { body, .. } => merge_patched(&subject, body),
        Action::JsonPatch { body, .. } => json_patched(&subject, body).unwrap_or(subject),
        _ => subject,
    })
}

pub fn until_settled(api: &Api, body: &str) -> Result<Vec<u8>, ApiError> {
    let RunBody { objects, now, assume_ready } = parse(body)?;
    let plugins = plugins_of(&api.plugins.current());
    let clock = Clock::stopped_at_or_now(now);
    let store = Arc::new(MemoryStore::new(clock.clone(), assume_ready));
    files::seed(&store, &plugins, &inputs("objects", objects)?, NAMESPACE).map_err(refused)?;
    let run = files::run(&store, &plugins, &clock, Default::default());

    let objects: Vec<_> = store.objects().iter().map(|(_, object)| store.export(object)).collect();
    let reports = run.results.iter().filter_map(|((plugin, subject), result)| {
        Some(json!({"plugin": plugin, "subject": subject, "report": result.report.as_ref()?}))
    });
    let events = run.events.iter().map(|SubjectEvent { plugin, subject, event }| {
        json!({"plugin": plugin, "subject": subject, "event": event})
    });
    let answer = json!({
        "objects": objects,
        "reports": reports.collect::<Vec<_>>(),
        "events": events.collect::<Vec<_>>(),
        "problems": run.problems(),
    });
    Ok(answer.to_string().into_bytes())
}

fn parse<T: DeserializeOwned>(body: &str) -> Result<T, ApiError> {
    let value: Value = serde_json::from_str(body)
        .map_err(|error| ApiError::bad_request(format!("the body is not JSON: {error}")))?;
    if !value.is_object() {
        return Err(ApiError::bad_request("the body is not a JSON object"));
    }
    decode(&value).map_err(ApiError::bad_request)
}

fn inputs(member: &str, values: Vec<Value>) -> Result<Vec<Input>, ApiError> {
    Input::numbered(member, values).map_err(refused)
}

fn refused(error: anyhow::Error) -> ApiError {
    ApiError::bad_request(format!("{error:#}"))
}
