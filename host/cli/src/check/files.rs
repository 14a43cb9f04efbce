//! Admission on objects that were handed in.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::{Result, anyhow};
use rayon::prelude::*;
use serde_json::Value;
use trimtab_contract::admission::{Severity, Violation};
use trimtab_contract::{Object, ObjectKey, Time};
use trimtab_core::clock::Clock;
use trimtab_core::files::{Input, ensure_text_metadata, prepare};
use trimtab_core::plugin::Plugin;
use trimtab_core::secrets::{Masked, Secrets};
use trimtab_core::store::memory::MemoryStore;

use super::fields::{differences, locate_fields};
use super::results::{Change, CheckResults, CheckedObject, Finding, Reported};
use super::tally::{Tally, admitting};
use super::verdicts::{Call, Verdicts};
use crate::admission::{AdmissionChain, Review};
use crate::problems::{self, Problem, ProblemReason, Validator};

/// Fewer objects are not worth a thread.
const MIN_OBJECTS_PER_THREAD: usize = 64;
/// The rule of the findings that the host makes about what plugins changed.
const MUTATION_RULE: &str = "mutation";

pub struct Check<'a> {
    pub plugins: &'a [Arc<Plugin>],
    /// The plugins with the earlier policies. Only what differs from their verdicts is reported.
    pub against: Option<&'a [Arc<Plugin>]>,
    /// The objects that exist already. An input with the name of one is its update.
    pub old: &'a [Input],
    /// The CRDs that came with the policies.
    pub crds: Vec<Object>,
    /// The request's `userInfo`, if it is not the usual one.
    pub user: Option<Value>,
    /// The namespace of objects that name none.
    pub namespace: &'a str,
    pub now: Time,
}

/// What became of one input under one set of plugins.
struct Reviewed {
    verdicts: Verdicts,
    problems: Vec<Problem>,
    /// The object as validating plugins saw it.
    admitted: Object,
    mutated: Option<Object>,
    /// The last plugin that changed it.
    mutator: Option<String>,
}

impl Check<'_> {
    /// Reviews each input. All objects also answer reads: of two with one name, the last.
    pub fn run(&self, inputs: &[Input]) -> Result<CheckResults> {
        let store = Arc::new(MemoryStore::new(Clock::stopped_at(self.now), false));
        self.crds.iter().for_each(|crd| store.serve(crd));
        prepare(&store, self.plugins, self.old);
        prepare(&store, &[], inputs);
        let chain = AdmissionChain::new(&store, self.plugins, self.now);
        let earlier_chain = self.against.map(|it| AdmissionChain::new(&store, it, self.now));
        let validator = Validator::new(&store, self.plugins);
        let placed = |input: &Input| {
            let mut object = input.object();
            store.place(&mut object, self.namespace);
            object
        };
        let named = self.old.iter().filter(|old| !old.reference.name.is_empty());
        let old: HashMap<ObjectKey, _> = named.map(|old| (placed(old).key(), old)).collect();
        for input in self.old.iter().chain(inputs).filter(|input| self.may_be_read(input)) {
            store.put(placed(input));
        }

        let check = |input: &Input| {
            let object = placed(input);
            ensure_text_metadata(&object, &input.origin)?;
            let mut reference = object.reference();
            if reference.name.is_empty() {
                reference.name = object.text("/metadata/generateName").unwrap_or_default().into();
            }
            let old = old.get(&object.key());
            let review = |chain: &AdmissionChain, object: Object| {
                let old = old.map(|old| placed(old));
                let review =
                    chain.review(&store.learn(&object), old, Some(object), self.user.as_ref());
                let review = review.map_err(|why| anyhow!("{}: {why}", input.origin))?;
                anyhow::Ok(Reviewed::new(review, &validator))
            };
            let mut reviewed = review(&chain, object)?;
            let mut mutated_at = Vec::new();
            match (&earlier_chain, &reviewed.mutated) {
                (Some(chain), _) => reviewed.compare_with(review(chain, placed(input))?),
                (None, Some(mutated)) => mutated_at = differences(&placed(input), mutated),
                (None, None) => {}
            }
            let Reviewed { verdicts, problems, mutated, .. } = reviewed;
            let problems = problems.into_iter().chain(verdicts.undecided);
            let problems: Vec<_> = problems.map(|it| it.in_input(input, &reference)).collect();
            let checked = CheckedObject {
                origin: Some(input.origin.clone()),
                reference,
                is_update: old.is_some(),
                violations: verdicts.violations,
                mutated: mutated.map(Box::new),
                mutated_at,
            };
            Ok((checked, problems, verdicts.calls))
        };
        // Of several bad inputs, the first is reported, whichever thread finishes first.
        let outcomes: Vec<Result<(_, _, Vec<Call>)>> =
            inputs.par_iter().with_min_len(MIN_OBJECTS_PER_THREAD).map(check).collect();

        let mut tally = Tally::new(self.plugins, self.now);
        let (mut objects, mut problems) = (Vec::new(), problems::in_configuration(self.plugins));
        problems.extend(tally.problems());
        for outcome in outcomes {
            let (object, own_problems, calls) = outcome?;
            objects.push(object);
            problems.extend(own_problems);
            tally.add(&calls);
        }
        locate_fields(inputs, &mut objects);
        let ((judged, exceptions), problems) = (tally.finish(), problems::tidied(problems));
        let is_comparison = self.against.is_some();
        Ok(CheckResults {
            count: inputs.len(),
            objects,
            problems,
            judged,
            exceptions,
            is_comparison,
            gaps: Vec::new(),
        })
    }

    /// Returns each warning of the plugins about rules that these inputs were not tried by, with the
    /// kinds that it is about.
    pub fn untried(&self, inputs: &[Input]) -> Vec<String> {
        let mut by_message = std::collections::BTreeMap::<_, BTreeSet<_>>::new();
        for untried in admitting(self.plugins).flat_map(|plugin| &plugin.manifest.untried) {
            let is_of_kind = |it: &Input| {
                it.reference.kind == untried.kind && it.reference.group() == untried.group
            };
            if inputs.iter().any(is_of_kind) {
                by_message.entry(&untried.message).or_default().insert(&*untried.kind);
            }
        }
        let line = |(message, kinds)| format!("{}: {message}", Vec::from_iter(kinds).join(", "));
        by_message.into_iter().map(line).collect()
    }

    /// Storing an object costs about as much as reviewing it, and most are of kinds that nobody
    /// reads.
    fn may_be_read(&self, input: &Input) -> bool {
        let kind = input.reference.key().group_kind();
        let mut readers =
            admitting(self.plugins).chain(admitting(self.against.unwrap_or_default()));
        !input.reference.name.is_empty() && readers.any(|it| it.grants.may_read(&kind))
    }
}

impl Reviewed {
    fn new(mut review: Review, validator: &Validator) -> Self {
        let admitted = Object::from(review.request["object"].take());
        let mut problems = validator.problems(&admitted, review.errors);
        for problem in problems.iter_mut().filter(|it| it.reason == ProblemReason::NoSchema) {
            let plural = review.request["resource"]["resource"].as_str().unwrap_or_default();
            problem.message += &format!(" (its objects count as namespaced, and called {plural})");
        }
        let last = review.admissions.iter().rfind(|it| it.mutated.is_some());
        let mutator = last.map(|it| it.plugin.name().to_owned());
        let verdicts = Verdicts::of(review.admissions);
        let mut reviewed = Self { verdicts, problems, admitted, mutated: review.mutated, mutator };
        for error in review.caused {
            reviewed.add(Severity::Deny, format!("the mutated object is invalid: {error}"), None);
        }
        reviewed
    }

    fn compare_with(&mut self, earlier: Self) {
        self.verdicts.compare_with(earlier.verdicts);
        // A mistake in the object itself is there under any policies.
        self.problems.clear();
        self.mutator = self.mutator.take().or(earlier.mutator);
        if self.admitted != earlier.admitted {
            let paths = differences(&earlier.admitted, &self.admitted);
            let paths = Vec::from_iter(paths.into_iter().map(Masked::into_inner)).join(", ");
            let message = format!("it would be stored differently at {paths}");
            self.add(Severity::Warn, message, Some(Change::Added));
        }
    }

    fn add(&mut self, severity: Severity, message: String, change: Option<Change>) {
        let mut secrets = Secrets::default();
        secrets.learn(self.admitted.clone().into());
        let violation = secrets.mask(Violation::new(severity, MUTATION_RULE, message));
        let finding =
            Finding { plugin: self.mutator.clone().unwrap_or_default(), violation, value: None };
        self.verdicts.violations.push(Reported { change, ..Reported::new(finding) });
    }
}
