//! Notices that a running plugin has lost rights, as when its roles are deleted or replaced.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use trimtab_contract::Object;
use trimtab_load::{LoadedPlugin, Version};

use crate::controller::access_review::RightsCheck;

const WHILE_HELD: Duration = Duration::from_secs(30);
const WHILE_LOST: Duration = Duration::from_secs(2);

/// The last answer for each Plugin, by UID.
#[derive(Default)]
pub struct LostRights(HashMap<String, Answer>);

struct Answer {
    /// Roles tend to change along with the Plugin, so any change to it brings a new question.
    resource_version: Option<String>,
    expires: Instant,
    lost: Option<String>,
}

impl LostRights {
    /// Returns a message that names the rights, if any are lost.
    pub fn of(
        &mut self,
        object: &Object,
        running: &LoadedPlugin,
        check: &RightsCheck,
    ) -> Option<String> {
        let resource_version = object.text("/metadata/resourceVersion").map(str::to_owned);
        self.0.retain(|_, answer| Instant::now() < answer.expires);
        if self.0.get(object.uid()).is_none_or(|it| it.resource_version != resource_version) {
            let lost = check.run(running, Version::Wanted).err().map(|error| format!("{error:#}"));
            let expires = Instant::now() + if lost.is_some() { WHILE_LOST } else { WHILE_HELD };
            self.0.insert(object.uid().to_owned(), Answer { resource_version, expires, lost });
        }
        self.0[object.uid()].lost.clone()
    }
}
