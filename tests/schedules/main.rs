//! Drives Bundles through random edits, faults and restarts, against one promise: an object is
//! deleted only when the user's current intent says so, and Ready means that the cluster matches
//! that intent now.
//!
//! The engine, the memory store and the plugin are the real ones. A [`schedule`] says what the
//! [`user`] and [`others`] do, [`run`] plays it, and the [`referee`] asks the [`oracle`] about each
//! write. `SCHEDULES` sets how many are played, and `SCHEDULE_SEED` the seed of the first.

use proptest::test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner};
use rayon::prelude::*;

use crate::referee::Tally;

mod guest;
mod native_source;
mod objects;
mod oracle;
mod others;
mod referee;
mod run;
mod schedule;
mod user;

/// Most of a schedule's time goes on small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const DEFAULT_SCHEDULES: u64 = 300;
const MAX_LISTED: usize = 100;
const MAX_SHRINKS: u32 = 3000;

#[test]
fn bundles_delete_only_what_is_unwanted_and_are_ready_only_when_they_match() {
    let first = setting("SCHEDULE_SEED").unwrap_or(0);
    let count = setting("SCHEDULES").unwrap_or(DEFAULT_SCHEDULES);
    let total = parking_lot::Mutex::new(Tally::default());
    let failures = (first..first + count).into_par_iter().filter_map(|seed| {
        let trace = play(seed, 0).map(|tally| total.lock().add(&tally)).err()?;
        let verdict = trace.lines().find(|line| line.contains(run::VERDICT)).unwrap_or(&trace);
        Some((seed, verdict.trim().to_owned()))
    });
    let failures: Vec<_> = failures.collect();
    let total = total.into_inner();
    println!("{count} schedules from seed {first}, of which {} fail: {total:#?}", failures.len());
    failures.iter().take(MAX_LISTED).for_each(|(seed, verdict)| println!("seed {seed}: {verdict}"));
    if let Some((seed, _)) = failures.first() {
        let trace =
            play(*seed, MAX_SHRINKS).err().unwrap_or_else(|| "it fails only at times".into());
        panic!(
            "{trace}\n\nto repeat it: SCHEDULE_SEED={seed} SCHEDULES=1 cargo test --release --test schedules"
        );
    }
    let is_idle = total.deletions == 0 || total.ready_written == 0 || total.handovers == 0;
    assert!(count < DEFAULT_SCHEDULES || !is_idle, "the schedules no longer reach what they test");
}

/// Plays the schedule of one seed. An error is the trace of the smallest schedule that fails too.
fn play(seed: u64, max_shrink_iters: u32) -> Result<Tally, String> {
    let config = Config {
        cases: 1,
        max_shrink_iters,
        failure_persistence: None,
        rng_seed: RngSeed::Fixed(seed),
        ..Config::default()
    };
    let tally = std::cell::Cell::default();
    let result = TestRunner::new(config).run(&schedule::any_schedule(), |schedule| {
        run::play(&schedule).map(|counted| tally.set(counted)).map_err(TestCaseError::fail)
    });
    match result {
        Ok(()) => Ok(tally.take()),
        Err(TestError::Fail(trace, _) | TestError::Abort(trace)) => Err(trace.to_string()),
    }
}

fn setting(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}
