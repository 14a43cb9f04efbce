//! Reads the definitions of custom kinds, which tell whether their objects will report.

use std::collections::BTreeMap;

use trimtab_health::Definition;
use trimtab_sdk::{Cluster, Object, ReadError};

/// A definition may be large, so each is read once for all the objects of its kind.
pub struct Definitions<'a> {
    cluster: Cluster<'a>,
    known: BTreeMap<(String, String), Option<Definition>>,
}

impl<'a> Definitions<'a> {
    pub fn new(cluster: Cluster<'a>) -> Self {
        Self { cluster, known: BTreeMap::new() }
    }

    /// Only an outage is an error. Where definitions may not be read, an object speaks for itself.
    pub fn of(&mut self, object: &Object) -> Result<Option<Definition>, ReadError> {
        let kind = (object.group().to_owned(), object.kind().to_owned());
        if let Some(known) = self.known.get(&kind) {
            return Ok(known.clone());
        }
        let definition = match self.read(object) {
            Err(outage @ ReadError::Unavailable(_)) => return Err(outage),
            read => read.unwrap_or(None),
        };
        Ok(self.known.entry(kind).or_insert(definition).clone())
    }

    fn read(&self, object: &Object) -> Result<Option<Definition>, ReadError> {
        match self.cluster.describe(object.group(), object.kind())? {
            Some(kind) => self.cluster.get_as(&Definition::reference(&kind)),
            None => Ok(None),
        }
    }
}
