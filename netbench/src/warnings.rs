//! Reasons to doubt a result. Each is drawn from the stored run, so it returns with every table.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use crate::case::{Case, Protocol};
use crate::manifest::Manifest;
use crate::results::Summary;
use crate::samples::Metric;

#[derive(Debug)]
pub(crate) enum Warning {
    NoManifest(PathBuf),
    TornRow(PathBuf, u64),
    Incomplete {
        file: PathBuf,
        found: u64,
        expected: u64,
    },
    Copies(u64),
    DebugBuild,
    /// Rows that were measured in different ways are shown together.
    Mixed(&'static str, BTreeSet<String>),
    Failures(Case, String),
    UnderFloor(Case, u64),
    Overruns(Case),
    LateEmulator(Case, f64),
    Stalled(Case, f64),
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoManifest(folder) => write!(
                f,
                "{} has no manifest.json, so its machine is unknown",
                folder.display()
            ),
            Self::TornRow(file, line) => write!(
                f,
                "{}:{line}: the last row is cut short, and is left out",
                file.display()
            ),
            Self::Incomplete {
                file,
                found,
                expected,
            } => write!(
                f,
                "{} holds {found} of the run's {expected} attempts",
                file.display()
            ),
            Self::Copies(rows) => write!(f, "rows given twice are counted once ({rows} of them)"),
            Self::DebugBuild => f.write_str(
                "measured by a debug build, which computes slowly; build with --release",
            ),
            Self::Mixed(what, values) => {
                let values: Vec<&str> = values.iter().map(String::as_str).collect();
                write!(f, "the rows mix different {what}: {}", values.join("; "))
            }
            Self::Failures(case, causes) => write!(
                f,
                "{case}: failed attempts are left out of the medians ({causes})"
            ),
            Self::UnderFloor(case, trips) => write!(
                f,
                "{case}: a handshake took less than its {trips} round trips, \
                 so the link was not as labelled"
            ),
            Self::Overruns(case) => write!(
                f,
                "{case}: the emulator could not keep up and lost packets; \
                 use a lower rate or a quieter machine"
            ),
            Self::LateEmulator(case, ns) => write!(
                f,
                "{case}: the emulator was typically up to {:.1} ms late; use a quieter machine",
                ns / 1e6
            ),
            Self::Stalled(case, ns) => write!(
                f,
                "{case}: computations typically waited {:.1} ms for a core; use a quieter machine",
                ns / 1e6
            ),
        }
    }
}

pub(crate) fn review(cases: &[Summary], manifests: &[Manifest]) -> Vec<Warning> {
    let mut warnings = Vec::new();
    if manifests.iter().any(|manifest| manifest.debug_build) {
        warnings.push(Warning::DebugBuild);
    }
    let cpus = manifests.iter().map(|manifest| manifest.cpu.clone());
    let networks = cases.iter().flat_map(|case| case.networks.clone());
    // Primes may differ in their best back end; the samples of one case may not.
    let mixed_cases = cases.iter().filter(|case| case.backends.len() > 1);
    let backends = mixed_cases.flat_map(|case| case.backends.clone());
    let cores = cases.iter().filter_map(|case| case.get(Metric::Cores));
    let cores = cores.flat_map(|cores| [cores.min().to_string(), cores.max().to_string()]);
    let kinds: [(_, BTreeSet<String>); 4] = [
        ("machines", cpus.collect()),
        ("network back ends", networks.collect()),
        ("field back ends", backends.collect()),
        ("numbers of cores", cores.collect()),
    ];
    for (what, values) in kinds {
        if values.len() > 1 {
            warnings.push(Warning::Mixed(what, values));
        }
    }
    for summary in cases {
        review_case(summary, &mut warnings);
    }
    warnings
}

fn review_case(summary: &Summary, warnings: &mut Vec<Warning>) {
    let case = || summary.case.clone();
    if summary.failed() > 0 {
        let causes = summary.failures.iter();
        let causes: Vec<_> = causes.map(|(cause, n)| format!("{n} {cause}")).collect();
        warnings.push(Warning::Failures(case(), causes.join(", ")));
    }
    let Some(latency) = summary.get(Metric::SfinRecvNs) else {
        return;
    };
    let link = &summary.case.link;
    // One round trip is TCP's.
    let trips = match summary.case.handshake.protocol {
        Protocol::Kemtls => 3,
        _ => 2,
    };
    if let (Some(rtt), None) = (link.rtt_ns, link.jitter_ns)
        && latency.min() < rtt.saturating_mul(trips)
    {
        warnings.push(Warning::UnderFloor(case(), trips));
    }
    let overruns = summary.get(Metric::EmulatorOverruns);
    if overruns.is_some_and(|overruns| overruns.max() > 0) {
        warnings.push(Warning::Overruns(case()));
    }
    // A disturbance matters once it could move the median by 1 ms and by 2%.
    let disturbance = |metric| {
        let typical = summary.typical(metric);
        typical.filter(|&ns| ns > 1e6 && ns > 0.02 * latency.median())
    };
    warnings
        .extend(disturbance(Metric::EmulatorLateNs).map(|ns| Warning::LateEmulator(case(), ns)));
    warnings.extend(disturbance(Metric::JobStallNs).map(|ns| Warning::Stalled(case(), ns)));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::tests::load;
    use crate::samples::tests::row;

    #[test]
    fn each_disturbance_is_reported_only_when_it_matters() {
        for (metric, harmless, harmful, words) in [
            (Metric::SfinRecvNs, 90_000_000, 89_999_999, "3 round trips"),
            (Metric::EmulatorLateNs, 1_500_000, 2_000_000, "2.0 ms late"),
            (Metric::JobStallNs, 1_500_000, 9_000_000, "waited 9.0 ms"),
            (Metric::EmulatorOverruns, 0, 1, "lost packets"),
        ] {
            let warnings = |value| {
                let mut row = row(1, 91_000_000);
                row.measurements[metric] = Some(value);
                load(&[row]).unwrap().warnings().concat()
            };
            assert_eq!(warnings(harmless), "");
            assert!(warnings(harmful).contains(words), "{metric:?}");
        }
    }
}
