//! The objects that a rule is for, and the access that it needs to them.

use trimtab_contract::check_spelling;
use trimtab_contract::kinds;
use trimtab_sdk::prelude::*;
use trimtab_sdk::{Cluster, GroupKind, did_you_mean};

use crate::check::Checked;
use crate::config::RuleConfig;

pub struct Target {
    subjects: Subjects,
    plural: String,
    records_generation: bool,
    reports_on_any_group: bool,
}

impl Target {
    pub fn new(config: &RuleConfig) -> Checked<Self> {
        let group = config.group.clone().unwrap_or_default();
        let kind = config.kind.clone().filter(|kind| !kind.is_empty()).ok_or("needs a `kind`")?;
        check_spelling(&GroupKind::new(&group, &kind))?
            .into_iter()
            .for_each(trimtab_sdk::log::warn);
        let plural = config.resource.clone().unwrap_or_else(|| kinds::guess_plural(&kind));
        let mut subjects = Subjects::new(group, kind)
            .resource(&plural)
            .namespaces(&config.namespaces)
            .matching(config.selector.clone());
        subjects.version.clone_from(&config.version);
        Ok(Self {
            subjects,
            plural,
            records_generation: config.observed_generation,
            reports_on_any_group: config.reports_on_any_group,
        })
    }

    pub fn covers(&self, object: &Object) -> bool {
        object.is(&self.subjects.group, &self.subjects.kind)
            && self.subjects.selects(object.namespace(), object.name(), |key| object.label(key))
    }

    pub fn reports_on(&self, object: &Object) -> bool {
        self.reports_on_any_group && object.kind() == self.subjects.kind
    }

    /// Returns the rule's kind, if that is not the object's but could be a misspelling of it.
    pub fn near_miss(&self, object: &Object) -> Option<GroupKind> {
        let Subjects { group, kind, .. } = &self.subjects;
        let is_near = |written, real| did_you_mean(written, [real]).is_some();
        let near = is_near(kind, object.kind()) && is_near(group, object.group());
        (near && !object.is(group, kind)).then(|| GroupKind::new(group, kind))
    }

    /// Asks for the subjects, and to patch them within `paths`.
    pub fn add_to_manifest(&self, mut manifest: Manifest, paths: Vec<String>) -> Manifest {
        let Subjects { group, kind, namespaces, selector, .. } = &self.subjects;
        if !manifest.reconciles.contains(&self.subjects) {
            manifest.reconciles.push(self.subjects.clone());
        }
        if !paths.is_empty() {
            let grant = Grant::new(group, kind).resource(&self.plural).namespaces(namespaces);
            let grant = grant.matching(selector.clone()).verbs([Verb::Patch]).paths(paths);
            manifest.writes.push(grant);
        }
        manifest
    }

    /// Returns the generation to record. There is none without a status subresource, because
    /// recording it would raise it.
    pub fn generation(&self, object: &Object, cluster: Cluster) -> Result<Option<i64>> {
        let recorded = self.records_generation && cluster.has_status_subresource(object)?;
        Ok(object.generation().filter(|_| recorded))
    }
}
