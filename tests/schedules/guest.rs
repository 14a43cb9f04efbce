//! Runs the bundle plugin natively, as the engine's guest.

use std::sync::{Arc, LazyLock};

use serde_json::json;
use trimtab_bundle::Bundles;
use trimtab_core::grants::Approval;
use trimtab_core::guest::{Answer, Call, CallErrorKind, Guest, Read, Reads, Request};
use trimtab_core::plugin::Plugin;
use trimtab_sdk::{
    Failure, GroupKind, KindInfo, Manifest, Object, ObjectRef, Outcome, Plugin as _, Query,
    ReadError, Source, Standing, Time, Verdict,
};

use crate::schedule::Moment;

static BUNDLES: LazyLock<Bundles> =
    LazyLock::new(|| Bundles::new(trimtab_sdk::decode(&json!({})).unwrap()).unwrap());
pub static MANIFEST: LazyLock<Manifest> = LazyLock::new(|| BUNDLES.manifest());

/// Returns the plugin. It calls `reached` at each moment of a call at which others may act.
pub fn plugin(reached: impl Fn(Moment) + Send + Sync + 'static) -> Arc<Plugin> {
    let guest = Arc::new(NativeGuest(Box::new(reached)));
    Arc::new(Plugin::new(guest, MANIFEST.clone(), &Approval::Requested).unwrap())
}

struct NativeGuest(Box<dyn Fn(Moment) + Send + Sync>);

impl Guest for NativeGuest {
    fn reconcile(&self, request: &Request, reads: Arc<dyn Reads>) -> Call<Outcome> {
        let request = trimtab_sdk::Request {
            subject: serde_json::from_str(request.subject).unwrap(),
            leaving: request.leaving,
            now: request.now,
            refusals: request.refusals.to_vec(),
        };
        let source = NativeSource { reads: &*reads, reached: &*self.0 };
        let result = trimtab_sdk::reconcile(&*BUNDLES, &request, &source);
        self.0(Moment::AfterCall);
        let result = result.map_err(|failure| match failure {
            Failure::Transient(why) => CallErrorKind::Transient.because(why),
            Failure::Invalid(why) => CallErrorKind::Invalid.because(why),
        });
        Call { result, logs: Vec::new() }
    }

    fn admit(&self, _: &str, _: Time, _: Arc<dyn Reads>) -> Call<Verdict> {
        unreachable!("the bundle plugin only reconciles")
    }
}

struct NativeSource<'a> {
    reads: &'a dyn Reads,
    reached: &'a dyn Fn(Moment),
}

impl NativeSource<'_> {
    fn objects(&self, read: Read) -> Result<Vec<String>, ReadError> {
        (self.reached)(Moment::BeforeRead);
        let Answer::Objects(objects) = self.reads.read(read)? else { unreachable!() };
        Ok(objects)
    }
}

impl Source for NativeSource<'_> {
    fn get(&self, target: &ObjectRef) -> Result<Option<String>, ReadError> {
        Ok(self.objects(Read::Get(target.clone()))?.pop())
    }

    fn find(&self, query: &Query) -> Result<Vec<String>, ReadError> {
        self.objects(Read::Find(query.clone()))
    }

    fn owned(&self, group: &str, kind: &str) -> Result<Vec<String>, ReadError> {
        self.objects(Read::Owned(GroupKind::new(group, kind)))
    }

    fn compare(&self, wanted: &Object) -> Result<Standing, ReadError> {
        let answer = self.reads.read(Read::Compare(wanted.clone().into()))?;
        let Answer::Standing(standing) = answer else { unreachable!() };
        Ok(standing)
    }

    fn describe(&self, group: &str, kind: &str) -> Result<KindInfo, ReadError> {
        let answer = self.reads.read(Read::Describe(GroupKind::new(group, kind)))?;
        let Answer::Kind(kind) = answer else { unreachable!() };
        Ok(kind)
    }

    fn served(&self, kind: &str) -> Result<Vec<KindInfo>, ReadError> {
        let answer = self.reads.read(Read::Served(kind.into()))?;
        let Answer::Kinds(kinds) = answer else { unreachable!() };
        Ok(kinds)
    }
}
