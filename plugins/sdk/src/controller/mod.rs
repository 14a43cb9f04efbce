//! A plugin as functions of its subjects. The manifest, grants, pruning and status follow from what
//! it declares.
//!
//! ```
//! use trimtab_sdk::controller::*;
//!
//! controller!(Teams, |_: &NoConfig| {
//!     Controller::new("teams", "1.0.0")
//!         .sync(kind("acme.example/v1", "Team"), team)
//!         .owns(kind("v1", "ConfigMap"))
//! });
//!
//! fn team(team: &Object, _: &mut Context<NoConfig>) -> Result<Value> {
//!     let lead: &str = team.read("/spec/lead")?;
//!     Ok(json!({
//!         "apiVersion": "v1", "kind": "ConfigMap",
//!         "metadata": {"name": team.name()}, "data": {"lead": lead},
//!     }))
//! }
//!
//! let mut harness = trimtab_sdk::testing::Harness::<Teams>::new(json!({}))?;
//! harness.put(json!({"apiVersion": "acme.example/v1", "kind": "Team",
//!     "metadata": {"namespace": "shop", "name": "web"}, "spec": {"lead": "on-call"}}));
//! harness.settle()?;
//! assert_eq!(harness.object("ConfigMap", "web")["data"]["lead"], "on-call");
//! # Ok::<(), trimtab_sdk::Failure>(())
//! ```
//!
//! Start with [`Controller`], and then [`Context`].

mod admission;
mod context;
#[cfg(feature = "schemars")]
mod custom;
mod declaration;
mod error;
mod kind;
#[cfg(feature = "schemars")]
mod schema;
mod sync;

pub use self::context::Context;
#[cfg(feature = "schemars")]
pub use self::custom::{Custom, NoStatus, crd};
pub use self::declaration::Controller;
pub use self::error::{Error, Result};
pub use self::kind::{Kind, kind, kind_of};
/// Defines a plugin of this type name from a [`Controller`], and makes it the component's export.
///
/// The closure gets the plugin's configuration. In a native test, give the type to
/// [`Harness`](crate::testing::Harness).
#[doc(inline)]
pub use crate::__controller as controller;
pub use crate::{
    Algorithm, EndpointGrant, EndpointWrite, Generated, Grant, Method, NoConfig, Object, ObjectRef,
    Query, Review, Selector, Time, Value, Verb, json,
};

// A macro named `controller` at the root could not be imported apart from this module.
#[macro_export]
#[doc(hidden)]
macro_rules! __controller {
    ($name:ident, |$argument:tt: &$config:ty| $controller:expr $(,)?) => {
        struct $name($config, $crate::controller::Controller<$config>);

        impl $crate::Plugin for $name {
            type Config = $config;

            fn new(config: $config) -> $crate::Result<Self> {
                let declare = |$argument: &$config| -> $crate::controller::Result<_> {
                    ::std::result::Result::Ok($controller)
                };
                let controller = declare(&config)?;
                ::std::result::Result::Ok(Self(config, controller))
            }

            fn manifest(&self) -> $crate::Manifest {
                self.1.manifest()
            }

            fn reconcile(
                &self,
                of: &$crate::Object,
                pass: &mut $crate::Pass,
            ) -> $crate::Result<()> {
                self.1.call(&self.0, of, pass, false)
            }

            fn finalize(&self, of: &$crate::Object, pass: &mut $crate::Pass) -> $crate::Result<()> {
                self.1.call(&self.0, of, pass, true)
            }

            fn admit(&self, review: &mut $crate::Review) -> $crate::Result<()> {
                self.1.admit(&self.0, review)
            }
        }

        $crate::export!($name);
    };
}
