//! What a controller has recorded of a subject's parts, by a convention that any plugin may follow:
//! a list in `status` whose entries have a `name`, a `state` and a `wave`.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use trimtab_contract::{Object, ObjectKey, ObjectRef};

#[derive(Default)]
pub struct Record {
    /// The list's key, such as `applications`.
    pub noun: String,
    pub parts: Vec<Part>,
}

/// It serialises to what the graph of waves and the list of revisions need.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Part {
    pub name: String,
    pub state: String,
    #[serde(default, skip_serializing)]
    pub message: String,
    pub wave: i64,
    /// How many parts of its wave must be ready before it, one after the other.
    #[serde(default)]
    pub depth: u32,
    /// It comes from the entry of the same name in `spec`.
    #[serde(skip_deserializing)]
    pub depends_on: Vec<String>,
    #[serde(default)]
    pub revision: String,
    #[serde(default)]
    pub ready_revision: String,
    #[serde(default)]
    pub revisions: Vec<Revision>,
    #[serde(default, skip_serializing)]
    pub inventory: Vec<ObjectRef>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Revision {
    revision: String,
    #[serde(default)]
    sources: Vec<String>,
}

impl Part {
    /// The sources of its newest revision, without their digests.
    pub fn source_names(&self) -> impl Iterator<Item = &str> {
        let sources = self.revisions.first().into_iter().flat_map(|it| &it.sources);
        sources.map(|source| source.split_once('@').map_or(source.as_str(), |(name, _)| name))
    }
}

impl Record {
    pub fn of(subject: &Object) -> Self {
        let mut lists = subject["status"].as_object().into_iter().flatten();
        let record = |(noun, list): (&String, &Value)| {
            let mut parts = Vec::<Part>::deserialize(list).ok().filter(|it| !it.is_empty())?;
            parts.retain(|part| part.state != "Disabled");
            let wanted = subject["spec"][noun].as_array().map_or(&[][..], Vec::as_slice);
            for part in &mut parts {
                let entry = wanted.iter().find(|entry| entry["name"] == part.name);
                let names = entry.and_then(|entry| Vec::deserialize(&entry["dependsOn"]).ok());
                part.depends_on = names.unwrap_or_default();
            }
            Some(Self { noun: noun.clone(), parts })
        };
        lists.find_map(record).unwrap_or_default()
    }

    pub fn part(&self, name: &str) -> Option<&Part> {
        self.parts.iter().find(|part| part.name == name)
    }

    pub fn inventory(&self) -> impl Iterator<Item = ObjectKey> {
        self.parts.iter().flat_map(|part| &part.inventory).map(ObjectRef::key)
    }

    /// Returns whether both tell of the same parts at the same revisions.
    pub fn is_at(&self, other: &Self) -> bool {
        self.parts.len() == other.parts.len()
            && (self.parts.iter())
                .all(|part| other.part(&part.name).is_some_and(|it| it.revision == part.revision))
    }
}
