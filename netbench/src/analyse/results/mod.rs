//! The rows of one or more runs, gathered by case.

mod collect;
mod conditions;
mod selection;
mod sources;

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use self::collect::Collector;
use self::conditions::Runs;
pub(crate) use self::selection::Selection;
use super::summary::{Summary, variable_time_parts, with_baselines};
use crate::analyse::criterion::Chosen;
use crate::analyse::warnings::{self, Warning};
use crate::case::order::distinct;
use crate::case::{Goal, Manifest, Metric};
use crate::store::samples;
use crate::{Error, Result};

/// Progress is told after so many rows.
const ROWS_PER_STEP: u64 = 10_000;

/// Stored runs, ready to be shown as a table.
#[derive(Debug)]
pub struct Results {
    pub(crate) cases: Vec<Summary>,
    /// One for each run or shard, oldest first.
    pub(crate) manifests: Vec<Manifest>,
    /// Some rows belong to none of the manifests.
    pub(crate) unknown_machine: bool,
    pub(crate) warnings: Vec<Warning>,
    pub(crate) chosen: Chosen,
}

impl Results {
    /// Reads run folders, folders of shards, or `samples.csv` files alone. A row that appears twice
    /// counts once, and so does a shard that was run twice. A damaged folder beside sound ones is a
    /// warning.
    pub fn load(paths: &[impl AsRef<Path>]) -> Result<Self> {
        Self::select(paths, &Selection::default())
    }

    pub(crate) fn select(paths: &[impl AsRef<Path>], selection: &Selection) -> Result<Self> {
        let (mut warnings, mut unreadable, mut readable) = (Vec::new(), Vec::new(), 0);
        let sources = sources::find(paths, &mut warnings, &mut unreadable)?;
        let mut runs = Runs::default();
        sources::runs(&sources).for_each(|shards| runs.add(&shards));
        let (mut collector, mut rows) = (Collector::new(runs), 0);
        for source in &sources {
            // Rows that contradict each other leave no way to tell which are right.
            let mut contradicts = false;
            let add = |row| {
                rows += 1;
                if let Some(on_rows) = selection.on_rows.filter(|_| rows % ROWS_PER_STEP == 0) {
                    on_rows(rows);
                }
                collector.add(&row).inspect_err(|_| contradicts = true)
            };
            let gaps = match samples::read(&source.file, add) {
                Ok(gaps) => gaps,
                Err(error) if contradicts => return Err(error),
                Err(error) => {
                    unreadable.push((source.file.clone(), error));
                    continue;
                }
            };
            readable += 1;
            warnings.extend((gaps.torn).map(|line| Warning::TornRow(source.file.clone(), line)));
            if !gaps.removed.is_empty() {
                warnings.push(Warning::RemovedColumns(source.file.clone(), gaps.removed));
            }
        }

        for (file, error) in unreadable {
            // A mistyped name is no damaged shard.
            if readable == 0 || paths.iter().any(|path| path.as_ref() == file) {
                return Err(error);
            }
            warnings.push(Warning::unreadable(file, error));
        }

        let mut unclaimed = collector.rows_by_run();
        let mut manifests: Vec<Manifest> = Vec::new();
        for source in &sources {
            let Some(manifest) = &source.manifest else {
                continue;
            };
            // Copies of a folder are neighbours, and their rows are counted together.
            if (manifests.last()).is_some_and(|last| last.run == manifest.run) {
                continue;
            }
            let found = unclaimed.remove(manifest.run.as_str()).unwrap_or(0);
            let expected = manifest.attempts();
            if found < expected {
                warnings.push(Warning::Incomplete {
                    file: source.file.clone(),
                    found,
                    expected,
                });
            }
            manifests.push(manifest.clone());
        }
        let unknown_machine = !unclaimed.is_empty();
        if collector.copies > 0 {
            warnings.push(Warning::Copies(collector.copies));
        }
        let mut cases = collector.finish();
        let jobs = HashMap::<_, _>::from_iter(manifests.iter().map(|run| (&run.run, run.jobs)));
        for summary in &mut cases {
            let jobs = summary.runs.iter().filter_map(|run| jobs.get(run).copied());
            summary.jobs = jobs.max().unwrap_or(1);
            summary.variable_time = variable_time_parts(&summary.case.handshake, &manifests);
        }
        keep_experiments_together(&mut cases, &manifests);
        tell_recordings_apart(&mut cases);
        let cases = selection.apply(cases, &manifests, &mut warnings)?;
        let reviewed = Vec::from_iter(with_baselines(&cases));
        warnings.extend(warnings::review(&reviewed, &manifests));
        let handshakes = reviewed.iter().map(|it| &it.case.handshake);
        if let Some(Err(cause)) = (selection.chosen.goal).map(|it| it.check(handshakes.clone())) {
            let advice = "or keep one transport with --where";
            return Err(Error::Usage(format!("--metric: {cause}, {advice}")));
        }
        let goal = match (selection.chosen.goal).or_else(|| usual_goal(&cases, &manifests)) {
            // Over QUIC the two are one, and only `sfin` starts alike in merged runs of both transports.
            Some(Goal::Handshake) if handshakes.clone().any(|it| it.carriage.is_quic()) => {
                Some(Goal::Sfin)
            }
            goal => goal,
        };
        if let Some(goal) = goal.filter(|&it| it != Goal::Cfin && has_packet_times(&cases)) {
            warnings.push(Warning::NotInPackets(goal.metric()));
        }
        Ok(Self {
            chosen: Chosen {
                goal,
                ..selection.chosen
            },
            cases,
            manifests,
            unknown_machine,
            warnings: warnings::abridged(warnings),
        })
    }

    /// `None` unless every row's machine is known.
    pub(crate) fn cpus(&self) -> Option<BTreeSet<&String>> {
        let cpus = self.manifests.iter().map(|manifest| &manifest.cpu);
        (!self.unknown_machine).then(|| cpus.collect())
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

fn has_packet_times(cases: &[Summary]) -> bool {
    with_baselines(cases).any(|it| it.case.handshake.foreign.is_timed_by_packets())
}

/// The one that the experiments agree on. Packets tell only the client's Finished, and other rows
/// without a first byte the server's.
fn usual_goal(cases: &[Summary], manifests: &[Manifest]) -> Option<Goal> {
    let mut timed = cases.iter().filter(|it| it.succeeded > 0);
    match distinct(manifests.iter().map(|run| run.experiment.metric))[..] {
        [Some(goal)] => Some(goal),
        _ if has_packet_times(cases) => Some(Goal::Cfin),
        _ if timed
            .clone()
            .any(|it| it.get(Metric::FirstByteNs).is_some()) =>
        {
            None
        }
        _ => timed.next().map(|_| Goal::Sfin),
    }
}

/// Each experiment numbers its cases from 1, which would interleave the links of different ones.
fn keep_experiments_together(cases: &mut [Summary], manifests: &[Manifest]) {
    let mut first_run = HashMap::new();
    for (index, run) in manifests.iter().enumerate() {
        for link in &run.experiment.links {
            first_run.entry(link).or_insert(index);
        }
    }
    cases.sort_by_cached_key(|summary| first_run.get(&summary.case.link).copied());
}

/// Where one file name has stood for different recordings, each link's name gains the digest.
fn tell_recordings_apart(cases: &mut [Summary]) {
    fn named(summary: &Summary) -> impl Iterator<Item = (String, String)> {
        let link = &summary.case.link;
        let both = std::iter::zip(link.files(), link.digests());
        both.filter_map(|(file, digest)| Some((file?.to_owned(), digest?.to_owned())))
    }
    let mut digests = HashMap::<_, BTreeSet<_>>::new();
    for (file, digest) in cases.iter().flat_map(named) {
        digests.entry(file).or_default().insert(digest);
    }
    for summary in cases {
        for (file, digest) in distinct(named(summary)) {
            if digests[&file].len() > 1 {
                summary.case.link.name += &format!(", {file} as {digest}");
            }
        }
    }
}

#[cfg(test)]
pub(crate) mod tests;
