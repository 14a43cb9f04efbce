//! Shows a plugin its suspended subjects as if they were resumed.
//!
//! By convention, `suspend: true` in a spec, or in an item of one of its lists, holds work back.
//! That is lifted only in the kinds that the plugin defines, since a CronJob's is not about it.

use std::sync::Arc;

use serde_json::Value;
use trimtab_contract::admission::Verdict;
use trimtab_contract::kinds::Kind;
use trimtab_contract::outcome::Outcome;
use trimtab_contract::{Object, Time};
use trimtab_core::guest::{Call, Guest, Reads, Request};
use trimtab_core::plugin::{Mode, Plugin};

struct Resumed(Arc<Plugin>);

/// Returns a plugin that is active, and sees no subject as suspended.
pub fn resumed(plugin: &Arc<Plugin>) -> Arc<Plugin> {
    let guest = Arc::new(Resumed(plugin.clone()));
    Arc::new(Plugin { guest, mode: Mode::Active, ..Plugin::clone(plugin) })
}

/// Returns a subject's JSON with its suspension lifted, if it has one.
pub fn lifted(plugin: &Plugin, subject: &str) -> Option<String> {
    subject.find(r#""suspend":true"#)?;
    let mut subject: Object = serde_json::from_str(subject).ok()?;
    let mut own = plugin.manifest.crds.iter().filter_map(Kind::from_crd);
    own.find(|kind| kind.id.is(subject.group(), subject.kind()))?;
    let lift = |holder: &mut Value| {
        holder.get_mut("suspend").filter(|it| **it == true).map(|it| *it = false.into()).is_some()
    };
    let spec = subject.get_mut("spec")?;
    let mut was_suspended = lift(spec);
    for item in spec.as_object_mut()?.values_mut().filter_map(Value::as_array_mut).flatten() {
        was_suspended |= lift(item);
    }
    was_suspended.then(|| subject.to_string())
}

impl Guest for Resumed {
    fn reconcile(&self, request: &Request, reads: Arc<dyn Reads>) -> Call<Outcome> {
        let lifted = lifted(&self.0, request.subject);
        let subject = lifted.as_deref().unwrap_or(request.subject);
        self.0.guest.reconcile(&Request { subject, ..*request }, reads)
    }

    fn admit(&self, request: &str, now: Time, reads: Arc<dyn Reads>) -> Call<Verdict> {
        self.0.guest.admit(request, now, reads)
    }
}
