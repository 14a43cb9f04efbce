//! What may be applied for one application now.

use trimtab_health::State;
use trimtab_sdk::{Action, Cluster, ObjectKey, Ownership, ReadError, Refusal, Standing};

use crate::catalog::{Catalog, Wanted};
use crate::finding::Finding;
use crate::render::INSTALLED_BY;
use crate::spec::{Application, Protected};
use crate::status::Others;
use crate::tier::Tier;

#[derive(Default)]
pub struct Installation {
    pub actions: Vec<Action>,
    /// One for each object that is not yet healthy at the wanted version.
    pub findings: Vec<Finding>,
    /// Whether the wanted version of every object is in the store.
    pub landed: bool,
}

pub struct Installer<'a> {
    pub others: &'a Others<'a>,
    pub catalog: &'a Catalog<'a>,
    pub cluster: Cluster<'a>,
    pub refusals: &'a [Refusal],
}

enum Sight {
    Settled,
    /// Landed, and not healthy.
    Unsettled(Finding),
    /// Not landed, and applying it would not help.
    Stuck(Finding),
    Due {
        absent: bool,
        adopt: bool,
    },
}

impl Sight {
    fn has_landed(&self) -> bool {
        matches!(self, Self::Settled | Self::Unsettled(_))
    }
}

impl Installer<'_> {
    /// While `held`, the objects are only looked at.
    pub fn plan(&self, application: &Application, keys: &[ObjectKey], held: bool) -> Installation {
        let mut sights: Vec<_> =
            keys.iter().map(|key| (Tier::of(key), key, self.look(key))).collect();
        sights.sort_by_key(|(tier, ..)| *tier);
        let in_tier = |wanted| sights.iter().filter(move |(tier, ..)| *tier == wanted);
        let foundation = in_tier(Tier::Foundation).find(|(.., s)| !matches!(s, Sight::Settled));
        let ordinary = in_tier(Tier::Ordinary).find(|(.., sight)| !sight.has_landed());
        let [foundation, ordinary] = [foundation, ordinary].map(|at| at.map(|(_, key, _)| *key));

        let landed = sights.iter().all(|(.., sight)| sight.has_landed());
        let mut installation = Installation { landed, ..Installation::default() };
        for (tier, key, sight) in sights {
            let (absent, adopt) = match sight {
                Sight::Settled => continue,
                Sight::Unsettled(finding) | Sight::Stuck(finding) => {
                    installation.findings.push(finding);
                    continue;
                }
                Sight::Due { absent, adopt } => (absent, adopt),
            };
            let Wanted { rendered, owner, .. } = &self.catalog.objects[key];
            let awaited = match tier {
                _ if held => Some("its turn".to_owned()),
                _ if owner.name != application.name => Some(format!("`{}`", owner.name)),
                Tier::Foundation => None,
                Tier::Hook => foundation.or(ordinary).map(ToString::to_string),
                _ => foundation.map(ToString::to_string).or_else(|| self.awaited_namespace(key)),
            };
            let state = if absent { State::Missing } else { State::Progressing };
            installation.findings.push(match awaited {
                Some(awaited) => Finding::new(key, state, format!("waits for {awaited}")),
                None => {
                    let (object, ownership) = (rendered.object.clone(), Ownership::Tracked);
                    installation.actions.push(Action::Apply {
                        object,
                        ownership,
                        adopt,
                        force: true,
                    });
                    Finding::refused(key, self.refusals)
                        .unwrap_or_else(|| Finding::new(key, state, "being applied"))
                }
            });
        }
        installation
    }

    fn look(&self, key: &ObjectKey) -> Sight {
        let wanted = &self.catalog.objects[key];
        let sight = match wanted.rendered.served {
            true => self.compare(key, wanted),
            false => Err(ReadError::UnknownKind),
        };
        sight.unwrap_or_else(|error| {
            Sight::Stuck(match error {
                ReadError::UnknownKind => {
                    let (api_version, kind) = (wanted.rendered.object.api_version(), &key.kind);
                    let message = format!("waits for {api_version} {kind} to be served");
                    Finding::new(key, State::Missing, message)
                }
                error => Finding::unreadable(key, error),
            })
        })
    }

    fn compare(&self, key: &ObjectKey, wanted: &Wanted) -> Result<Sight, ReadError> {
        let object = &wanted.rendered.object;
        // In this order, the health that is read is never older than the version that landed.
        let standing = self.cluster.compare(object)?;
        let live = self.cluster.get(&object.reference())?;
        let Some(live) = live.filter(|_| standing != Standing::Absent) else {
            return Ok(Sight::Due { absent: true, adopt: false });
        };
        if live.is_deleting() {
            let message = "is being deleted, and will be made again";
            return Ok(Sight::Stuck(Finding::new(key, State::Progressing, message)));
        }
        let mark = object.annotation(INSTALLED_BY);
        let left_by_us = mark.is_some() && mark == live.annotation(INSTALLED_BY);
        let is_namespace = Protected::of(key) == Some(Protected::Namespace);
        Ok(match standing {
            Standing::Current => match trimtab_health::assess(&live) {
                health if health.is_settled() => Sight::Settled,
                health => Sight::Unsettled(Finding::new(key, health.state, health.message)),
            },
            Standing::Foreign if left_by_us => Sight::Due { absent: false, adopt: true },
            // Somebody else's Namespace serves as well as our own.
            Standing::Foreign
                if is_namespace && (!wanted.owner.adopt || self.is_shared(key)?) =>
            {
                Sight::Settled
            }
            // Without `adopt` the host refuses, and its refusal says whose the object is.
            Standing::Foreign => Sight::Due { absent: false, adopt: wanted.owner.adopt },
            Standing::Absent | Standing::Outdated => Sight::Due { absent: false, adopt: false },
        })
    }

    fn is_shared(&self, key: &ObjectKey) -> Result<bool, ReadError> {
        Ok(self.others.inventory()?.contains(key))
    }

    /// The object's Namespace, if another application is still to make it.
    fn awaited_namespace(&self, key: &ObjectKey) -> Option<String> {
        let namespace = ObjectKey {
            group: String::new(),
            kind: "Namespace".to_owned(),
            namespace: None,
            name: key.namespace.clone()?,
        };
        let wanted = self.catalog.objects.get(&namespace)?;
        let standing = self.cluster.compare(&wanted.rendered.object);
        (standing == Ok(Standing::Absent)).then(|| namespace.to_string())
    }
}
