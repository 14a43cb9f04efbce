//! The builder with which a plugin declares what it does.

use serde::Serialize;
use serde::de::DeserializeOwned;
use trimtab_contract::carry_over;

use super::admission::{AdmittedKind, admit};
use super::context::Context;
use super::error::{Error, Result};
use super::kind::Kind;
use super::sync::{Function, SyncedKind};
use crate::{EndpointGrant, Failure, Grant, Manifest, Object, Pass, Review, decode};

/// What a plugin with the configuration `C` does. [`controller!`](super::controller) exports it.
///
/// `owns`, `anywhere`, `patches` and `finalize` are about the last [`sync`](Self::sync), and panic
/// if there is none.
#[must_use]
pub struct Controller<C> {
    manifest: Manifest,
    synced: Vec<SyncedKind<C>>,
    admitted: Vec<AdmittedKind<C>>,
}

impl<C: 'static> Controller<C> {
    /// Starts a declaration. Keep `name` once the plugin has run, since a new one owns nothing.
    pub fn new(name: &str, version: &str) -> Self {
        Self { manifest: Manifest::new(name, version), synced: Vec::new(), admitted: Vec::new() }
    }

    /// Calls a function for each object of a kind, and again when anything that it read changes.
    ///
    /// What it returns is [applied](Context::apply): a child, an `Option` or a list of them, or `()`.
    #[track_caller]
    pub fn sync<T: DeserializeOwned + 'static, Children: Serialize + 'static>(
        mut self,
        kind: Kind<T>,
        function: fn(&T, &mut Context<C>) -> Result<Children>,
    ) -> Self {
        let Kind { id: kind, crd, .. } = kind;
        let is_new =
            |it: &SyncedKind<C>| (&it.kind.group, &it.kind.kind) != (&kind.group, &kind.kind);
        assert!(self.synced.iter().all(is_new), "{} has a `sync` already", kind.kind);
        let (sync, is_own) = (untyped(function), crd.is_some());
        let (finalize, owns, patches, anywhere) = Default::default();
        self.synced.push(SyncedKind { kind, sync, finalize, owns, patches, anywhere, is_own });
        self.manifest.crds.extend(crd);
        self
    }

    /// Declares a kind of child. Those that a call does not apply are deleted.
    #[track_caller]
    pub fn owns<T>(mut self, kind: Kind<T>) -> Self {
        self.last_sync().owns.push(kind.id);
        self
    }

    /// Lets children be in other namespaces, or in none. A finalizer then cleans up after them.
    #[track_caller]
    pub fn anywhere(mut self) -> Self {
        self.last_sync().anywhere = true;
        self
    }

    /// Lets the function change the subject at these JSON pointers, such as `/status`. A kind that
    /// the plugin defines has `/status` already.
    #[track_caller]
    pub fn patches<const N: usize>(mut self, paths: [&str; N]) -> Self {
        self.last_sync().patches.extend(paths.map(str::to_owned));
        self
    }

    /// Calls a function before a subject goes. The subject stays until the function's writes have
    /// succeeded in a call that asks for no timer and no retry.
    #[track_caller]
    pub fn finalize<T: DeserializeOwned + 'static>(
        mut self,
        function: fn(&T, &mut Context<C>) -> Result<()>,
    ) -> Self {
        self.last_sync().finalize = Some(untyped(function));
        self
    }

    /// Asks to read a kind. Naming Secret reveals their data.
    pub fn reads<T>(mut self, kind: Kind<T>) -> Self {
        self.manifest.reads.push(kind.id.grant());
        self
    }

    /// Asks for any other write, such as an eviction.
    pub fn writes(mut self, grant: Grant) -> Self {
        self.manifest.writes.push(grant);
        self
    }

    /// Asks to use an outside service.
    pub fn endpoint(mut self, grant: EndpointGrant) -> Self {
        self.manifest.endpoints.push(grant);
        self
    }

    /// Asks to [fetch](crate::Cluster::fetch) from the prefixes that the operator allows.
    pub fn fetches(mut self) -> Self {
        self.manifest.fetches = true;
        self
    }

    /// Calls a function for each object of a kind that is created or updated, after any of this
    /// plugin's mutations. It may [deny](Review::deny) the request.
    pub fn validate<T: DeserializeOwned + 'static>(
        mut self,
        kind: Kind<T>,
        function: fn(&T, &C, &mut Review) -> Result<()>,
    ) -> Self {
        self.admitted.push(AdmittedKind {
            kind: kind.id,
            paths: Vec::new(),
            operations: vec!["CREATE".into(), "UPDATE".into()],
            function: Box::new(move |object, config, review| {
                function(&read(object)?, config, review)
            }),
        });
        self
    }

    /// Calls a function for each object of a kind that is created. It may change these paths.
    ///
    /// Updates are left out, since a change to an immutable field would have each of them refused.
    #[track_caller]
    pub fn mutate<T: Serialize + DeserializeOwned + 'static, const N: usize>(
        mut self,
        kind: Kind<T>,
        paths: [&str; N],
        function: fn(&mut T, &C, &mut Review) -> Result<()>,
    ) -> Self {
        assert!(N > 0, "`mutate` needs the paths that it may change");
        let function = move |object: &mut Object, config: &C, review: &mut Review| {
            let mut typed = read(object)?;
            let before = to_json(&typed)?;
            function(&mut typed, config, review)?;
            // Only the difference is taken over, so fields that `T` lacks are kept.
            carry_over(object, &before, &to_json(&typed)?);
            Ok(())
        };
        let paths = paths.map(str::to_owned).into();
        let (operations, function) = (vec!["CREATE".into()], Box::new(function));
        self.admitted.push(AdmittedKind { kind: kind.id, paths, operations, function });
        self
    }

    /// Calls the last `validate` or `mutate` for these operations, in place of its usual ones. On
    /// `DELETE`, it gets the object as it is stored.
    #[track_caller]
    pub fn operations<const N: usize>(mut self, operations: [&str; N]) -> Self {
        let last = self.admitted.last_mut().expect("this comes after a `validate` or a `mutate`");
        last.operations = operations.map(str::to_owned).into();
        self
    }

    #[track_caller]
    fn last_sync(&mut self) -> &mut SyncedKind<C> {
        self.synced.last_mut().expect("this comes after a `sync`")
    }

    /// Returns the manifest that follows from the declaration.
    pub fn manifest(&self) -> Manifest {
        let manifest = self.synced.iter().fold(self.manifest.clone(), |all, it| it.add_to(all));
        self.admitted.iter().fold(manifest, |all, it| it.add_to(all))
    }

    #[doc(hidden)]
    pub fn call(
        &self,
        config: &C,
        subject: &Object,
        pass: &mut Pass,
        leaving: bool,
    ) -> crate::Result<()> {
        let synced = self.synced.iter().find(|it| subject.is(&it.kind.group, &it.kind.kind));
        let none = || Failure::invalid(format!("the plugin has no `sync` for {}", subject.kind()));
        Ok(synced.ok_or_else(none)?.call(config, subject, pass, leaving)?)
    }

    #[doc(hidden)]
    pub fn admit(&self, config: &C, review: &mut Review) -> crate::Result<()> {
        Ok(admit(&self.admitted, config, review)?)
    }
}

fn untyped<C: 'static, T: DeserializeOwned + 'static, Children: Serialize + 'static>(
    function: fn(&T, &mut Context<C>) -> Result<Children>,
) -> Function<C> {
    Box::new(move |subject, context| {
        let children = function(&read(subject)?, context)?;
        context.apply_json(to_json(&children)?);
        Ok(())
    })
}

// These two fail on the data and not at a line of the plugin, so their errors name none.
fn read<T: DeserializeOwned>(object: &Object) -> Result<T> {
    decode(object).map_err(|error| Error(error.into()))
}

fn to_json(value: &impl Serialize) -> Result<crate::Value> {
    serde_json::to_value(value).map_err(|error| Error(error.into()))
}
