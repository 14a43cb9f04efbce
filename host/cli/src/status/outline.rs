//! What is kept of a pass. The pass itself holds every object that it read.

use std::collections::HashSet;

use serde::Deserialize;
use trimtab_contract::outcome::Report;
use trimtab_contract::{Object, ObjectKey};
use trimtab_core::engine::{Dependency, Pass};
use trimtab_core::secrets::Secrets;

use super::gaps::{Gap, Unread};
use super::node::Node;
use super::record::Record;

pub struct Outline {
    pub subject: Object,
    pub plugin: Option<String>,
    pub report: Option<Node>,
    pub failure: Option<String>,
    pub gaps: Vec<Gap>,
    /// The record as the pass would leave it.
    pub planned: Record,
    /// The objects that the pass would write.
    pub written: HashSet<ObjectKey>,
    pub secrets: Secrets,
}

impl Outline {
    pub fn of(pass: &Pass, gaps: Vec<Gap>) -> Self {
        let key = &pass.input.subject.key;
        let subject = pass.input.subject.object.parse();
        let read = pass.reads.iter().filter_map(|read| match read {
            Dependency::Object(key) => Some(key),
            _ => None,
        });
        let objects = read.chain(pass.seen.keys()).map(|it| (it.to_string(), it.clone())).collect();
        let report = pass.report.as_ref().map(|report| match Report::deserialize(&**report) {
            Ok(tree) => Node::of_report(tree, &objects),
            Err(_) => {
                Node { name: key.to_string(), message: report.to_string(), ..Node::default() }
            }
        });
        let own_write = pass.writes.iter().rfind(|write| write.target.key() == *key);
        let after = own_write.and_then(|write| write.after.as_ref()).map(|it| it.parse());
        Self {
            plugin: Some(pass.plugin.name().to_owned()),
            report: report.map(|node| Node { object: Some(key.clone()), ..node }),
            failure: pass.failure.as_ref().map(ToString::to_string),
            gaps,
            planned: Record::of(after.as_ref().unwrap_or(&subject)),
            written: pass.writes.iter().map(|write| write.target.key()).collect(),
            secrets: Some(pass.secrets()).filter(|it| !it.is_empty()).unwrap_or_default(),
            subject,
        }
    }

    /// Stands in for the pass of an object that no plugin here is called for.
    pub fn without_pass(subject: Object) -> Self {
        let mut secrets = Secrets::default();
        secrets.learn(subject.clone().into_value());
        Self {
            plugin: None,
            report: None,
            failure: None,
            gaps: Vec::new(),
            planned: Record::of(&subject),
            written: HashSet::new(),
            secrets,
            subject,
        }
    }

    /// Returns a gap that may hide a new revision. What the subject installs is no source, and nor
    /// is a cluster-scoped object, such as a definition.
    pub fn unread_source(&self, record: &Record) -> Option<&Gap> {
        let installed: HashSet<_> = record.inventory().chain(self.planned.inventory()).collect();
        self.gaps.iter().find(|gap| match &gap.what {
            Unread::Object(key) => key.namespace.is_some() && !installed.contains(key),
            Unread::List => false,
            Unread::Source | Unread::SourceToCome => true,
        })
    }
}
