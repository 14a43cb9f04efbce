//! The user, who keeps Bundles and their sources in files and applies them after each edit.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use trimtab_contract::{Object, ObjectKey};
use trimtab_core::store::memory::MemoryStore;

use crate::objects::{self, KEEP_ANNOTATIONS, NAMESPACE, OBJECTS};
use crate::schedule::{APPLICATIONS, BUNDLES, Edit, Place};

#[derive(Default)]
pub struct User {
    files: Files,
    before_last_edit: Files,
    /// Each object as it was last applied.
    applied: BTreeMap<ObjectKey, Object>,
}

#[derive(Clone, Default)]
struct Files {
    listings: BTreeSet<(usize, Place)>,
    versions: [u32; OBJECTS.len()],
    keep: [Option<usize>; OBJECTS.len()],
    bundles: [BundleFile; BUNDLES.len()],
    emptied_keys: BTreeSet<Place>,
    missing_sources: BTreeSet<String>,
}

#[derive(Clone, Default)]
struct BundleFile {
    deleted: bool,
    suspend: bool,
    orphans: bool,
    applications: [ApplicationFile; APPLICATIONS.len()],
}

#[derive(Clone, Default)]
struct ApplicationFile {
    disabled: bool,
    adopt: bool,
    second_wave: bool,
}

impl User {
    pub fn start(&mut self, places: &[Option<Place>], store: &MemoryStore) -> Vec<String> {
        let listings = places.iter().enumerate().filter_map(|(at, place)| Some((at, (*place)?)));
        self.files.listings = listings.collect();
        self.before_last_edit = self.files.clone();
        self.apply(store)
    }

    /// Makes an edit, and returns a line for each thing that it wrote.
    pub fn edit(&mut self, edit: &Edit, store: &MemoryStore) -> Vec<String> {
        let earlier = std::mem::replace(&mut self.before_last_edit, self.files.clone());
        let mut lines = Vec::new();
        match *edit {
            Edit::Undo => self.files = earlier,
            Edit::Move(object, to) => {
                if self.files.place_of(object).is_some_and(|from| from.bundle != to.bundle) {
                    self.files.application(to).adopt = true;
                }
                self.files.listings.insert((object, to));
                lines = self.apply(store);
                self.files.listings.retain(|(listed, place)| *listed != object || *place == to);
            }
            _ => _ = self.files.edit(edit),
        }
        lines.extend(self.apply(store));
        lines
    }

    /// Removes whatever could keep a Bundle from being Ready.
    pub fn mend(&mut self, store: &MemoryStore) -> Vec<String> {
        let files = &mut self.files;
        files.emptied_keys.clear();
        files.missing_sources.clear();
        let mut listed = BTreeSet::new();
        files.listings.retain(|(object, _)| listed.insert(*object));
        for bundle in &mut files.bundles {
            bundle.suspend = false;
            bundle.applications.iter_mut().for_each(|application| application.adopt = true);
        }
        self.apply(store)
    }

    /// Writes the sources, then the Bundles, and then deletes what the files no longer hold.
    fn apply(&mut self, store: &MemoryStore) -> Vec<String> {
        let wanted = self.files.render();
        let mut lines = Vec::new();
        for (key, object) in &wanted {
            let live = store.object(key);
            if live.is_some() && self.applied.get(key) == Some(object) {
                continue;
            }
            let part = if key.kind == "Bundle" { "/spec" } else { "/data" };
            let mut updated = live.map_or_else(|| object.clone(), |live| live.parse());
            updated.set(part, object.at(part).clone());
            store.put(updated);
            lines.push(format!("apply {key}: {}", self.files.describe(key)));
        }
        let unwanted = self.applied.keys().filter(|key| !wanted.contains_key(key));
        lines.extend(
            unwanted.rev().filter(|key| store.delete(key)).map(|key| format!("delete {key}")),
        );
        self.applied = wanted;
        lines
    }
}

impl Files {
    fn place_of(&self, object: usize) -> Option<Place> {
        self.listings.iter().find(|(listed, _)| *listed == object).map(|(_, place)| *place)
    }

    fn application(&mut self, place: Place) -> &mut ApplicationFile {
        &mut self.bundles[place.bundle].applications[place.application]
    }

    /// Returns `None` if the edit is about a place that is not there.
    fn edit(&mut self, edit: &Edit) -> Option<()> {
        match *edit {
            Edit::List(object, place) => _ = self.listings.insert((object, place)),
            Edit::Unlist(object) => _ = self.listings.remove(&(object, self.place_of(object)?)),
            Edit::Upgrade(object) => self.versions[object] += 1,
            Edit::Replace(old, new) => {
                let place = self.place_of(old)?;
                self.listings.retain(|(listed, _)| ![old, new].contains(listed));
                self.listings.insert((new, place));
            }
            Edit::ToggleKeep(object, by) => self.keep[object] = self.keep[object].xor(Some(by)),
            Edit::RemoveKey(object) => {
                let key = self.place_of(object)?;
                self.listings.retain(|(_, place)| *place != key);
            }
            Edit::ToggleEmptiedKey(object) => {
                let key = self.place_of(object)?;
                toggle(&mut self.emptied_keys, key);
            }
            Edit::ToggleMissingSource(object) => {
                let source = source_name(self.place_of(object)?)?;
                toggle(&mut self.missing_sources, source);
            }
            Edit::RemoveApplication(object) => {
                let Place { bundle, application, .. } = self.place_of(object)?;
                self.listings
                    .retain(|(_, at)| (at.bundle, at.application) != (bundle, application));
            }
            Edit::ToggleEnabled(object) => {
                self.application(self.place_of(object)?).disabled ^= true
            }
            Edit::ToggleAdopt(object) => self.application(self.place_of(object)?).adopt ^= true,
            Edit::ToggleWave(object) => {
                self.application(self.place_of(object)?).second_wave ^= true
            }
            Edit::ToggleSuspend(object) => {
                self.bundles[self.place_of(object)?.bundle].suspend ^= true
            }
            Edit::ToggleOrphanPolicy(object) => {
                self.bundles[self.place_of(object)?.bundle].orphans ^= true
            }
            Edit::ToggleBundle(object) => {
                self.bundles[self.place_of(object)?.bundle].deleted ^= true
            }
            Edit::Move(..) | Edit::Undo => unreachable!("these take more than the files"),
        }
        Some(())
    }

    fn object(&self, index: usize) -> Value {
        let mut object = objects::object(index, self.versions[index]);
        if let Some((key, value)) = self.keep[index].map(|by| KEEP_ANNOTATIONS[by]) {
            object.set_annotation(key, value);
        }
        object.into()
    }

    fn by_place(&self) -> BTreeMap<Place, Vec<usize>> {
        let mut places = BTreeMap::<_, Vec<_>>::new();
        self.listings
            .iter()
            .for_each(|(object, place)| places.entry(*place).or_default().push(*object));
        places
    }

    /// An application, a source or a key exists while it lists something. A Bundle outlives that.
    fn render(&self) -> BTreeMap<ObjectKey, Object> {
        let mut sources = BTreeMap::<String, Value>::new();
        let mut applications = BTreeMap::<(usize, usize), Value>::new();
        for (place, listed) in self.by_place() {
            let file = &self.bundles[place.bundle].applications[place.application];
            let application =
                applications.entry((place.bundle, place.application)).or_insert_with(|| {
                    json!({
                        "name": APPLICATIONS[place.application],
                        "enabled": !file.disabled,
                        "adopt": file.adopt,
                        "wave": 1 + u8::from(file.second_wave),
                        "resourcesFrom": [],
                    })
                });
            let documents = listed.iter().map(|object| self.object(*object));
            let (Some(name), Some((_, key))) = (source_name(place), place.source) else {
                application["resources"] = documents.collect();
                continue;
            };
            if !sources.contains_key(&name) {
                let from = application["resourcesFrom"].as_array_mut().unwrap();
                from.push(json!({"configMap": {"name": name}}));
            }
            let documents = documents.filter(|_| !self.emptied_keys.contains(&place));
            let texts: Vec<_> = documents.map(|document| document.to_string()).collect();
            sources.entry(name).or_default()[format!("{key}.yaml")] = texts.join("\n---\n").into();
        }
        sources.retain(|name, _| !self.missing_sources.contains(name));
        let sources = sources.into_iter().map(|(name, data)| {
            let metadata = json!({"namespace": NAMESPACE, "name": name});
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})
        });
        let bundles = self.bundles.iter().enumerate().filter(|(_, file)| !file.deleted);
        let bundles = bundles.filter_map(|(index, file)| {
            let own: Vec<_> = applications.range((index, 0)..(index + 1, 0)).map(|it| it.1).collect();
            // The last Bundle goes with its last application, which saves its passes in most runs.
            if own.is_empty() && index == BUNDLES.len() - 1 {
                return None;
            }
            let policy = if file.orphans { "Orphan" } else { "Delete" };
            let spec = json!({"applications": own, "suspend": file.suspend, "deletionPolicy": policy});
            let metadata = json!({"name": BUNDLES[index]});
            Some(json!({"apiVersion": "trimtab.dev/v1alpha1", "kind": "Bundle", "metadata": metadata, "spec": spec}))
        });
        sources.chain(bundles).map(Object::from).map(|object| (object.key(), object)).collect()
    }

    /// Returns what a Bundle or a source says, in a few words.
    fn describe(&self, key: &ObjectKey) -> String {
        let mut parts = Vec::new();
        for (place, listed) in self.by_place() {
            let name = |at: &usize| {
                let kept = flag(self.keep[*at].is_some(), " keep");
                format!("{} v{}{kept}", OBJECTS[*at].2, self.versions[*at])
            };
            let listed = listed.iter().map(name).collect::<Vec<_>>().join(", ");
            let source = source_name(place);
            if key.name == BUNDLES[place.bundle] {
                let file = &self.bundles[place.bundle].applications[place.application];
                parts.push(format!(
                    "{}{}{}{} [{}]",
                    APPLICATIONS[place.application],
                    flag(file.disabled, " disabled"),
                    flag(file.adopt, " adopt"),
                    flag(file.second_wave, " wave 2"),
                    source.unwrap_or(listed),
                ));
            } else if source.as_ref() == Some(&key.name) {
                parts.push(format!("[{}]", flag(!self.emptied_keys.contains(&place), &listed)));
            }
        }
        parts.dedup();
        if let Some(index) = BUNDLES.iter().position(|name| *name == key.name) {
            let file = &self.bundles[index];
            parts.extend(file.suspend.then(|| "suspend".to_owned()));
            parts.extend(file.orphans.then(|| "deletionPolicy Orphan".to_owned()));
        }
        parts.join("; ")
    }
}

fn source_name(place: Place) -> Option<String> {
    let (source, _) = place.source?;
    Some(format!("{}-{}-{source}", BUNDLES[place.bundle], APPLICATIONS[place.application]))
}

fn toggle<T: Ord>(set: &mut BTreeSet<T>, item: T) {
    if !set.remove(&item) {
        set.insert(item);
    }
}

fn flag(is_set: bool, word: &str) -> &str {
    if is_set { word } else { "" }
}
