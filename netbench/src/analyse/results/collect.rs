//! Gathers rows by case, and counts each attempt once.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;
use std::iter::zip;
use std::sync::Arc;

// The standard hasher would take a quarter of the time to read a large file.
use foldhash::quality::FixedState;
use foldhash::{HashMap, HashMapExt};
use strum::{EnumCount, VariantArray};

use super::conditions::{self, Conditions, Runs};
use crate::analyse::stats::{Distribution, Values};
use crate::analyse::summary::Summary;
use crate::case::{Apart, Case, Fallback, Measurements, Metric, Nature, Row, Series};

/// So many rows of a case are tallied together.
const PENDING_ROWS: usize = 8;

#[derive(Default)]
pub(super) struct Collector<'a> {
    runs: Runs<'a>,
    origins: Vec<Origin>,
    /// The origin that each run's case number stands for.
    numbered: HashMap<(String, u64), usize>,
    /// A file's rows share their series, so its address finds the origin without reading it. The
    /// series is kept, so that no other can take that address.
    by_address: HashMap<*const Series, (usize, Arc<Series>)>,
    cases: HashMap<(Case, Conditions, Option<Fallback>), usize>,
    tallies: Vec<Tally>,
    pub copies: u64,
}

/// A series, where it is tallied, and a digest of each of its samples so far.
struct Origin {
    series: Arc<Series>,
    /// By the way in which an attempt fell back, if it did.
    tallies: BTreeMap<Option<Fallback>, usize>,
    digests: HashMap<u64, u64>,
}

struct Tally {
    /// The lowest case number, which orders the table whatever the order of rows.
    number: u64,
    conditions: Conditions,
    fallback: Option<Fallback>,
    summary: Summary,
    values: [Values; Metric::COUNT],
    /// For each attempt that timed out, the least time that each milestone can have taken.
    timeouts: BTreeMap<usize, Vec<u64>>,
    /// Rows on their way to `values`. Cases are interleaved, so with thousands of them a row alone
    /// would miss the cache once for each metric.
    pending: Pending,
}

/// Rows, without the room that their absent metrics would take.
#[derive(Default)]
struct Pending {
    rows: usize,
    metrics: Vec<u8>,
    values: Vec<u64>,
}

impl<'a> Collector<'a> {
    pub fn new(runs: Runs<'a>) -> Self {
        Self {
            runs,
            ..Self::default()
        }
    }

    pub fn add(&mut self, row: &Row) -> Result<(), String> {
        let address = Arc::as_ptr(&row.series);
        let origin = match self.by_address.get(&address) {
            Some(&(origin, _)) => origin,
            None => {
                let origin = self.admit(&row.series)?;
                (self.by_address).insert(address, (origin, Arc::clone(&row.series)));
                origin
            }
        };
        let digest = FixedState::default().hash_one((&row.measurements, &row.failure));
        match self.origins[origin].digests.insert(row.sample, digest) {
            None => {
                let fallback = Fallback::of(&row.measurements).filter(|_| row.failure.is_none());
                self.tally(origin, fallback).add(row);
            }
            Some(earlier) if earlier == digest => self.copies += 1,
            Some(_) => {
                return Err(format!(
                    "sample {} of case {} appears twice with different values",
                    row.sample, row.series.number
                ));
            }
        }
        Ok(())
    }

    /// Finds or makes the origin of a series.
    fn admit(&mut self, series: &Arc<Series>) -> Result<usize, String> {
        let place = self.numbered.entry((series.run.clone(), series.number));
        let origin = *place.or_insert(self.origins.len());
        match self.origins.get(origin) {
            Some(earlier) if earlier.series == *series => return Ok(origin),
            Some(earlier) => {
                return Err(format!(
                    "the settings of case {} differ from those in its earlier rows ({})",
                    series.number, earlier.series.case
                ));
            }
            None => {}
        }
        self.origins.push(Origin {
            series: Arc::clone(series),
            tallies: BTreeMap::new(),
            digests: HashMap::new(),
        });
        Ok(origin)
    }

    fn tally(&mut self, origin: usize, fallback: Option<Fallback>) -> &mut Tally {
        let Origin {
            series, tallies, ..
        } = &mut self.origins[origin];
        let index = *tallies.entry(fallback).or_insert_with(|| {
            let conditions = self.runs.conditions(series);
            let key = (series.case.clone(), conditions.clone(), fallback);
            let index = *self.cases.entry(key).or_insert_with(|| {
                self.tallies.push(Tally::new(series, conditions, fallback));
                self.tallies.len() - 1
            });
            self.tallies[index].join(series);
            index
        });
        &mut self.tallies[index]
    }

    /// How many different rows each run has given.
    pub fn rows_by_run(&self) -> HashMap<&str, u64> {
        let mut rows = HashMap::new();
        for origin in &self.origins {
            *rows.entry(origin.series.run.as_str()).or_default() += origin.digests.len() as u64;
        }
        rows
    }

    pub fn finish(mut self) -> Vec<Summary> {
        for ((case, conditions, fallback), &index) in &self.cases {
            let intended = self.cases.get(&(case.clone(), conditions.clone(), None));
            if let (Some(_), Some(&intended)) = (fallback, intended) {
                self.tallies[intended].summary.fell_back += self.tallies[index].summary.succeeded;
            }
        }
        // No two are equal, and a stable sort would copy them all.
        self.tallies
            .sort_unstable_by(|a, b| a.order().cmp(&b.order()));
        let all = (self.tallies.iter()).map(|it| (&it.summary.case, &it.conditions));
        let apart = conditions::tell_apart(&Vec::from_iter(all));
        zip(self.tallies, apart)
            .map(|(tally, apart)| tally.finish(apart))
            .collect()
    }
}

impl Tally {
    fn new(series: &Series, conditions: Conditions, fallback: Option<Fallback>) -> Self {
        Self {
            number: series.number,
            conditions,
            fallback,
            summary: Summary {
                case: series.case.clone(),
                variant: String::new(),
                rank: 0,
                baseline: None,
                role: Default::default(),
                runs: BTreeSet::new(),
                jobs: 1,
                network: series.network.clone(),
                backends: BTreeSet::new(),
                variable_time: Vec::new(),
                succeeded: 0,
                timed_out: 0,
                fell_back: 0,
                failures: BTreeMap::new(),
                distributions: [const { None }; Metric::COUNT],
            },
            values: [Values::EMPTY; Metric::COUNT],
            timeouts: BTreeMap::new(),
            pending: Pending::default(),
        }
    }

    fn join(&mut self, series: &Series) {
        self.number = self.number.min(series.number);
        self.summary.runs.insert(series.run.clone());
        (self.summary.backends).extend(Some(series.backend.clone()).filter(|it| !it.is_empty()));
    }

    fn order(&self) -> impl Ord {
        (
            self.number,
            &self.summary.case,
            &self.conditions,
            self.fallback,
        )
    }

    fn add(&mut self, row: &Row) {
        if let Some(failure) = &row.failure {
            *self
                .summary
                .failures
                .entry(failure.cause.clone())
                .or_default() += 1;
            if failure.timed_out {
                self.add_timeout(row.measurements.clone().derive(), failure.limit_ns());
            }
            return;
        }
        self.summary.succeeded += 1;
        let (measured, pending) = (row.measurements.clone().derive(), &mut self.pending);
        for &metric in Metric::VARIANTS {
            if let Some(value) = measured[metric] {
                pending.metrics.push(metric as u8);
                pending.values.push(value);
            }
        }
        pending.rows += 1;
        if pending.rows == PENDING_ROWS {
            self.flush();
        }
    }

    /// A milestone that was not reached lies beyond the limit, and beyond those that were.
    fn add_timeout(&mut self, reached: Measurements, limit: Option<u64>) {
        self.summary.timed_out += 1;
        let milestones = (Metric::VARIANTS.iter()).filter(|it| it.nature() == Nature::Milestone);
        let latest = milestones.clone().filter_map(|&it| reached[it]).max();
        let end = limit.max(latest).unwrap_or(0);
        for &metric in milestones {
            let start = match metric {
                Metric::HandshakeNs => reached[Metric::ConnectNs].unwrap_or(end),
                _ => 0,
            };
            (self.timeouts.entry(metric as usize).or_default())
                .push(reached[metric].unwrap_or(end - start));
        }
    }

    fn finish(mut self, apart: Apart) -> Summary {
        self.flush();
        let (mut summary, fallback) = (self.summary, self.fallback);
        summary.case.handshake.apart = Apart { fallback, ..apart };
        for (at, values) in self.values.into_iter().enumerate() {
            let timeouts = self.timeouts.remove(&at).unwrap_or_default();
            // Timeouts say nothing of what the successes did not measure.
            if summary.succeeded == 0 || !values.is_empty() {
                summary.distributions[at] = Distribution::with_timeouts(values, timeouts);
            }
        }
        summary
    }

    fn flush(&mut self) {
        let Pending {
            rows,
            metrics,
            values,
        } = &mut self.pending;
        for (metric, value) in zip(metrics.drain(..), values.drain(..)) {
            self.values[usize::from(metric)].push(value);
        }
        *rows = 0;
    }
}
