//! What goes wrong in one run of a case, and when.

use std::collections::BTreeSet;
use std::fmt;

use trimtab_contract::GroupKind;

/// Beyond this many writes in a case, the seed picks which get each fault.
const MAX_WRITES: usize = 200;

/// One write of a run. Positions sort in the order in which the writes are made.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct WritePosition {
    pub step: usize,
    /// How many writes came before it within the step.
    pub write: usize,
}

/// One job of a run, such as a pass.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct JobPosition {
    pub step: usize,
    /// Its number within the step.
    pub job: usize,
}

/// What a run without faults does, which shows where faults can go.
pub struct Activity {
    /// The number of writes in each step.
    pub writes: Vec<usize>,
    /// The kinds that someone other than the host changes in each step.
    pub changed_kinds: Vec<BTreeSet<GroupKind>>,
    pub deletions: Vec<(JobPosition, WritePosition)>,
    /// The number of GETs to endpoints.
    pub reads: usize,
}

/// What goes wrong at one write.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    Crash,
    /// The host crashes, and the case's next step happens before the host is back.
    CrashAndStep,
    /// The case's next step happens after the plugin has read, and before this is written.
    Step,
    /// The case's next step happens once this deletion has landed, and the host hears of it at once.
    StepAfterDeletion,
    LostReply,
    Unavailable,
    Conflict,
}

/// When other writers' changes reach the host.
#[derive(Clone, Default, PartialEq, Eq)]
pub enum Lag {
    #[default]
    None,
    /// Changes to this kind come only when there is nothing else to do.
    Kind(GroupKind),
    /// Each kind's changes come at random moments, some merged, and passes run in any order.
    Random,
    /// Changes to this kind from this step on come only when the next step, too, has settled.
    AcrossStep { kind: GroupKind, step: usize },
}

#[derive(Clone, Default)]
pub struct FaultSchedule {
    pub faults: Vec<(WritePosition, Fault)>,
    pub lag: Lag,
    /// This step comes with the one before it, and the host hears only where each object ended up.
    pub merged_step: Option<usize>,
    /// The case's next step happens after this pass has read, and before the host confirms that.
    pub overtaken_pass: Option<JobPosition>,
    /// This GET to an endpoint, by how many come before it, gets no answer.
    pub failing_read: Option<usize>,
    /// This is no fault: it only makes UIDs and resource versions come out differently.
    pub shifts_uids: bool,
    pub rng: SeededRng,
}

/// The SplitMix64 generator. A library's may change, and a seed must mean the same in every
/// release.
#[derive(Clone, Default)]
pub struct SeededRng(u64);

impl SeededRng {
    fn for_round(seed: u64, round: usize) -> Self {
        Self(seed ^ (round as u64).rotate_left(32))
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((z ^ (z >> 31)) % bound.max(1) as u64) as usize
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).for_each(|last| items.swap(last, self.below(last + 1)));
    }
}

/// Returns the single faults, `rounds` random mixtures, and the races with deletions. Only the steps
/// in `early` may come early.
///
/// Users note a schedule's number, so a new kind of schedule goes at the end.
pub fn all(
    usual: &Activity,
    early: &BTreeSet<usize>,
    seed: u64,
    rounds: usize,
) -> Vec<FaultSchedule> {
    use Fault::*;
    let writes = &usual.writes;
    let fits = |WritePosition { step, .. }, fault| {
        !matches!(fault, CrashAndStep | Step) || early.contains(&(step + 1))
    };
    let faults = [Crash, LostReply, Unavailable, Conflict, CrashAndStep, Step];
    let positions = (0..writes.len())
        .flat_map(|step| (0..writes[step]).map(move |write| WritePosition { step, write }))
        .collect();
    let positions = sample(positions, seed);

    let mut schedules = Vec::new();
    for fault in faults {
        let single = |position: &_| FaultSchedule {
            faults: vec![(*position, fault)],
            ..FaultSchedule::default()
        };
        schedules.extend(positions.iter().filter(|position| fits(**position, fault)).map(single));
    }
    let late = |kind: &GroupKind| FaultSchedule {
        lag: Lag::Kind(kind.clone()),
        ..FaultSchedule::default()
    };
    let kinds: BTreeSet<_> = usual.changed_kinds.iter().flatten().collect();
    schedules.extend(kinds.into_iter().map(late));
    schedules.extend(early.iter().map(|step| FaultSchedule::merging(*step)));
    for round in 1..=rounds {
        let mut rng = SeededRng::for_round(seed, round);
        let mut mixed = Vec::new();
        for _ in 0..rng.below(2 * writes.len() + 2) {
            let step = rng.below(writes.len());
            // Faults add writes, so some faults are placed past the usual last one.
            let position = WritePosition { step, write: rng.below(writes[step] + 2) };
            let fault = faults[rng.below(faults.len())];
            if fits(position, fault) {
                mixed.push((position, fault));
            }
        }
        schedules.push(FaultSchedule {
            faults: mixed,
            lag: Lag::Random,
            rng,
            ..FaultSchedule::default()
        });
    }
    schedules.extend(races(usual, early, seed));
    let failing = |read| FaultSchedule { failing_read: Some(read), ..FaultSchedule::default() };
    schedules.extend(sample((0..usual.reads).collect(), seed).into_iter().map(failing));
    schedules
}

/// Returns the schedules in which a step overtakes a watch, or a pass that deletes.
fn races(usual: &Activity, early: &BTreeSet<usize>, seed: u64) -> Vec<FaultSchedule> {
    let mut schedules = Vec::new();
    for step in early.iter().map(|next| next - 1) {
        schedules.extend(usual.changed_kinds[step].iter().map(|kind| FaultSchedule {
            lag: Lag::AcrossStep { kind: kind.clone(), step },
            ..FaultSchedule::default()
        }));
    }
    let mut deletions = usual.deletions.clone();
    deletions.retain(|(pass, _)| early.contains(&(pass.step + 1)));
    let deletions = sample(deletions, seed);
    let passes: BTreeSet<_> = deletions.iter().map(|(pass, _)| *pass).collect();
    schedules.extend(
        passes
            .into_iter()
            .map(|pass| FaultSchedule { overtaken_pass: Some(pass), ..FaultSchedule::default() }),
    );
    schedules.extend(deletions.iter().map(|(_, write)| FaultSchedule {
        faults: vec![(*write, Fault::StepAfterDeletion)],
        ..FaultSchedule::default()
    }));
    schedules
}

fn sample<T: Ord>(mut positions: Vec<T>, seed: u64) -> Vec<T> {
    SeededRng::for_round(seed, 0).shuffle(&mut positions);
    positions.truncate(MAX_WRITES);
    positions.sort_unstable();
    positions
}

impl FaultSchedule {
    pub fn merging(step: usize) -> Self {
        Self { merged_step: Some(step), ..Self::default() }
    }
}

impl fmt::Display for FaultSchedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.lag, self.faults.first()) {
            (Lag::Random, _) => f.write_str("a mixture of faults"),
            (Lag::Kind(kind), _) => write!(f, "stale reads of {kind}"),
            (Lag::AcrossStep { kind, .. }, _) => write!(f, "a watch of {kind} that is a step late"),
            (Lag::None, None) if self.overtaken_pass.is_some() => {
                f.write_str("a change between a pass's reads and its deletions")
            }
            (Lag::None, None) if self.failing_read.is_some() => {
                f.write_str("a failed read of an endpoint")
            }
            (Lag::None, None) => f.write_str("two steps merged into one"),
            (Lag::None, Some((_, fault))) => f.write_str(match fault {
                Fault::Crash => "a crash",
                Fault::CrashAndStep => "a crash, and a change while the host is down",
                Fault::Step => "a change in the middle of a pass",
                Fault::StepAfterDeletion => "a change right after a deletion",
                Fault::LostReply => "a lost reply",
                Fault::Unavailable => "a failed write",
                Fault::Conflict => "a conflict",
            }),
        }
    }
}
