//! The trait that makes a plugin, and one call of it.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::{
    Cluster, Failure, Manifest, Object, Outcome, Pass, Request, Result, Review, Source, Time,
    Verdict,
};

/// Every call starts from the value that [`new`](Plugin::new) returned, so do costly set-up there.
pub trait Plugin: Sized + 'static {
    /// The plugin's `config` in `trimtab.yaml`, or `{}` if there is none.
    type Config: DeserializeOwned;

    fn new(config: Self::Config) -> Result<Self>;

    /// What the plugin is called for, and what it needs to read and write.
    fn manifest(&self) -> Manifest;

    /// Says what should change. Called again whenever the subject or anything read has changed.
    fn reconcile(&self, _subject: &Object, _pass: &mut Pass) -> Result<()> {
        Ok(())
    }

    /// Called in place of `reconcile` while the plugin holds its finalizer on a subject that is
    /// being deleted or no longer matches. Release the finalizer when nothing is left to do.
    fn finalize(&self, _subject: &Object, pass: &mut Pass) -> Result<()> {
        pass.release_finalizer();
        Ok(())
    }

    /// Judges an admission request. A manifest with `admits` needs it.
    fn admit(&self, _review: &mut Review) -> Result<()> {
        Err(Failure::invalid("the plugin does not implement `admit`"))
    }
}

/// The configuration of a plugin that takes none.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoConfig {}

/// One reconcile call, with reads answered by `source`.
pub fn reconcile(plugin: &impl Plugin, request: &Request, source: &dyn Source) -> Result<Outcome> {
    let mut pass = Pass::new(request, Cluster::new(source));
    match request.leaving {
        true => plugin.finalize(&request.subject, &mut pass)?,
        false => plugin.reconcile(&request.subject, &mut pass)?,
    }
    pass.finish()
}

/// One admission call. `request` is the `request` member of an AdmissionReview, as JSON.
pub(crate) fn admit(
    plugin: &impl Plugin,
    request: &str,
    now: Time,
    source: &dyn Source,
) -> Result<Verdict> {
    let mut review = Review::new(request, now, Cluster::new(source));
    plugin.admit(&mut review)?;
    Ok(review.finish())
}
