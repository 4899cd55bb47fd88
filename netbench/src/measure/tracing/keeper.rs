//! The traces that a run keeps, in the `traces` folder beside its samples.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::attempt::measured;
use crate::case::trace::{Measured, RowId, Trace};
use crate::case::{Goal, Manifest, Outcome, Row};
use crate::{Error, Result};

/// A case that always fails should not fill the disk with one story.
const MAX_FAILED_PER_CASE: usize = 20;

/// Which attempts of a run keep their trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Traces {
    /// Of each case, the attempt that took longest by the run's metric. A timeout is the longest.
    Slowest,
    /// Of each case, the first 20 that failed.
    Failed,
    /// Every attempt.
    All,
}

impl Traces {
    /// What a run has been keeping, so that it goes on doing so when it is resumed.
    pub(crate) fn kept_in(run_folder: &Path) -> Vec<Self> {
        let Ok(files) = fs::read_dir(run_folder.join(FOLDER)) else {
            return Vec::new();
        };
        let names = Vec::from_iter(
            files
                .flatten()
                .filter_map(|it| it.file_name().into_string().ok()),
        );
        let is_success = |name: &String| {
            name.contains("-sample-") && name.ends_with(".json") && !name.ends_with(FAILED)
        };
        // Nothing shows whether failures were wanted until one happens, and they are few.
        [
            (
                Self::Slowest,
                names.iter().any(|name| name.ends_with(SLOWEST)),
            ),
            (Self::Failed, true),
            (Self::All, names.iter().any(is_success)),
        ]
        .into_iter()
        .filter_map(|(traces, is_kept)| is_kept.then_some(traces))
        .collect()
    }
}

/// Shared by the pairs of a run. It never stores a secret.
pub(crate) struct Keeper<'a> {
    wanted: &'a [Traces],
    folder: PathBuf,
    manifest: Manifest,
    /// By the case's number.
    kept: Mutex<HashMap<u64, Kept>>,
}

struct Kept {
    slowest: Option<Latency>,
    failed: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Latency {
    Nanoseconds(u64),
    TimedOut,
}

impl Latency {
    pub fn of_row(row: &Row, goal: Goal) -> Option<Self> {
        let outcome = Outcome::of(row.failure.as_ref());
        Self::of(outcome, &measured(&row.measurements), goal)
    }

    /// Any other failure has none.
    fn of(outcome: Outcome, measured: &Measured, goal: Goal) -> Option<Self> {
        match outcome {
            Outcome::Ok => Some(Self::Nanoseconds(measured.time_to(goal)?.0)),
            Outcome::Timeout => Some(Self::TimedOut),
            Outcome::Failed => None,
        }
    }
}

impl<'a> Keeper<'a> {
    pub fn new(wanted: &'a [Traces], run_folder: &Path, manifest: Manifest) -> Self {
        let folder = run_folder.join(FOLDER);
        // It tells a resumed run to keep traces. If it cannot be made, the first trace says why.
        let _ = fs::create_dir_all(&folder);
        Self {
            wanted,
            folder,
            manifest,
            kept: Mutex::default(),
        }
    }

    fn goal(&self) -> Goal {
        self.manifest.experiment.metric.unwrap_or_default()
    }

    /// Stores the trace of an attempt whose row is written, if it is one of those wanted.
    pub fn offer(
        &self,
        row: &Row,
        trace: impl FnOnce(&Manifest) -> Option<Result<Trace>>,
    ) -> Result<()> {
        // Held until the file is in place, so that a slower attempt is never overwritten.
        let mut cases = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let case = row.series.number;
        let kept = cases.entry(case).or_insert_with(|| self.kept_earlier(case));
        let names = self.names(row, kept);
        if names.is_empty() {
            return Ok(());
        }
        let Some(mut trace) = trace(&self.manifest).transpose()? else {
            return Ok(());
        };
        trace.forget_secrets();
        trace.origin.row = Some(RowId {
            run: row.series.run.clone(),
            case,
            sample: row.sample,
        });
        fs::create_dir_all(&self.folder).map_err(Error::file("create", &self.folder))?;
        (names.iter()).try_for_each(|name| trace.write(&self.folder.join(name)))
    }

    /// The files that an attempt belongs in, which `kept` then counts.
    fn names(&self, row: &Row, kept: &mut Kept) -> Vec<String> {
        let wants = |traces| self.wanted.contains(&traces);
        let (case, outcome) = (row.series.number, Outcome::of(row.failure.as_ref()));
        let sample = format!("case-{case}-sample-{}", row.sample);
        let mut names = Vec::new();
        if outcome == Outcome::Ok {
            names.extend(wants(Traces::All).then(|| format!("{sample}.json")));
        } else if wants(Traces::All) || (wants(Traces::Failed) && kept.failed < MAX_FAILED_PER_CASE)
        {
            kept.failed += 1;
            names.push(format!("{sample}{FAILED}"));
        }
        let latency = Latency::of_row(row, self.goal());
        if wants(Traces::Slowest) && latency > kept.slowest {
            kept.slowest = latency;
            names.push(slowest_name(case));
        }
        names
    }

    /// What a run that is being resumed had kept of a case.
    fn kept_earlier(&self, case: u64) -> Kept {
        let slowest = Trace::read(&self.folder.join(slowest_name(case))).ok();
        let prefix = format!("case-{case}-sample-");
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let names = files.filter_map(|file| file.file_name().into_string().ok());
        Kept {
            slowest: slowest.and_then(|it| Latency::of(it.outcome, &it.measured, self.goal())),
            failed: names
                .filter(|name| name.starts_with(&prefix) && name.ends_with(FAILED))
                .count(),
        }
    }
}

const FOLDER: &str = "traces";
const FAILED: &str = "-failed.json";
const SLOWEST: &str = "-slowest.json";

fn slowest_name(case: u64) -> String {
    format!("case-{case}{SLOWEST}")
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::time::Duration;

    use super::*;
    use crate::case::{Case, Design, Failure, Measurements, Metric, Series};

    /// Which of these attempts is the slowest: each has its times to SFIN and the first byte.
    fn slowest(metric: Option<Goal>, attempts: &[(u64, u64, Option<Failure>)]) -> Option<usize> {
        let case = Case {
            link: Default::default(),
            handshake: Default::default(),
        };
        let mut design = Design::of_one_case("test", &case, 1, Duration::from_secs(1));
        design.metric = metric;
        let folder = tempfile::tempdir().unwrap();
        let manifest = Manifest::new(design, 1, [], "packet");
        let keeper = Keeper::new(&[Traces::Slowest], folder.path(), manifest);
        let series = Arc::new(Series {
            run: String::new(),
            number: 1,
            case,
            network: String::new(),
            backend: String::new(),
        });
        let mut kept = keeper.kept_earlier(1);
        let is_kept = attempts.iter().map(|(sfin, first_byte, failure)| {
            let mut times = Measurements::default();
            (times[Metric::SfinRecvNs], times[Metric::FirstByteNs]) =
                (Some(*sfin), Some(*first_byte));
            let row = Row::now(&series, 1, times, failure.clone());
            keeper.names(&row, &mut kept) == [slowest_name(1)]
        });
        Vec::from_iter(is_kept).into_iter().rposition(|it| it)
    }

    #[test]
    fn the_metric_decides_the_slowest_and_a_timeout_is_slower_still() {
        let refused = Some(Failure::new("refused", ""));
        let mut attempts = vec![
            (30, 40, None),
            (20, 90, None),
            (25, 50, None),
            (99, 99, refused),
        ];
        assert_eq!(slowest(None, &attempts), Some(1));
        assert_eq!(slowest(Some(Goal::Sfin), &attempts), Some(0));
        attempts.extend([
            (1, 1, Some(Failure::timeout(Duration::ZERO))),
            (500, 500, None),
        ]);
        assert_eq!(slowest(None, &attempts), Some(4));
    }
}
