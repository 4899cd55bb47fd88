//! Gathers rows by case, and counts each attempt once.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use strum::{EnumCount, VariantArray};

use super::Summary;
use crate::case::Case;
use crate::samples::{Metric, Row, Series};
use crate::stats::Distribution;

#[derive(Default)]
pub(super) struct Collector {
    series: HashMap<Arc<Series>, Origin>,
    /// The series that each run's case number stands for.
    numbered: HashMap<(String, u64), Arc<Series>>,
    cases: HashMap<Case, usize>,
    tallies: Vec<Tally>,
    pub copies: u64,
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
    pub fn add(&mut self, row: &Row) -> Result<(), String> {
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

    /// How many different rows each run has given.
    pub fn rows_by_run(&self) -> HashMap<&str, u64> {
        let mut rows = HashMap::new();
        for (series, origin) in &self.series {
            *rows.entry(series.run.as_str()).or_default() += origin.digests.len() as u64;
        }
        rows
    }

    pub fn finish(mut self) -> Vec<Summary> {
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
