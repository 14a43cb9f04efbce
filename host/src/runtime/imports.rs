//! What a guest may call: `cluster` and `log`.

use trimtab_contract::cluster::{KindInfo, Query, ReadError, Standing};
use trimtab_contract::{Object, ObjectRef, SelectorError};
use wasmtime::component::{HasSelf, Linker};

use super::Level;
use super::bindings::trimtab::plugin::{cluster, log, types};
use super::bindings::{Plugin, parse_json};
use super::sandbox::Sandbox;

/// Answers the reads of one call. Objects are JSON text.
pub trait Reads: Send + Sync {
    fn get(&self, target: ObjectRef) -> Result<Option<String>, ReadError>;
    fn find(&self, query: Query) -> Result<Vec<String>, ReadError>;
    fn owned(&self, group: String, kind: String) -> Result<Vec<String>, ReadError>;
    fn compare(&self, wanted: Object) -> Result<Standing, ReadError>;
    fn describe(&self, group: String, kind: String) -> Result<KindInfo, ReadError>;
    fn served(&self, kind: String) -> Result<Vec<KindInfo>, ReadError>;
}

/// The host remembers every read, so a guest must not be able to make one large.
const MAX_NAME_BYTES: usize = 1024;
const MAX_SELECTOR_BYTES: usize = 16 << 10;

pub(super) fn add_to_linker(linker: &mut Linker<Sandbox>) -> wasmtime::Result<()> {
    Plugin::add_to_linker::<_, HasSelf<_>>(linker, |sandbox| sandbox)
}

type Answer<T> = wasmtime::Result<Result<T, cluster::ReadError>>;

impl Sandbox {
    fn answer<T>(&mut self, read: impl FnOnce(&dyn Reads) -> Result<T, ReadError>) -> Answer<T> {
        Ok(self.read(read)?.map_err(|error| match error {
            ReadError::Denied(why) => cluster::ReadError::Denied(why),
            ReadError::UnknownKind => cluster::ReadError::UnknownKind,
            ReadError::InvalidQuery(why) => cluster::ReadError::InvalidQuery(why),
            ReadError::Unavailable(why) => cluster::ReadError::Unavailable(why),
        }))
    }
}

fn within(limit: usize, texts: &[&str]) -> Result<(), ReadError> {
    match texts.iter().all(|text| text.len() <= limit) {
        true => Ok(()),
        false => Err(ReadError::InvalidQuery(format!("a part of it is over {limit} bytes long"))),
    }
}

fn check_reference(target: &ObjectRef) -> Result<(), ReadError> {
    let namespace = target.namespace.as_deref().unwrap_or_default();
    within(MAX_NAME_BYTES, &[&target.api_version, &target.kind, namespace, &target.name])
}

impl From<KindInfo> for cluster::KindInfo {
    fn from(KindInfo { group, versions, plural, namespaced, status_versions }: KindInfo) -> Self {
        Self { group, versions, plural, namespaced, status_versions }
    }
}

impl types::Host for Sandbox {}

impl cluster::Host for Sandbox {
    fn get(&mut self, target: types::ObjectRef) -> Answer<Option<String>> {
        let target = target.into();
        self.answer(|reads| check_reference(&target).and_then(|()| reads.get(target)))
    }

    fn find(&mut self, query: cluster::Query) -> Answer<Vec<String>> {
        self.answer(|reads| {
            let cluster::Query { group, version, kind, namespace, selector } = query;
            let [in_version, in_namespace, selector] =
                [&version, &namespace, &selector].map(|text| text.as_deref().unwrap_or_default());
            within(MAX_NAME_BYTES, &[&group, in_version, &kind, in_namespace])?;
            within(MAX_SELECTOR_BYTES, &[selector])?;
            let selector = (selector.parse())
                .map_err(|error: SelectorError| ReadError::InvalidQuery(error.to_string()))?;
            reads.find(Query { group, version, kind, namespace, selector })
        })
    }

    fn owned(&mut self, group: String, kind: String) -> Answer<Vec<String>> {
        self.answer(|reads| {
            within(MAX_NAME_BYTES, &[&group, &kind])?;
            reads.owned(group, kind)
        })
    }

    fn compare(&mut self, wanted: String) -> Answer<cluster::Standing> {
        self.answer(|reads| {
            let wanted = parse_json("the wanted object", &wanted)
                .map_err(|error| ReadError::InvalidQuery(error.message))?;
            let wanted = Object::from(wanted);
            check_reference(&wanted.reference())?;
            Ok(match reads.compare(wanted)? {
                Standing::Absent => cluster::Standing::Absent,
                Standing::Foreign => cluster::Standing::Foreign,
                Standing::Outdated => cluster::Standing::Outdated,
                Standing::Current => cluster::Standing::Current,
            })
        })
    }

    fn describe(&mut self, group: String, kind: String) -> Answer<cluster::KindInfo> {
        self.answer(|reads| {
            within(MAX_NAME_BYTES, &[&group, &kind])?;
            Ok(reads.describe(group, kind)?.into())
        })
    }

    fn served(&mut self, kind: String) -> Answer<Vec<cluster::KindInfo>> {
        self.answer(|reads| {
            within(MAX_NAME_BYTES, &[&kind])?;
            Ok(reads.served(kind)?.into_iter().map(Into::into).collect())
        })
    }
}

impl log::Host for Sandbox {
    fn write(&mut self, level: log::Level, message: String) -> wasmtime::Result<()> {
        let level = match level {
            log::Level::Debug => Level::Debug,
            log::Level::Info => Level::Info,
            log::Level::Warn => Level::Warn,
            log::Level::Error => Level::Error,
        };
        self.logs.push(level, message);
        Ok(())
    }
}
