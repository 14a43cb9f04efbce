//! The two passes: a source creates, and what was created updates or deletes itself.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use trimtab_sdk::prelude::*;
use trimtab_sdk::{Cluster, ObjectKey, ReadError, log};

use crate::family::{Claim, Family, Slim};

/// A claim, and the source that makes it.
type Sourced<F> = (ObjectKey, Claim<<F as Family>::Spec>);

pub fn reconcile<F: Family>(family: &F, subject: &Object, pass: &mut Pass) -> Result<()> {
    let is_source = || {
        let sources = family.sources();
        sources.iter().any(|(kind, selector)| kind.is_of(subject) && selector.matches(subject))
    };
    if F::TARGET.is_of(subject) && is_marked::<F>(subject) {
        keep_up(family, subject, pass)
    } else if is_source() && !subject.is_deleting() {
        create_missing(family, subject, pass)
    } else {
        Ok(())
    }
}

fn create_missing<F: Family>(family: &F, source: &Object, pass: &mut Pass) -> Result<()> {
    let mut problems = Vec::new();
    for Claim { name, .. } in family.claims(source, &mut problems) {
        let (kind, marker) = (F::TARGET.name, F::MARKER);
        match pass.cluster().get(&F::TARGET.named(&name)) {
            Ok(Some(existing)) if is_marked::<F>(&existing) => {}
            Ok(Some(_)) => pass.warn(
                "NameTaken",
                format!("{kind} {name} has no label {marker}=true, so it is left alone"),
            ),
            Ok(None) => {
                let claims = claims_to(family, &name, source, pass.cluster())?;
                if let Some((_, winner)) = claims.first() {
                    let object = wanted(family, winner, source, pass.cluster())?;
                    pass.act(Action::Create { object, ownership: None, random_fields: Vec::new() });
                }
            }
            Err(ReadError::UnknownKind) => pass.warn(
                "KindNotInstalled",
                format!("{kind} {name} waits for the CRD of {}", F::TARGET.api_version),
            ),
            Err(error) => return Err(error.into()),
        }
    }
    problems.into_iter().for_each(|problem| pass.warn("Ignored", problem));
    Ok(())
}

fn keep_up<F: Family>(family: &F, target: &Object, pass: &mut Pass) -> Result<()> {
    let claims = claims_to(family, target.name(), target, pass.cluster())?;
    let Some((winning_source, winner)) = claims.first() else {
        log::info("no source is left, so it is deleted");
        pass.delete(target.reference());
        return Ok(());
    };
    let wanted = wanted(family, winner, target, pass.cluster())?;
    pass.edit(target, |edited| {
        for path in F::MANAGED {
            match wanted.at(path) {
                Value::Null => _ = edited.remove(path),
                value => edited.set(path, value.clone()),
            }
        }
    });

    let mut report = Report::new(target.key(), "Discovered", "");
    for (source, claim) in &claims {
        // A source that gives no details loses nothing when another does.
        let overruled = claim.spec != winner.spec && claim.weight > 0;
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

/// Every claim to a name in the subject's namespace, the winner first. Any failed read fails it,
/// so an empty answer really means that there is no source.
fn claims_to<F: Family>(
    family: &F,
    name: &str,
    subject: &Object,
    cluster: Cluster,
) -> Result<Vec<Sourced<F>>> {
    let mut sources = BTreeMap::new();
    for (kind, selector) in family.sources() {
        let query = kind.query().in_namespace(subject.namespace()).matching(selector);
        let found = cluster.find_as::<Slim>(&query)?.into_iter().map(|slim| slim.into_object(kind));
        sources.extend(found.map(|source| (source.key(), source)));
    }
    if !F::TARGET.is_of(subject) {
        sources.insert(subject.key(), subject.clone());
    }
    let mut claims = Vec::new();
    for (key, source) in sources.iter().filter(|(_, source)| !source.is_deleting()) {
        let own = family.claims(source, &mut Vec::new()).into_iter();
        claims.extend(own.filter(|claim| claim.name == name).map(|claim| (key.clone(), claim)));
    }
    // The sort is stable, so a tie goes to the first kind and name.
    claims.sort_by_key(|(_, claim)| Reverse(claim.weight));
    Ok(claims)
}

fn wanted<F: Family>(
    family: &F,
    claim: &Claim<F::Spec>,
    subject: &Object,
    cluster: Cluster,
) -> Result<Object> {
    let mut object = Object::from(json!({
        "apiVersion": F::TARGET.api_version,
        "kind": F::TARGET.name,
        "metadata": {"namespace": subject.namespace(), "name": claim.name},
    }));
    family.fill(&mut object, &claim.spec, cluster)?;
    object.set_label(F::MARKER, "true");
    Ok(object)
}

fn is_marked<F: Family>(object: &Object) -> bool {
    object.label(F::MARKER) == Some("true")
}
