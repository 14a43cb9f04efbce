//! Draws one subject from the plugin's report and the controller's record.
//!
//! The report is fresher, and holds even while no controller runs. The record knows what a pass on
//! this machine cannot: what the user may not read, and how the server answered the writes.

use std::collections::BTreeSet;

use serde::Serialize;
use trimtab_contract::{ObjectKey, ObjectRef};
use trimtab_core::secrets::{Masked, Secrets, is_secret};
use trimtab_core::store::PAUSE_ANNOTATION;
use trimtab_health::State;

use super::causes::add_causes;
use super::gaps::{Gap, Unread};
use super::gate::Readiness;
use super::node::{Node, health_of_word};
use super::outline::Outline;
use super::reader::{UserReader, why_unread};
use super::record::{Part, Record};

const BEHIND: &str = "the controller has yet to take up its present spec and sources";

#[derive(Serialize)]
pub struct SubjectStatus {
    pub object: ObjectRef,
    /// No plugin was called for an object that is paused, or that none here reconciles.
    pub plugin: Option<String>,
    pub health: State,
    pub cause: Option<Masked<String>>,
    /// What limits the trust that the tree deserves.
    pub notes: Vec<Masked<String>>,
    pub tree: Masked<Node>,
    #[serde(skip)]
    pub unread_source: Option<Masked<String>>,
    #[serde(skip)]
    pub parts: Vec<Part>,
    #[serde(skip)]
    pub readiness: Readiness,
    #[serde(skip)]
    pub secrets: Secrets,
}

impl PartialEq for SubjectStatus {
    fn eq(&self, other: &Self) -> bool {
        (&self.tree, &self.notes, &self.parts, &self.readiness)
            == (&other.tree, &other.notes, &other.parts, &other.readiness)
    }
}

struct Drawing<'a> {
    reader: &'a UserReader,
    outline: &'a Outline,
    key: ObjectKey,
    record: Record,
    /// The subject as its own status tells it.
    recorded: Node,
    secrets: Secrets,
}

impl SubjectStatus {
    pub(super) fn draw(reader: &UserReader, outline: &Outline) -> Self {
        let subject = &outline.subject;
        let (record, recorded) = (Record::of(subject), Node::assessed(subject));
        let secrets = secrets_around(reader, outline, &record);
        let drawing = Drawing { reader, outline, key: subject.key(), record, recorded, secrets };
        let secrets = &drawing.secrets;
        let mut tree = drawing.tree();
        add_causes(reader, &mut tree);
        let tree = tree.masked(secrets);
        Self {
            object: subject.reference(),
            plugin: outline.plugin.clone(),
            health: tree.health.unwrap_or(State::Unknown),
            cause: tree.map(Node::cause).transpose(),
            notes: secrets.mask_each(drawing.notes(&tree)),
            unread_source: drawing.unread_source().map(|gap| secrets.mask(gap.why.clone())),
            readiness: drawing.readiness(&tree),
            tree,
            parts: drawing.record.parts,
            secrets: drawing.secrets,
        }
    }
}

/// The pass of a suspended subject reads none of its Secrets, though its spec may have their values.
fn secrets_around(reader: &UserReader, outline: &Outline, record: &Record) -> Secrets {
    let mut secrets = outline.secrets.clone();
    let installed = record.inventory().filter(|key| is_secret(&key.group_kind()));
    for secret in installed.filter_map(|key| reader.object(&key).ok()?) {
        secrets.learn(secret.into_value());
    }
    if !secrets.is_empty() {
        secrets.spare_names(&outline.subject);
    }
    secrets
}

impl Drawing<'_> {
    fn has_parts(&self) -> bool {
        !self.record.parts.is_empty() || !self.outline.planned.parts.is_empty()
    }

    /// Returns whether the record is of the spec and the sources that the pass has read.
    fn is_current(&self) -> bool {
        let subject = &self.outline.subject;
        let observed = subject["status"]["observedGeneration"].as_i64();
        !self.has_parts()
            || (observed.is_none_or(|_| observed == subject.generation())
                && self.record.is_at(&self.outline.planned)
                && !self.is_ready_at_unknown_revision())
    }

    /// A record with no revision does not say what it is ready for, so the objects must.
    fn is_ready_at_unknown_revision(&self) -> bool {
        self.writes_objects()
            && !self.recorded.is_unhealthy()
            && self.record.parts.iter().any(|part| part.revision.is_empty())
    }

    fn writes_objects(&self) -> bool {
        self.outline.written.iter().any(|key| *key != self.key)
    }

    fn is_paused(&self) -> bool {
        self.outline.subject.annotation(PAUSE_ANNOTATION) == Some("true")
    }

    fn trusts_the_record(&self) -> bool {
        let Outline { gaps, report, .. } = self.outline;
        // A controller at this revision has sent those writes, and knows what became of them.
        let repeats_writes = self.is_current() && self.writes_objects();
        !self.record.parts.is_empty() && (!gaps.is_empty() || repeats_writes || report.is_none())
    }

    fn tree(&self) -> Node {
        let mut tree = match self.outline.report.clone() {
            // A suspended or rejected subject has no parts in its report.
            Some(report) if report.children.is_empty() && !self.record.parts.is_empty() => {
                Node { children: self.recorded_parts(), ..report }
            }
            _ if self.trusts_the_record() => self.recorded_tree(),
            Some(report) => self.reported_tree(report),
            None => self.unreported_tree(),
        };
        if self.is_paused() {
            tree.set(
                State::Suspended,
                format!("{PAUSE_ANNOTATION} is set, so no plugin acts on it"),
            );
        }
        tree
    }

    fn reported_tree(&self, mut report: Node) -> Node {
        report.health = report.health.or_else(|| self.unreported_tree().health);
        if report.state.is_empty() {
            report.state.extend(report.health.map(State::as_str));
        }
        for node in &mut report.children {
            let Some(part) = self.outline.planned.part(&node.name) else { continue };
            let named: BTreeSet<_> =
                node.children.iter().flat_map(|it| it.object.clone()).collect();
            let others = part.inventory.iter().map(ObjectRef::key).filter(|it| !named.contains(it));
            let is_healthy = !node.is_unhealthy();
            node.children.extend(others.map(|key| match self.listed(part, &key) {
                mut object if is_healthy && object.is_unhealthy() => {
                    object.set(State::Healthy, "it is not waited for");
                    Node { is_as_expected: true, ..object }
                }
                object => object,
            }));
        }
        report
    }

    fn unreported_tree(&self) -> Node {
        let Outline { failure, gaps, written, .. } = self.outline;
        match failure {
            Some(why) if gaps.is_empty() => Node::for_key(&self.key, State::Degraded, why),
            Some(why) => Node::for_key(&self.key, State::Unknown, why),
            None if !written.is_empty() && !self.recorded.is_unhealthy() => {
                Node::for_key(&self.key, State::Progressing, "the plugin has more to write")
            }
            None => self.recorded.clone(),
        }
    }

    fn recorded_tree(&self) -> Node {
        let mut tree = Node { children: self.recorded_parts(), ..self.recorded.clone() };
        let worst = tree.children.iter().filter_map(|part| part.health).max();
        if let Some(worst) = worst.filter(|worst| Some(*worst) >= tree.health) {
            let ready = tree.children.iter().filter(|part| !part.is_unhealthy()).count();
            tree.set(worst, format!("{ready}/{} {} ready", tree.children.len(), self.record.noun));
        }
        if !self.is_current() && !tree.is_unhealthy() {
            tree.set(State::Progressing, BEHIND);
        }
        tree
    }

    fn recorded_parts(&self) -> Vec<Node> {
        self.record.parts.iter().map(|part| self.recorded_part(part)).collect()
    }

    fn recorded_part(&self, part: &Part) -> Node {
        let health = health_of_word(&part.state).unwrap_or(State::Unknown);
        let mut node = Node::new(&part.name, health, &part.message);
        let reported = self.outline.report.iter().flat_map(|report| &report.children);
        let reported = reported.filter(|it| it.name == part.name).flat_map(|it| &it.children);
        let awaited: BTreeSet<_> = reported.filter_map(|it| it.object.clone()).collect();
        let listed: BTreeSet<_> = part.inventory.iter().map(ObjectRef::key).collect();
        node.children = listed.union(&awaited).map(|key| self.listed(part, key)).collect();

        // The record may be old. Only the plugin knows whose health counts, so both must agree,
        // unless it has judged no part at all.
        let is_unjudged = self.outline.report.as_ref().is_some_and(|it| it.children.is_empty());
        let counts =
            |key: &ObjectKey| (is_unjudged || awaited.contains(key)) && listed.contains(key);
        let has_broken = |object: &&Node| {
            object.object.as_ref().is_some_and(counts)
                && !matches!(object.health, Some(State::Healthy | State::Unknown))
        };
        let broken = node.children.iter().filter(has_broken).max_by_key(|it| it.health);
        if let Some(broken) = broken.filter(|_| health == State::Healthy) {
            let health = broken.health.filter(|it| *it == State::Degraded);
            let why = format!("{} was ready when the controller last looked", broken.name);
            node.set(health.unwrap_or(State::Progressing), why);
        }
        if let Some(why) = self.source_fault(part).filter(|_| health != State::Degraded) {
            node.set(State::Degraded, why);
        }
        node
    }

    /// Returns why the pass made no revision of sources that it could read. The part then keeps its
    /// old revision, so the record looks current though the controller has yet to see the fault.
    fn source_fault(&self, part: &Part) -> Option<&str> {
        let report = self.outline.report.as_ref()?;
        let node = report.children.iter().find(|it| it.name == part.name)?;
        // An object that the user may not read fails its part too, but is listed below it.
        let is_of_sources =
            node.children.is_empty() || part.source_names().any(|it| node.message.contains(it));
        let has_failed = node.health == Some(State::Degraded) && is_of_sources;
        (has_failed && self.unread_source().is_none()).then_some(&node.message)
    }

    fn unread_source(&self) -> Option<&Gap> {
        self.outline.unread_source(&self.record).filter(|_| self.has_parts())
    }

    fn listed(&self, part: &Part, key: &ObjectKey) -> Node {
        let expected = |node| Node { is_as_expected: true, ..node };
        match self.reader.object(key).map(|found| found.as_ref().map(Node::assessed)) {
            Ok(Some(node)) if node.is_unhealthy() => node,
            Ok(Some(node)) => expected(node),
            Ok(None) if part.state == "Waiting" => {
                expected(Node::for_key(key, State::Missing, "it waits for its turn"))
            }
            Ok(None) => Node::for_key(key, State::Missing, "it does not exist"),
            Err(error) => Node::for_key(key, State::Unknown, why_unread(&error)),
        }
    }

    fn notes(&self, tree: &Node) -> Vec<String> {
        let Outline { gaps, failure, plugin, .. } = self.outline;
        let mut notes = Vec::new();
        if plugin.is_none() && !self.is_paused() {
            notes
                .push("no plugin that is loaded here reconciles it, so its status is shown".into());
        }
        let source = self.unread_source();
        notes.extend(source.map(|it| format!("its sources may have changed unseen: {}", it.why)));
        let reasons = gaps.iter().map(|gap| gap.why.as_str());
        let reasons = reasons.filter(|why| source.is_none_or(|gap| gap.why != *why));
        let reasons = Vec::from_iter(reasons.collect::<BTreeSet<_>>()).join("; ");
        if self.trusts_the_record() {
            notes.extend(failure.iter().map(|why| format!("the plugin fails here: {why}")));
        }
        if !reasons.is_empty() {
            notes.push(match self.trusts_the_record() {
                true => format!("this is what the controller has recorded, since {reasons}"),
                false => reasons,
            });
        }
        let is_recorded_ready = !self.record.parts.is_empty() && !self.recorded.is_unhealthy();
        if is_recorded_ready && tree.health == Some(State::Degraded) {
            let why = "the controller is behind, or has another configuration than -c gives here";
            notes.push(format!("its status still says that it is ready: {why}"));
        }
        notes
    }

    fn readiness(&self, tree: &Masked<Node>) -> Readiness {
        let Outline { gaps, written, failure, .. } = self.outline;
        let words = |text: &str| self.secrets.mask(text.to_owned());
        let cause = || tree.map(|tree| tree.cause().unwrap_or_default());
        let unsure = |why| words(&format!("cannot tell whether its sources have changed: {why}"));
        if self.has_parts() {
            match (self.unread_source(), failure) {
                (Some(gap), _) if gap.what == Unread::SourceToCome => {
                    return Readiness::Waiting(words(&gap.why));
                }
                (Some(gap), _) => return Readiness::Failed(unsure(&gap.why)),
                (None, Some(why)) => return Readiness::Failed(unsure(why)),
                (None, None) => {}
            }
        }
        let stuck = tree.map(|tree| {
            let pod = stuck_pod(tree)?;
            Some(format!("{}: {}", pod.name, pod.message))
        });
        let is_recorded = match self.has_parts() {
            true => !self.recorded.is_unhealthy(),
            false => written.is_empty(),
        };
        match (tree.health, stuck.transpose()) {
            _ if self.is_paused() => Readiness::Failed(tree.map(|it| it.message.clone())),
            _ if !self.is_current() => Readiness::Waiting(words(BEHIND)),
            (Some(State::Suspended), _) => {
                Readiness::Failed(tree.map(|it| match it.suspended_child() {
                    Some(child) => format!("{}; {} is suspended", it.message, child.name),
                    None => it.message.clone(),
                }))
            }
            (Some(State::Healthy), _) if is_recorded => Readiness::Ready,
            (Some(State::Healthy), _) => {
                Readiness::Waiting(words("the controller has yet to record that it is ready"))
            }
            (_, Some(stuck)) => Readiness::Failed(stuck),
            (Some(State::Degraded), _) => Readiness::Failed(cause()),
            (Some(State::Unknown), _) if !gaps.is_empty() => Readiness::Failed(words(&gaps[0].why)),
            _ => Readiness::Waiting(cause()),
        }
    }
}

/// A Pod below something healthy holds nothing up.
fn stuck_pod(node: &Node) -> Option<&Node> {
    let below = || node.children.iter().filter(|it| it.is_unhealthy()).find_map(stuck_pod);
    Some(node).filter(|it| it.is_stuck).or_else(below)
}
