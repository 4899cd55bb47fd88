//! The traces that a run keeps, in the `traces` folder beside its samples.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use linkemu::Capture;
use suites::Registry;

use super::model::RowId;
use super::{Format, Trace, render};
use crate::manifest::Manifest;
use crate::runner::Report;
use crate::samples::{Metric, Row};
use crate::{Error, Result};

/// A case that always fails should not fill the disk with one story.
const MAX_FAILED_PER_CASE: usize = 20;

/// Which attempts of a run keep their trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Traces {
    /// Of each case, the success that took longest to the server's Finished.
    Slowest,
    /// Of each case, the first 20 that failed.
    Failed,
    /// Every attempt.
    All,
}

/// Shared by the pairs of a run. It never stores a secret.
pub(crate) struct Keeper<'a> {
    wanted: &'a [Traces],
    folder: PathBuf,
    manifest: Manifest,
    registry: &'a Registry,
    /// By the case's number.
    kept: Mutex<HashMap<u64, Kept>>,
}

struct Kept {
    slowest_ns: Option<u64>,
    failed: usize,
}

impl<'a> Keeper<'a> {
    pub fn new(
        wanted: &'a [Traces],
        run_folder: &Path,
        manifest: Manifest,
        registry: &'a Registry,
    ) -> Self {
        Self {
            wanted,
            folder: run_folder.join("traces"),
            manifest,
            registry,
            kept: Mutex::default(),
        }
    }

    /// Stores the trace of an attempt whose row is written, if it is one of those wanted.
    pub fn offer(&self, row: &Row, report: &Report, capture: &Capture) -> Result<()> {
        // Held until the file is in place, so that a slower attempt is never overwritten.
        let mut cases = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let case = row.series.number;
        let kept = cases.entry(case).or_insert_with(|| self.kept_earlier(case));
        let names = self.names(row, kept);
        if names.is_empty() {
            return Ok(());
        }
        let mut trace = Trace::of_attempt(
            &self.manifest,
            &row.series.case,
            self.registry,
            report,
            capture,
        )?;
        trace.forget_secrets();
        trace.origin.row = Some(RowId {
            run: row.series.run.clone(),
            case,
            sample: row.sample,
        });
        let json = render(&[trace], Format::Json, false)?;
        fs::create_dir_all(&self.folder).map_err(Error::file("create", &self.folder))?;
        for path in names.iter().map(|name| self.folder.join(name)) {
            // Through a rename, so that a trace is whole or absent.
            let partial = path.with_extension("partial");
            (fs::write(&partial, &json).and_then(|()| fs::rename(&partial, &path)))
                .map_err(Error::file("write", &path))?;
        }
        Ok(())
    }

    /// The files that an attempt belongs in, which `kept` then counts.
    fn names(&self, row: &Row, kept: &mut Kept) -> Vec<String> {
        let wants = |traces| self.wanted.contains(&traces);
        let (case, latency) = (row.series.number, row.measurements[Metric::SfinRecvNs]);
        let sample = format!("case-{case}-sample-{}", row.sample);
        let mut names = Vec::new();
        if row.failure.is_some() {
            if wants(Traces::All) || (wants(Traces::Failed) && kept.failed < MAX_FAILED_PER_CASE) {
                kept.failed += 1;
                names.push(format!("{sample}{FAILED}"));
            }
            return names;
        }
        if wants(Traces::All) {
            names.push(format!("{sample}.json"));
        }
        if wants(Traces::Slowest) && latency > kept.slowest_ns {
            kept.slowest_ns = latency;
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
            slowest_ns: slowest.and_then(|trace| Some(trace.measured.sfin_recv_ms?.0)),
            failed: names
                .filter(|name| name.starts_with(&prefix) && name.ends_with(FAILED))
                .count(),
        }
    }
}

const FAILED: &str = "-failed.json";

fn slowest_name(case: u64) -> String {
    format!("case-{case}-slowest.json")
}
