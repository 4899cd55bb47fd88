//! The rows of one or more runs, gathered by case.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::Arc;

use strum::{EnumCount, VariantArray};

use crate::Result;
use crate::case::Case;
use crate::folder::{MANIFEST, SAMPLES};
use crate::manifest::Manifest;
use crate::samples::{self, Metric, Row, Series};
use crate::stats::Distribution;
use crate::warnings::{self, Warning};

/// Stored runs, ready to be shown as a table.
#[derive(Debug)]
pub struct Results {
    pub(crate) cases: Vec<Summary>,
    pub(crate) manifests: Vec<Manifest>,
    warnings: Vec<Warning>,
}

/// Every attempt at one case.
#[derive(Debug)]
pub(crate) struct Summary {
    pub case: Case,
    pub networks: BTreeSet<String>,
    pub backends: BTreeSet<String>,
    pub succeeded: u64,
    /// How many attempts failed of each cause.
    pub failures: BTreeMap<String, u64>,
    distributions: [Option<Distribution>; Metric::COUNT],
}

impl Summary {
    /// A metric over the successful attempts.
    pub fn get(&self, metric: Metric) -> Option<&Distribution> {
        self.distributions[metric as usize].as_ref()
    }

    /// The figure that stands for a time: its median, or for keys made ahead their mean cost,
    /// since only one in ten handshakes pays for a reused key.
    pub fn typical(&self, metric: Metric) -> Option<f64> {
        self.get(metric).map(match metric {
            Metric::ClientPregenNs | Metric::ServerPregenNs => Distribution::mean,
            _ => Distribution::median,
        })
    }

    pub fn failed(&self) -> u64 {
        self.failures.values().sum()
    }
}

impl Results {
    /// Reads run folders, or `samples.csv` files alone. A row that appears twice counts once.
    pub fn load(paths: &[impl AsRef<Path>]) -> Result<Self> {
        let mut collector = Collector::default();
        let mut manifests: Vec<Manifest> = Vec::new();
        let mut warnings = Vec::new();
        for path in paths.iter().map(AsRef::as_ref) {
            let mut file = path.to_owned();
            let mut expected = 0;
            if path.is_dir() {
                file.push(SAMPLES);
                if path.join(MANIFEST).exists() {
                    let manifest = Manifest::read(&path.join(MANIFEST))?;
                    expected = manifest.attempts();
                    manifests.push(manifest);
                } else {
                    warnings.push(Warning::NoManifest(path.to_owned()));
                }
            }
            let mut found = 0;
            let torn = samples::read(&file, |row| {
                found += 1;
                collector.add(&row)
            })?;
            if let Some(line) = torn {
                warnings.push(Warning::TornRow(file.clone(), line));
            }
            if found < expected {
                warnings.push(Warning::Incomplete {
                    file,
                    found,
                    expected,
                });
            }
        }
        if collector.copies > 0 {
            warnings.push(Warning::Copies(collector.copies));
        }
        let cases = collector.finish();
        warnings.extend(warnings::review(&cases, &manifests));
        Ok(Self {
            cases,
            manifests,
            warnings,
        })
    }

    /// The number of attempts that failed or timed out.
    pub fn failed(&self) -> u64 {
        self.cases.iter().map(Summary::failed).sum()
    }

    /// What a reader of these numbers should know, one sentence each.
    pub fn warnings(&self) -> Vec<String> {
        self.warnings.iter().map(Warning::to_string).collect()
    }
}

#[derive(Default)]
struct Collector {
    series: HashMap<Arc<Series>, Origin>,
    /// The series that each run's case number stands for.
    numbered: HashMap<(String, u64), Arc<Series>>,
    cases: HashMap<Case, usize>,
    tallies: Vec<Tally>,
    copies: u64,
}

/// Where a series is tallied, and a digest of each of its samples so far.
struct Origin {
    tally: usize,
    digests: HashMap<u64, u64>,
}

struct Tally {
    /// The lowest case number, which orders the table whatever the order of rows.
    number: u64,
    summary: Summary,
    values: [Vec<u64>; Metric::COUNT],
}

impl Collector {
    fn add(&mut self, row: &Row) -> Result<(), String> {
        let origin = match self.series.get_mut(&row.series) {
            Some(origin) => origin,
            None => self.admit(&row.series)?,
        };
        let mut hasher = DefaultHasher::new();
        (&row.measurements, &row.failure).hash(&mut hasher);
        let tally = origin.tally;
        match origin.digests.insert(row.sample, hasher.finish()) {
            None => self.tallies[tally].add(row),
            Some(digest) if digest == hasher.finish() => self.copies += 1,
            Some(_) => {
                return Err(format!(
                    "sample {} of case {} appears twice with different values",
                    row.sample, row.series.number
                ));
            }
        }
        Ok(())
    }

    fn admit(&mut self, series: &Arc<Series>) -> Result<&mut Origin, String> {
        match self.numbered.entry((series.run.clone(), series.number)) {
            Entry::Vacant(entry) => entry.insert(Arc::clone(series)),
            Entry::Occupied(earlier) => {
                return Err(format!(
                    "the settings of case {} differ from those in its earlier rows ({})",
                    series.number,
                    earlier.get().case
                ));
            }
        };
        let index = *self.cases.entry(series.case.clone()).or_insert_with(|| {
            self.tallies.push(Tally::new(series));
            self.tallies.len() - 1
        });
        let tally = &mut self.tallies[index];
        tally.number = tally.number.min(series.number);
        tally.summary.networks.insert(series.network.clone());
        if !series.backend.is_empty() {
            tally.summary.backends.insert(series.backend.clone());
        }
        Ok(self.series.entry(Arc::clone(series)).or_insert(Origin {
            tally: index,
            digests: HashMap::new(),
        }))
    }

    fn finish(mut self) -> Vec<Summary> {
        self.tallies
            .sort_by(|a, b| (a.number, &a.summary.case).cmp(&(b.number, &b.summary.case)));
        let finish = |tally: Tally| Summary {
            distributions: tally.values.map(Distribution::new),
            ..tally.summary
        };
        self.tallies.into_iter().map(finish).collect()
    }
}

impl Tally {
    fn new(series: &Series) -> Self {
        Self {
            number: series.number,
            summary: Summary {
                case: series.case.clone(),
                networks: BTreeSet::new(),
                backends: BTreeSet::new(),
                succeeded: 0,
                failures: BTreeMap::new(),
                distributions: Default::default(),
            },
            values: Default::default(),
        }
    }

    fn add(&mut self, row: &Row) {
        if let Some(failure) = &row.failure {
            let cause = failure.cause.clone();
            *self.summary.failures.entry(cause).or_default() += 1;
            return;
        }
        self.summary.succeeded += 1;
        for &metric in Metric::VARIANTS {
            self.values[metric as usize].extend(row.measurements[metric]);
        }
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;
    use crate::samples::Writer;
    use crate::samples::tests::{row, timed_out};

    pub fn load(rows: &[Row]) -> Result<Results> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(SAMPLES);
        let mut writer = Writer::create(&path)?;
        rows.iter().try_for_each(|row| writer.append(row))?;
        Results::load(&[path])
    }

    fn changed(mut row: Row, change: impl FnOnce(&mut Series)) -> Row {
        change(Arc::make_mut(&mut row.series));
        row
    }

    #[test]
    fn failures_are_counted_and_stay_out_of_the_statistics() {
        let results = load(&[row(1, 91_000_000), timed_out(2), row(3, 94_000_000)]).unwrap();
        let summary = &results.cases[0];
        assert_eq!((summary.succeeded, summary.failed()), (2, 1));
        assert_eq!(summary.get(Metric::SfinRecvNs).unwrap().median(), 92.5e6);
    }

    #[test]
    fn a_copy_counts_once_and_another_run_counts_again() {
        let first = row(1, 91_000_000);
        let other_run = changed(first.clone(), |series| series.run = "r2".into());
        let results = load(&[first.clone(), first, other_run]).unwrap();
        assert_eq!(results.cases[0].succeeded, 2);
        assert!(results.warnings()[0].contains("counted once"));
    }

    #[test]
    fn rows_that_contradict_each_other_are_refused() {
        let error = load(&[row(1, 91_000_000), row(1, 92_000_000)]).unwrap_err();
        assert!(error.to_string().contains(":3: sample 1 of case 1 appears"));
        let relabelled = changed(row(2, 1), |series| series.case.link.mtu = Some(576));
        let error = load(&[row(1, 91_000_000), relabelled]).unwrap_err();
        assert!(error.to_string().contains(":3: the settings of case 1"));
    }
}
