//! Reads an object that the installation makes, and that an uninstall deletes.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use trimtab_contract::Object;
use trimtab_kube::own_object::OwnObject;

/// An uninstall takes the controller's rights away, or stops it, well within this time. Webhooks
/// that it made again would outlive it, and refuse every request.
const BEFORE_CREATING: Duration = Duration::from_secs(15);

/// Since when the object has been missing.
#[derive(Default)]
pub struct Absence(Option<Instant>);

impl Absence {
    /// Fails for a missing object, until it has been missing for long enough to be created.
    pub async fn read(&mut self, target: &OwnObject<'_>) -> Result<Object> {
        let since = self.0.take();
        let object = target.read().await.with_context(|| format!("cannot read the {target}"))?;
        if object.uid().is_empty() {
            let since = self.0.insert(since.unwrap_or_else(Instant::now));
            ensure!(
                since.elapsed() > BEFORE_CREATING,
                "the {target} is missing; it is created if it stays so for {BEFORE_CREATING:?}"
            );
        }
        Ok(object)
    }
}
