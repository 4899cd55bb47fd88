//! Progress on standard error. A pair draws it between its attempts, never while its clock runs.

use std::collections::HashSet;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use csidh_lab::progress;
use indicatif::{HumanDuration, ProgressBar, ProgressDrawTarget};

use super::waiting::{LOG_INTERVAL, aside};
use crate::case::Row;
use crate::case::text::printable;

/// Writes one line to standard error, where a failure has nowhere to be reported.
pub(crate) fn tell(line: &str) {
    let _ = aside(|| writeln!(io::stderr(), "{}", printable(line)));
}

/// The time that a run has left. Cases differ a thousandfold, so each has its own estimate.
pub(crate) struct Estimate {
    cases: Vec<CaseTimes>,
    /// How many attempts run side by side.
    jobs: u32,
}

struct CaseTimes {
    guess: Duration,
    left: u64,
    done: u32,
    spent: Duration,
}

impl Estimate {
    /// Takes, for each case, a first guess at one attempt's time and the number of attempts.
    pub fn new(cases: impl IntoIterator<Item = (Duration, u64)>, jobs: usize) -> Self {
        let times = |(guess, left)| CaseTimes {
            guess,
            left,
            done: 0,
            spent: Duration::ZERO,
        };
        Self {
            cases: cases.into_iter().map(times).collect(),
            jobs: jobs as u32,
        }
    }

    fn record(&mut self, case: usize, time: Duration) {
        let case = &mut self.cases[case];
        case.left -= 1;
        case.done += 1;
        case.spent += time;
    }

    pub fn remaining(&self) -> Duration {
        let remaining = |case: &CaseTimes| {
            let each = case.spent.checked_div(case.done).unwrap_or(case.guess);
            each.mul_f64(case.left as f64)
        };
        self.cases.iter().map(remaining).sum::<Duration>() / self.jobs
    }
}

pub(crate) struct Progress {
    bar: ProgressBar,
    enabled: bool,
    estimate: Estimate,
    last_line: Option<Instant>,
    failing_cases: HashSet<u64>,
}

impl Progress {
    /// `stored` counts the attempts of a run's earlier starts.
    pub fn new(estimate: Estimate, stored: u64, enabled: bool) -> Self {
        let attempts = stored + estimate.cases.iter().map(|case| case.left).sum::<u64>();
        let bar = progress::bar(attempts, "{bar:24} {pos}/{len}, {wide_msg}").with_position(stored);
        if !enabled {
            bar.set_draw_target(ProgressDrawTarget::hidden());
        }
        Self {
            bar,
            enabled,
            estimate,
            last_line: None,
            failing_cases: HashSet::new(),
        }
    }

    /// Shows what comes next.
    pub fn begin(&mut self, label: &str) {
        let left = format!("about {} left", HumanDuration(self.estimate.remaining()));
        self.bar.set_message(printable(&format!("{left}: {label}")));
        let is_due = self
            .last_line
            .is_none_or(|last| last.elapsed() >= LOG_INTERVAL);
        if self.enabled && self.bar.is_hidden() && is_due {
            let (done, all) = self.counts();
            tell(&format!("{done}/{all} attempts, {left}"));
            self.last_line = Some(Instant::now());
        }
    }

    /// Learns from an attempt's time. Tells of a case's first failure at once; the table counts the rest.
    pub fn end(&mut self, row: &Row, time: Duration) {
        self.estimate.record(row.series.number as usize - 1, time);
        self.bar.inc(1);
        if let Some(failure) = &row.failure
            && self.failing_cases.insert(row.series.number)
        {
            let (case, number, sample) = (&row.series.case, row.series.number, row.sample);
            self.say(&format!(
                "{case}: case {number}, sample {sample} failed: {}",
                failure.detail
            ));
        }
    }

    /// The attempts that have ended, and all of them.
    pub fn counts(&self) -> (u64, u64) {
        (self.bar.position(), self.bar.length().unwrap_or(0))
    }

    /// Writes a line above the bar.
    pub fn say(&self, line: &str) {
        if self.enabled {
            self.bar.suspend(|| tell(line));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guess_gives_way_to_each_case_s_own_mean() {
        let seconds = Duration::from_secs;
        let mut estimate = Estimate::new([(seconds(1), 4), (seconds(10), 4)], 2);
        assert_eq!(estimate.remaining(), seconds(44 / 2));
        estimate.record(1, seconds(20));
        estimate.record(1, seconds(30));
        assert_eq!(estimate.remaining(), seconds((4 + 2 * 25) / 2));
    }
}
