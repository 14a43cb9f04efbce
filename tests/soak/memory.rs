//! A process's resident memory over time.

use std::process::Command;
use std::time::Duration;

/// Room for the allocator's own swings.
const TOLERANCE: f64 = 0.05;

#[derive(Default)]
pub struct Memory {
    /// In MiB, evenly spaced.
    samples: Vec<f64>,
}

impl Memory {
    pub fn sample(&mut self, process: u32) {
        let ps = Command::new("ps").args(["-o", "rss=", "-p", &process.to_string()]).output();
        let kib = String::from_utf8(ps.unwrap().stdout).unwrap().trim().parse::<f64>();
        self.samples.push(kib.expect("the controller is running") / 1024.0);
    }

    /// The first quarter is the warm-up. Of the rest, no later median may exceed the first by much.
    pub fn is_flat(&self) -> bool {
        let medians: Vec<_> = self.quarters().map(|sorted| sorted[sorted.len() / 2]).collect();
        medians[2..].iter().all(|later| *later <= medians[1] * (1.0 + TOLERANCE))
    }

    pub fn print(&self, length: Duration) {
        println!("minutes      resident MiB: least  median  most");
        let minutes = length.as_secs_f64() / 60.0 / 4.0;
        for (quarter, sorted) in (0..).map(f64::from).zip(self.quarters()) {
            let (from, to) = (quarter * minutes, (quarter + 1.0) * minutes);
            let [least, median, most] =
                [0, sorted.len() / 2, sorted.len() - 1].map(|at| sorted[at]);
            println!("{from:4.1} to {to:4.1} {least:19.1} {median:7.1} {most:5.1}");
        }
    }

    fn quarters(&self) -> impl Iterator<Item = Vec<f64>> {
        self.samples.chunks(self.samples.len().div_ceil(4)).map(|quarter| {
            let mut sorted = quarter.to_vec();
            sorted.sort_by(f64::total_cmp);
            sorted
        })
    }
}

#[test]
fn a_steady_climb_is_not_flat_and_a_warm_up_or_a_spike_is() {
    let is_flat = |mib: fn(u32) -> u32| {
        Memory { samples: (0..100).map(mib).map(f64::from).collect() }.is_flat()
    };
    assert!(!is_flat(|at| 100 + at / 5));
    assert!(is_flat(|at| 50 + at.min(20)));
    assert!(is_flat(|at| if at % 10 == 0 { 100 + at } else { 100 }));
}
