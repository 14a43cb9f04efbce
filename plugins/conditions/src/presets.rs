//! Adds the rules of presets to a configuration, and to the rules that extend them.

use crate::config::{Config, Preset, PresetRule, RuleConfig};
use crate::paralus;

impl Config {
    /// Returns the user's rules, then the presets'.
    pub(crate) fn into_rules(self) -> impl Iterator<Item = RuleConfig> {
        let paralus = self.presets.contains(&Preset::Paralus);
        let presets = [PresetRule::ParalusCluster, PresetRule::ParalusNamespace].into_iter();
        let presets = presets.filter(move |_| paralus).map(paralus::rule);
        self.rules.into_iter().map(RuleConfig::extended).chain(presets)
    }
}

impl RuleConfig {
    fn extended(self) -> Self {
        let Some(mut base) = self.extends.map(paralus::rule) else { return self };
        let mut conditions = self.conditions;
        base.conditions.retain_mut(|inherited| {
            let own = conditions.iter_mut().find(|own| own.type_ == inherited.type_);
            let Some(own) = own else { return true };
            if !own.is_derived() {
                own.default = own.default.take().or(inherited.default.take());
                own.cool_down = own.cool_down.take().or(inherited.cool_down.take());
            }
            false
        });
        base.conditions.extend(conditions);
        base.predicates.extend(self.predicates);
        Self {
            group: self.group.or(base.group),
            kind: self.kind.or(base.kind),
            dialect: self.dialect.or(base.dialect),
            summary: self.summary.or(base.summary),
            actions: self.actions.or(base.actions),
            conditions: base.conditions,
            predicates: base.predicates,
            ..self
        }
    }
}
