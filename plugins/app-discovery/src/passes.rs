//! The two passes: a source creates, and what was created updates or deletes itself.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use trimtab_sdk::prelude::*;
use trimtab_sdk::{Cluster, ObjectKey, ReadError, log};

use crate::generator::{Candidate, Generator, PartialSource};

/// A candidate, and the source that asks for it.
type SourcedCandidate<G> = (ObjectKey, Candidate<<G as Generator>::Spec>);

pub fn reconcile<G: Generator>(generator: &G, subject: &Object, pass: &mut Pass) -> Result<()> {
    let is_source = || {
        let sources = generator.sources();
        sources.iter().any(|(kind, selector)| kind.is_of(subject) && selector.matches(subject))
    };
    if G::TARGET.is_of(subject) && is_marked::<G>(subject) {
        update_or_delete(generator, subject, pass)
    } else if is_source() && !subject.is_deleting() {
        create_missing(generator, subject, pass)
    } else {
        Ok(())
    }
}

fn create_missing<G: Generator>(generator: &G, source: &Object, pass: &mut Pass) -> Result<()> {
    let mut problems = Vec::new();
    for Candidate { name, .. } in generator.candidates(source, &mut problems) {
        let (kind, marker) = (G::TARGET.name, G::MARKER);
        match pass.cluster().get(&G::TARGET.named(&name)) {
            Ok(Some(existing)) if is_marked::<G>(&existing) => {}
            Ok(Some(_)) => pass.warn(
                "NameTaken",
                format!("{kind} {name} has no label {marker}=true, so it is left alone"),
            ),
            Ok(None) => {
                let candidates = candidates_for(generator, &name, source, pass.cluster())?;
                if let Some((_, winner)) = candidates.first() {
                    let object = desired(generator, winner, source, pass.cluster())?;
                    pass.act(Action::Create { object, ownership: None, random_fields: Vec::new() });
                }
            }
            Err(ReadError::UnknownKind) => pass.warn(
                "KindNotInstalled",
                format!("{kind} {name} waits for the CRD of {}", G::TARGET.api_version),
            ),
            Err(error) => return Err(error.into()),
        }
    }
    problems.into_iter().for_each(|problem| pass.warn("Ignored", problem));
    Ok(())
}

fn update_or_delete<G: Generator>(generator: &G, target: &Object, pass: &mut Pass) -> Result<()> {
    let candidates = candidates_for(generator, target.name(), target, pass.cluster())?;
    let Some((winning_source, winner)) = candidates.first() else {
        log::info("no source is left, so it is deleted");
        pass.delete(target.reference());
        return Ok(());
    };
    let desired = desired(generator, winner, target, pass.cluster())?;
    pass.edit(target, |edited| {
        for path in G::MANAGED {
            match desired.at(path) {
                Value::Null => _ = edited.remove(path),
                value => edited.set(path, value.clone()),
            }
        }
    });

    let mut report = Report::new(target.key(), "Discovered", "");
    for (source, candidate) in &candidates {
        // A source that gives no details loses nothing when another does.
        let overruled = candidate.spec != winner.spec && candidate.priority > 0;
        report.children.push(match overruled {
            true => Report::new(source, "Overruled", format!("by {winning_source}")),
            false => Report::new(source, "Source", ""),
        });
        if overruled {
            pass.warn("Overruled", format!("{source} differs from {winning_source}, which wins"));
        }
    }
    pass.report(report)
}

/// Returns every candidate for a name in the subject's namespace, the winner first. A failed read
/// is an error, so an empty list really means that there is no source.
fn candidates_for<G: Generator>(
    generator: &G,
    name: &str,
    subject: &Object,
    cluster: Cluster,
) -> Result<Vec<SourcedCandidate<G>>> {
    let mut sources = BTreeMap::new();
    for (kind, selector) in generator.sources() {
        let query = kind.query().in_namespace(subject.namespace()).matching(selector);
        let found = cluster
            .find_as::<PartialSource>(&query)?
            .into_iter()
            .map(|partial| partial.into_object(kind));
        sources.extend(found.map(|source| (source.key(), source)));
    }
    if !G::TARGET.is_of(subject) {
        sources.insert(subject.key(), subject.clone());
    }
    let mut candidates = Vec::new();
    for (key, source) in sources.iter().filter(|(_, source)| !source.is_deleting()) {
        let own = generator.candidates(source, &mut Vec::new()).into_iter();
        candidates.extend(
            own.filter(|candidate| candidate.name == name)
                .map(|candidate| (key.clone(), candidate)),
        );
    }
    // The sort is stable, so a tie goes to the first kind and name.
    candidates.sort_by_key(|(_, candidate)| Reverse(candidate.priority));
    Ok(candidates)
}

fn desired<G: Generator>(
    generator: &G,
    candidate: &Candidate<G::Spec>,
    subject: &Object,
    cluster: Cluster,
) -> Result<Object> {
    let mut object = Object::from(json!({
        "apiVersion": G::TARGET.api_version,
        "kind": G::TARGET.name,
        "metadata": {"namespace": subject.namespace(), "name": candidate.name},
    }));
    generator.fill(&mut object, &candidate.spec, cluster)?;
    object.set_label(G::MARKER, "true");
    Ok(object)
}

fn is_marked<G: Generator>(object: &Object) -> bool {
    object.label(G::MARKER) == Some("true")
}
