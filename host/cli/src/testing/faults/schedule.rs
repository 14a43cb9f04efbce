//! What goes wrong in one run of a case, and when.

use std::collections::BTreeSet;
use std::fmt;

use trimtab_contract::GroupKind;

use crate::testing::format::Case;

/// Beyond this many writes in a case, the seed picks which get each fault.
const MAX_WRITES: usize = 200;

/// One write of a run. Positions sort in the order in which the writes are made.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct WritePosition {
    pub step: usize,
    /// How many writes came before it within the step.
    pub write: usize,
}

/// What goes wrong at one write.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    Crash,
    /// The host crashes, and the case's next step happens before the host is back.
    CrashAndStep,
    /// The case's next step happens after the plugin has read, and before this is written.
    Step,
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
}

#[derive(Clone, Default)]
pub struct FaultSchedule {
    pub faults: Vec<(WritePosition, Fault)>,
    pub lag: Lag,
    /// This step comes with the one before it, and the host hears only where each object ended up.
    pub merged_step: Option<usize>,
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

/// Returns every single fault, then `rounds` random mixtures. `writes` is how many each step makes,
/// and `kinds` are those that others change. Only the steps in `early` may come early.
pub fn all(
    case: &Case,
    writes: &[usize],
    kinds: &BTreeSet<GroupKind>,
    early: &BTreeSet<usize>,
    seed: u64,
    rounds: usize,
) -> Vec<FaultSchedule> {
    use Fault::*;
    let fits = |WritePosition { step, .. }, fault| {
        !matches!(fault, CrashAndStep | Step) || early.contains(&(step + 1))
    };
    let faults = [Crash, LostReply, Unavailable, Conflict, CrashAndStep, Step];
    let mut positions: Vec<_> = (0..case.steps.len())
        .flat_map(|step| (0..writes[step]).map(move |write| WritePosition { step, write }))
        .collect();
    SeededRng::for_round(seed, 0).shuffle(&mut positions);
    positions.truncate(MAX_WRITES);
    positions.sort_unstable();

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
    schedules.extend(kinds.iter().map(late));
    schedules.extend(early.iter().map(|step| FaultSchedule::merging(*step)));
    for round in 1..=rounds {
        let mut rng = SeededRng::for_round(seed, round);
        let mut mixed = Vec::new();
        for _ in 0..rng.below(2 * case.steps.len() + 2) {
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
    schedules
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
            (Lag::None, None) => f.write_str("two steps merged into one"),
            (Lag::None, Some((_, fault))) => f.write_str(match fault {
                Fault::Crash => "a crash",
                Fault::CrashAndStep => "a crash, and a change while the host is down",
                Fault::Step => "a change in the middle of a pass",
                Fault::LostReply => "a lost reply",
                Fault::Unavailable => "a failed write",
                Fault::Conflict => "a conflict",
            }),
        }
    }
}
