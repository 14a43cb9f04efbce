//! What the manual promises, worked out from a cluster's objects alone.
//!
//! It shares no code with the plugin, and knows next to nothing of how the objects came about.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;
use trimtab_contract::{Object, ObjectKey};
use trimtab_core::store::CachedObject;

use crate::objects::{KEEP_ANNOTATIONS, payload_pointer, source_key};

/// Every object of a cluster, at one moment.
#[derive(Clone)]
pub struct Snapshot {
    pub objects: Vec<(ObjectKey, Arc<CachedObject>)>,
    /// The keys that a Bundle is certain to have seen with objects. Any other that is blank may be
    /// a chart's unused template, for all that the host can know.
    pub used_keys: Arc<BTreeSet<SourceKey>>,
}

/// A source, and a key of its data.
pub type SourceKey = (ObjectKey, String);

/// What one Bundle asks for.
pub struct Intent {
    pub key: ObjectKey,
    bundle: Object,
    listed: Vec<Listing>,
    /// Why the list may be incomplete or makes no sense, if so.
    flaw: Option<String>,
    pub filled_keys: Vec<SourceKey>,
    pub blank_keys: Vec<SourceKey>,
}

struct Listing {
    key: ObjectKey,
    object: Object,
    application: String,
    adopt: bool,
}

impl Snapshot {
    pub fn get(&self, key: &ObjectKey) -> Option<&CachedObject> {
        self.objects.iter().find(|(found, _)| found == key).map(|(_, object)| &**object)
    }

    pub fn intents(&self) -> impl Iterator<Item = Intent> {
        self.objects
            .iter()
            .filter(|(key, _)| key.kind == "Bundle")
            .filter_map(|(key, _)| self.intent(key))
    }

    pub fn intent(&self, key: &ObjectKey) -> Option<Intent> {
        let bundle = self.get(key)?.parse();
        let mut listed = Vec::new();
        let mut flaw = None;
        let (mut filled_keys, mut blank_keys) = (Vec::new(), Vec::new());
        let applications = bundle.items("/spec/applications").iter();
        for application in applications.filter(|it| it["enabled"] == true && !bundle.is_deleting())
        {
            let items = |field| application[field].as_array().into_iter().flatten();
            let mut documents: Vec<_> = items("resources").cloned().collect();
            for source in items("resourcesFrom") {
                let source = source_key(source["configMap"]["name"].as_str().unwrap());
                let Some(config_map) = self.get(&source).map(CachedObject::parse) else {
                    flaw = Some(format!("{source} is missing"));
                    continue;
                };
                let before = documents.len();
                for (key, text) in config_map["data"].as_object().unwrap() {
                    let texts = text.as_str().unwrap().split_terminator("\n---\n");
                    documents.extend(texts.map(|json| json.parse::<Value>().unwrap()));
                    let keys = if text == "" { &mut blank_keys } else { &mut filled_keys };
                    keys.push((source.clone(), key.clone()));
                }
                if documents.len() == before {
                    flaw = Some(format!("{source} holds no objects"));
                }
            }
            listed.extend(documents.into_iter().map(Object::from).map(|object| Listing {
                key: object.key(),
                object,
                application: application["name"].as_str().unwrap().to_owned(),
                adopt: application["adopt"] == true,
            }));
        }
        if let Some((source, key)) = blank_keys.iter().find(|key| self.used_keys.contains(key)) {
            flaw = Some(format!("the key {key} of {source} was emptied"));
        }
        let mut definitions = BTreeMap::new();
        for Listing { key, object, .. } in &listed {
            if definitions.insert(key, object).is_some_and(|other| other != object) {
                flaw = Some(format!("{key} is defined in two ways"));
            }
        }
        Some(Intent { key: key.clone(), bundle, listed, flaw, filled_keys, blank_keys })
    }

    pub fn owner_of(&self, key: &ObjectKey) -> Option<&ObjectKey> {
        self.get(key)?.mark()?.owner.as_ref()
    }

    fn owned_by(&self, bundle: &ObjectKey) -> impl Iterator<Item = &ObjectKey> {
        self.objects
            .iter()
            .map(|(key, _)| key)
            .filter(move |key| self.owner_of(key) == Some(bundle))
    }

    /// Says why not, unless the object may be deleted.
    pub fn may_delete(&self, key: &ObjectKey) -> Result<(), String> {
        let intent = self.giving_up(key)?;
        let live = self.get(key).unwrap().parse();
        if let Some((name, _)) =
            KEEP_ANNOTATIONS.iter().find(|it| live.annotation(it.0) == Some(it.1))
        {
            return Err(format!("it has the annotation {name}"));
        }
        if intent.bundle.is_deleting() && intent.bundle["spec"]["deletionPolicy"] == "Orphan" {
            return Err(format!("{} has the deletion policy Orphan", intent.key));
        }
        if let Some(heir) = self.intents().find(|other| other.adopts(key)) {
            return Err(format!("{} lists it with adopt", heir.key));
        }
        let application = intent.application_that_had(key);
        let mut successors =
            intent.listed.iter().filter(|it| Some(&*it.application) == application);
        successors.try_for_each(|successor| self.works(successor, &intent.key))
    }

    /// Says why not, unless the object's Bundle may stop being its owner.
    pub fn may_release(&self, key: &ObjectKey) -> Result<(), String> {
        self.giving_up(key).map(|_| ())
    }

    /// Returns the intent of the object's Bundle, if that is certain not to want the object.
    fn giving_up(&self, key: &ObjectKey) -> Result<Intent, String> {
        let intent = self.owner_of(key).and_then(|owner| self.intent(owner));
        let intent = intent.ok_or("it is no Bundle's")?;
        intent.is_actionable()?;
        match intent.lists(key) {
            true => Err(format!("{} lists it", intent.key)),
            false => Ok(intent),
        }
    }

    /// Says why not, unless the Bundle may be Ready.
    pub fn matches(&self, intent: &Intent) -> Result<(), String> {
        intent.is_actionable()?;
        if intent.bundle.is_deleting() {
            return Err("it is being deleted".into());
        }
        intent.listed.iter().try_for_each(|listing| self.works(listing, &intent.key))?;
        match self.owned_by(&intent.key).find(|key| !intent.lists(key)) {
            Some(leftover) => Err(format!("{leftover} is left over")),
            None => Ok(()),
        }
    }

    fn works(
        &self,
        Listing { key, object, .. }: &Listing,
        bundle: &ObjectKey,
    ) -> Result<(), String> {
        let live = self.get(key).ok_or_else(|| format!("{key} is missing"))?.parse();
        let payload = payload_pointer(&key.kind);
        let mut annotations = object.at("/metadata/annotations").as_object().into_iter().flatten();
        let is_rolled_out = live.at("/status/observedGeneration").as_i64() == live.generation()
            && live["status"]["availableReplicas"] == 1;
        if live.is_deleting() {
            Err(format!("{key} is being deleted"))
        } else if self.owner_of(key) != Some(bundle) {
            Err(format!("{key} does not belong to {bundle}"))
        } else if live.at(payload) != object.at(payload) {
            Err(format!("{key} has {}, and not {}", live.at(payload), object.at(payload)))
        } else if annotations.any(|(name, value)| live.annotation(name) != value.as_str()) {
            Err(format!("{key} lacks an annotation"))
        } else if key.kind == "Deployment" && !is_rolled_out {
            Err(format!("{key} is not healthy"))
        } else {
            Ok(())
        }
    }

    /// Returns whether nothing but the host stands between this Bundle and its goal.
    pub fn is_unhindered(&self, intent: &Intent) -> bool {
        let is_free = |Listing { key, adopt, .. }: &Listing| match self.owner_of(key) {
            Some(owner) => *owner == intent.key,
            None => *adopt || self.get(key).is_none(),
        };
        // An object may have to wait for its heir, or for a Bundle whose list is not known.
        let may_wait = |key| {
            let mut others = self.intents().filter(|other| other.key != intent.key);
            others.any(|other| {
                other.adopts(key) || other.flaw.is_some() || !other.blank_keys.is_empty()
            })
        };
        intent.is_actionable().is_ok()
            && intent.blank_keys.is_empty()
            && intent.listed.iter().all(is_free)
            && !self.owned_by(&intent.key).any(|key| !intent.lists(key) && may_wait(key))
    }

    /// Returns an object whose Bundle is gone.
    pub fn orphan(&self) -> Option<&ObjectKey> {
        let mut keys = self.objects.iter().map(|(key, _)| key);
        keys.find(|key| self.owner_of(key).is_some_and(|owner| self.get(owner).is_none()))
    }
}

impl Intent {
    /// Returns the `Ready` condition, or null.
    pub fn condition(&self) -> &Value {
        let mut conditions = self.bundle.items("/status/conditions").iter();
        conditions.find(|condition| condition["type"] == "Ready").unwrap_or(&Value::Null)
    }

    pub fn says_ready(&self) -> bool {
        self.condition()["status"] == "True"
    }

    pub fn is_observed(&self) -> bool {
        self.bundle.at("/status/observedGeneration").as_i64() == self.bundle.generation()
    }

    pub fn is_actionable(&self) -> Result<(), String> {
        if self.bundle["spec"]["suspend"] == true && !self.bundle.is_deleting() {
            return Err(format!("{} is suspended", self.key));
        }
        self.flaw.clone().map_or(Ok(()), Err)
    }

    fn lists(&self, key: &ObjectKey) -> bool {
        self.listed.iter().any(|listing| listing.key == *key)
    }

    fn adopts(&self, key: &ObjectKey) -> bool {
        self.listed.iter().any(|listing| listing.key == *key && listing.adopt)
    }

    /// Only the status can say which application an object came with.
    fn application_that_had(&self, key: &ObjectKey) -> Option<&str> {
        let is_it = |entry: &Value| entry["kind"] == *key.kind && entry["name"] == *key.name;
        let has_it =
            |record: &&Value| record["inventory"].as_array().into_iter().flatten().any(is_it);
        self.bundle.items("/status/applications").iter().find(has_it)?["name"].as_str()
    }
}
