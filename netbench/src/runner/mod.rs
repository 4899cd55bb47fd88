//! Runs an experiment on emulated links, and writes each attempt to its run folder.

mod affinity;
mod cores;
mod forecast;
mod ledger;
mod links;
mod order;
mod pair;
mod plan;
mod setup;
mod station;
mod stored;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;

use linkemu::Backend;

use self::affinity::{join, spawn_on_share};
pub(crate) use self::cores::Cores;
pub(crate) use self::forecast::forecast;
use self::ledger::Book;
pub(crate) use self::ledger::{Ledger, Standing};
pub(crate) use self::pair::{Pair, Report};
pub(crate) use self::plan::Plan;
pub(crate) use self::setup::Workshop;
use self::station::Station;
use crate::cli::tell;
use crate::folder::RunFolder;
use crate::manifest::Manifest;
use crate::progress::{Estimate, Progress};
use crate::samples::Series;
use crate::trace::Keeper;
use crate::{Error, Experiment, Result, Shard, Traces};

/// Where and how an experiment runs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RunOptions {
    /// The run folder, which must not hold a run unless `resume` is set. The default is a new one
    /// under `runs/`.
    pub out: Option<PathBuf>,
    /// Makes only the attempts that `out` lacks. `shard`, `network` and `cores` then default to
    /// those of the stored run.
    pub resume: bool,
    /// The part of the experiment to run. The default is all of it.
    pub shard: Option<Shard>,
    /// The link's back end. The default is the first that works here.
    pub network: Option<Backend>,
    /// How many pairs of client and server run side by side. The default is one.
    pub jobs: Option<NonZeroUsize>,
    /// The cores of each pair. The default is an equal share of all that this process may use.
    pub cores: Option<NonZeroUsize>,
    /// The attempts whose traces are kept in the folder's `traces`. The default is none.
    pub traces: Vec<Traces>,
    /// Shows progress, warnings and failures on standard error.
    pub progress: bool,
}

impl RunOptions {
    /// The folder of the run that goes on, if there is one yet.
    pub(crate) fn run_to_resume(&self) -> Result<Option<&Path>> {
        match &self.out {
            None if self.resume => Err(Error::Usage(
                "--resume needs the run's folder; give it with --out".to_owned(),
            )),
            out => Ok((out.as_deref()).filter(|out| self.resume && RunFolder::holds_run(out))),
        }
    }

    fn tell(&self, line: &str) {
        if self.progress {
            tell(line);
        }
    }
}

impl Experiment {
    /// Makes every attempt, and returns the run folder, for [`Results::load`](crate::Results::load).
    ///
    /// A handshake that fails is a row, not an error. This blocks until the run ends.
    pub fn run(&self, options: &RunOptions) -> Result<PathBuf> {
        self.run_into(&Ledger::default(), options)
    }

    /// As [`run`](Self::run), with a ledger from which the caller learns how far the run got.
    pub(crate) fn run_into(&self, ledger: &Ledger, options: &RunOptions) -> Result<PathBuf> {
        let resumed = options.run_to_resume()?;
        let locked = resumed.map(RunFolder::lock).transpose()?;
        let plan = Plan::new(&self.design, options, resumed)?;
        if let Some(folder) = resumed.filter(|_| plan.is_complete()) {
            options.tell(&format!("{} is complete already", folder.display()));
            return Ok(folder.to_owned());
        }
        if let Some(warning) = plan.overload() {
            options.tell(&warning);
        }
        options.tell("making certificates");
        let mut workshop = Workshop::new(&self.registry);
        let is_traced = !options.traces.is_empty();
        let build = |job| {
            let build = || Station::new(&plan, &mut workshop, is_traced);
            thread::scope(|scope| join(spawn_on_share(scope, (job, plan.jobs), build)))
        };
        let stations: Vec<Station<'_>> = (0..plan.jobs).map(build).collect::<Result<_>>()?;
        let guesses = forecast(&self.design, &self.registry)?.into_iter();
        let estimate = Estimate::new(guesses.zip(plan.left.iter().copied()), plan.jobs);

        let backends = stations[0].field_backends();
        let path = ledger.open(|| {
            let now = plan.manifest(backends.iter().flatten().copied());
            let (folder, manifest) = open_folder(&plan, now, locked, options)?;
            Ok(Book {
                folder,
                progress: Progress::new(estimate, plan.attempts_stored(), options.progress),
                series: series(&manifest, &backends),
                slots: Some(Box::new(plan.slots())),
            })
        })?;
        let keeper = is_traced
            .then(|| Keeper::new(&options.traces, &path, plan.manifest([]), &self.registry));
        work(stations, ledger, keeper.as_ref()).map(|()| path)
    }
}

/// The folder, ready for rows, and its manifest.
fn open_folder(
    plan: &Plan<'_>,
    now: Manifest,
    locked: Option<RunFolder>,
    options: &RunOptions,
) -> Result<(RunFolder, Manifest)> {
    let Some((mut folder, stored)) = locked.zip(plan.stored.as_ref()) else {
        let folder = RunFolder::create(options.out.as_deref(), &now)?;
        options.tell(&format!("writing to {}", folder.path().display()));
        return Ok((folder, now));
    };
    stored.check_field_backends(&now)?;
    let mut manifest = stored.manifest.clone();
    if (&manifest.version, &manifest.commit) != (&now.version, &now.commit) {
        options.tell("warning: another build of netbench began this run; the manifest lists both");
    }
    manifest.resume(now);
    folder.resume(&manifest, stored.torn)?;
    options.tell(&format!("resuming {}", folder.path().display()));
    Ok((folder, manifest))
}

/// Every case in the order of its number, given each handshake's field back end.
fn series(manifest: &Manifest, backends: &[Option<&str>]) -> Vec<Arc<Series>> {
    let on_link = |link| {
        let handshakes = backends.iter().enumerate();
        handshakes.map(move |(index, &backend)| Arc::new(manifest.series(link, index, backend)))
    };
    let links = 0..manifest.experiment.links.len();
    links.flat_map(on_link).collect()
}

/// Runs the stations side by side. One that fails stops the others after their attempts.
fn work(
    mut stations: Vec<Station<'_>>,
    ledger: &Ledger,
    keeper: Option<&Keeper<'_>>,
) -> Result<()> {
    let jobs = stations.len();
    thread::scope(|scope| {
        let threads = stations.iter_mut().enumerate().map(|(job, station)| {
            let work = move || {
                station
                    .work(ledger, keeper)
                    .inspect_err(|_| ledger.abandon())
            };
            spawn_on_share(scope, (job, jobs), work)
        });
        Vec::from_iter(threads).into_iter().try_for_each(join)
    })
}
