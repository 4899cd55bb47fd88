//! Makes one attempt of a stored run again, to trace it.

use std::num::ParseIntError;
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use strum::VariantArray;
use suites::Registry;

use super::RunOptions;
use super::order::Slot;
use super::seeds::Seeds;
use crate::case::trace::{RowId, Trace};
use crate::case::{Case, Manifest, Metric, Row, SIMULATED};
use crate::measure::attempt::Report;
use crate::measure::cores::Cores;
use crate::measure::pair::{EndsFactory, SimulatedPair, is_exact};
use crate::measure::tracing::{Latency, instrument};
use crate::store::experiment::Experiment;
use crate::store::folder::{MANIFEST, samples_in};
use crate::store::samples;
use crate::{Error, Result};

/// One of a case's attempts.
#[derive(Clone, Copy, strum::Display)]
pub(crate) enum Sample {
    #[strum(to_string = "{0}")]
    Number(u64),
    #[strum(to_string = "slowest")]
    Slowest,
}

impl FromStr for Sample {
    type Err = ParseIntError;

    fn from_str(typed: &str) -> Result<Self, Self::Err> {
        match typed.eq_ignore_ascii_case("slowest") {
            true => Ok(Self::Slowest),
            false => typed.parse().map(Self::Number),
        }
    }
}

/// Its keys are new, and every time and size is that of its row, or else it is refused.
pub(crate) fn retrace(
    folder: &Path,
    (number, sample): (u64, Sample),
    registry: &Registry,
    secrets: bool,
) -> Result<Trace> {
    let refuse = |cause: &str| {
        let folder = folder.display();
        Error::Refused(format!(
            "cannot trace case {number}, sample {sample} of {folder}: {cause}"
        ))
    };
    let manifest = Manifest::read(&folder.join(MANIFEST))?;
    let design = &manifest.experiment;
    let is_outside = matches!(sample, Sample::Number(it) if !(1..=design.samples).contains(&it));
    if !(1..=design.cases() as u64).contains(&number) || is_outside {
        let (cases, samples) = (design.cases(), design.samples);
        return Err(refuse(&format!(
            "it has cases 1 to {cases}, and samples 1 to {samples}"
        )));
    }
    let (case, handshakes) = (number as usize - 1, design.handshakes.len());
    let (link, handshake) = (case / handshakes, case % handshakes);
    let is_repeatable =
        manifest.network_backend == SIMULATED && is_exact(&design.handshakes[handshake]);
    let Some(of_run) = manifest.seed.filter(|_| is_repeatable) else {
        return Err(refuse(
            "only an attempt on sim with replayed times can be made again; run with --network sim \
             and --replay-compute, or keep traces with --traces",
        ));
    };
    let row = find(folder, &manifest, number, sample)?;
    let row = row.ok_or_else(|| refuse("this folder has no such row"))?;
    let sample = row.sample;
    let slot = Slot {
        sample,
        link,
        handshake,
        case,
    };

    let options = RunOptions {
        out: Some(folder.to_owned()),
        resume: true,
        ..RunOptions::default()
    };
    let mut experiment = Experiment::stored(folder, registry)?.replaying(&options)?;
    experiment.record(&options)?;
    let (design, registry) = (&experiment.design, &experiment.registry);
    let case = Case {
        link: design.links[slot.link].clone(),
        handshake: design.handshakes[slot.handshake].clone(),
    };
    let mut pair = SimulatedPair::new(
        &mut EndsFactory::new(registry),
        &case.handshake,
        case.link.model(),
        Cores(manifest.cores.max(1)),
        &|_, config| {
            instrument(config, case.handshake.protocol, secrets);
            Ok(())
        },
    )?;
    let seeds = Seeds {
        of_run,
        are_per_case: false,
    };
    let limit = Duration::from_nanos(design.timeout_ns);
    let (report, capture) = pair.attempt((seeds.of(slot, &case.link), sample), limit, true)?;
    if let Some(column) = difference(&row, &report) {
        let version = &manifest.version;
        return Err(refuse(&format!(
            "made again, its {column} is not that of its row; use the build of netbench \
             {version} that made the run"
        )));
    }

    let mut trace = Trace::of_attempt(&manifest, &case, registry, &report, &capture)?;
    trace.origin.row = Some(RowId {
        run: manifest.run,
        case: number,
        sample,
    });
    if !secrets {
        trace.forget_secrets();
    }
    Ok(trace)
}

fn find(folder: &Path, manifest: &Manifest, number: u64, sample: Sample) -> Result<Option<Row>> {
    let goal = manifest.experiment.metric.unwrap_or_default();
    let (mut found, mut slowest) = (None, None);
    samples::read(&samples_in(folder), |row| {
        if row.series.number == number && row.series.run == manifest.run {
            let latency = Latency::of_row(&row, goal);
            let is_wanted = match sample {
                Sample::Number(wanted) => row.sample == wanted,
                Sample::Slowest => latency > slowest,
            };
            if is_wanted {
                (found, slowest) = (Some(row), latency);
            }
        }
        Ok(())
    })?;
    Ok(found)
}

/// The first column in which they differ.
fn difference(row: &Row, report: &Report) -> Option<&'static str> {
    let causes = [&row.failure, &report.failure].map(|it| it.as_ref().map(|it| &it.cause));
    let mut stored = Metric::VARIANTS.iter().filter(|it| it.is_stored());
    let metric = stored.find(|&&it| row.measurements[it] != report.measurements[it]);
    (metric.map(Into::into)).or((causes[0] != causes[1]).then_some("cause"))
}
