//! Runs an experiment on emulated links, and writes each attempt to its run folder.

mod descriptors;
mod emulated;
mod executor;
mod forecast;
#[cfg(target_os = "linux")]
mod foreign;
mod idle;
mod ledger;
mod links;
mod order;
mod permission;
mod plan;
mod replay;
mod retrace;
mod seeds;
mod set_up;
mod simulated;
mod stored;
mod warm;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use linkemu::Backend;

use self::emulated::PairExecutor;
pub(crate) use self::executor::Executor;
pub(crate) use self::forecast::forecast;
use self::idle::Idle;
use self::ledger::OpenRun;
pub(crate) use self::ledger::{Ledger, Standing};
pub(crate) use self::order::Slot;
pub(crate) use self::plan::Plan;
pub(crate) use self::retrace::{Sample, retrace};
pub(crate) use self::set_up::Prediction;
use self::simulated::SimulatedExecutor;
use self::warm::WarmCosts;
use super::affinity::{join, spawn_on_share};
use super::awake::Awake;
use super::cores::Cores;
use super::progress::{Estimate, Progress, tell};
use super::tracing::{Keeper, Traces};
use super::waiting::Waiting;
use super::watchdog::Watchdog;
use crate::case::{Design, Handshake, Manifest, Shard};
use crate::store::experiment::Experiment;
use crate::store::folder::RunFolder;
use crate::{Error, Result};

/// Between the starts of two jobs. It is ample for the flights of one attempt.
const LONGEST_GAP: Duration = Duration::from_millis(10);

/// Where and how an experiment runs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RunOptions {
    /// The run folder, which must not hold a run unless `resume` is set. The default is a new one
    /// under `runs/`.
    pub out: Option<PathBuf>,
    /// Makes only the attempts that `out` lacks, also of more samples than it began with.
    /// `shard`, `network` and `cores` then default to
    /// those of the stored run.
    pub resume: bool,
    /// The part of the experiment to run. The default is all of it.
    pub shard: Option<Shard>,
    /// The link's back end. The default is [the best for its links](Backend::auto_for).
    pub network: Option<Backend>,
    /// How many pairs of client and server run side by side. The default is one, and on `sim` one
    /// for each core.
    pub jobs: Option<NonZeroUsize>,
    /// The cores of each pair. The default is an equal share of all that this process may use.
    /// On `sim` they are simulated, and the default is 2.
    pub cores: Option<NonZeroUsize>,
    /// The attempts whose traces are kept in the folder's `traces`. The default is none, or
    /// what a resumed run has been keeping.
    pub traces: Vec<Traces>,
    /// Keeps idle cores spinning, or not. The default is as the stored run did, or else as a short
    /// trial decides.
    pub awake: Option<bool>,
    /// Times each real algorithm at the start, and then runs its model. A resumed run does as it
    /// began, with the times that it stored.
    pub replay_compute: bool,
    /// Shows progress, warnings and failures on standard error.
    pub progress: bool,
    /// Runs the experiment's commands. They may call this program, so only `netbench run` sets it.
    pub(crate) allow_commands: bool,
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

    fn waiting(&self, step: &str) -> Waiting {
        Waiting::on_if(self.progress, step)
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
        permission::check_allowed(&self.design, options)?;
        let mut options = options.clone();
        if options.traces.is_empty() {
            options.traces = (options.run_to_resume()?).map_or_else(Vec::new, Traces::kept_in);
        }
        let options = &options;
        let waiting = options.waiting("preparing the run");
        let mut experiment = self.replaying(options)?;
        if !experiment.unrecorded().is_empty() {
            // Timing takes a while, so what will be refused is refused first.
            Plan::preview(&experiment.design, options)?;
        }
        experiment.record(options)?;
        drop(waiting);
        let is_traced = !options.traces.is_empty();
        let network = Plan::network(&experiment.design, options)?;
        permission::check_possible(&experiment.design, network)?;
        let options = &RunOptions {
            network: Some(network),
            ..options.clone()
        };
        if network == Backend::Sim {
            let pairs = Idle::new(&experiment.design, &experiment.registry, is_traced);
            let build = |plan: &Plan<'_>, job| SimulatedExecutor::new(plan, job, &pairs);
            return experiment.run_on(ledger, options, build);
        }
        let idle = Idle::new(&experiment.design, &experiment.registry, is_traced);
        let watchdog = Watchdog::start()?;
        let (machine, mut warm_costs) = (Cores::new(None), None);
        let mut pair = |plan: &_, job| {
            let warm_costs = warm_costs.get_or_insert_with(|| WarmCosts::new(plan, machine));
            PairExecutor::new(plan, job, &idle, &watchdog, warm_costs)
        };
        #[cfg(target_os = "linux")]
        if experiment.design.has_commands() {
            if is_traced {
                options.tell("warning: handshakes with commands keep no traces");
            }
            let files = super::foreign::Files::new(&experiment.design, &experiment.registry)?;
            return experiment.run_on(ledger, options, |plan, job| {
                foreign::CommandExecutor::new(plan, pair(plan, job)?, &files)
            });
        }
        experiment.run_on(ledger, options, pair)
    }

    /// `build` makes the executor of each job, on that job's CPUs.
    fn run_on<'a, R: Executor>(
        &'a self,
        ledger: &Ledger,
        options: &RunOptions,
        mut build: impl FnMut(&Plan<'a>, usize) -> Result<R> + Send,
    ) -> Result<PathBuf> {
        let waiting = options.waiting("planning the run");
        let resumed = options.run_to_resume()?;
        let locked = resumed.map(RunFolder::lock).transpose();
        let plan = Plan::new(&self.design, options, resumed);
        // That needs no lock, so its folder may be read-only.
        if let Some(folder) = resumed.filter(|_| plan.as_ref().is_ok_and(Plan::is_complete)) {
            options.tell(&format!("{} is complete already", folder.display()));
            return Ok(folder.to_owned());
        }
        let (locked, plan) = (locked?, plan?);
        plan.warnings()
            .iter()
            .for_each(|warning| options.tell(warning));
        options.tell("making certificates");
        let build = |job| {
            waiting.step(match job {
                0 => "making certificates".to_owned(),
                _ => format!("starting job {} of {}", job + 1, plan.jobs),
            });
            thread::scope(|scope| {
                join(spawn_on_share(scope, (job, plan.jobs), || {
                    build(&plan, job)
                }))
            })
        };
        let executors: Vec<R> = (0..plan.jobs).map(build).collect::<Result<_>>()?;
        waiting.step("predicting the time");
        let guesses = forecast(&self.design, &self.registry)?.into_iter();
        let guesses = guesses.map(|it| it.on(plan.network));
        let estimate = Estimate::new(guesses.zip(plan.left.iter().copied()), plan.jobs);
        let gap = gap_between_starts(&plan, &estimate);

        let stored = plan
            .stored
            .as_ref()
            .map(|stored| stored.manifest.kept_awake);
        let awake = (executors[0].keeps_real_time())
            .then(|| Awake::new(options.awake.or(stored)))
            .flatten();
        let mut backends = executors[0].field_backends();
        if let Some(stored) = &plan.stored {
            backends = Vec::from_iter(backends.into_iter().map(|it| stored.backend_name(it?)));
        }
        drop(waiting);
        let path = ledger.open(|| {
            let mut now = plan.manifest(backends.iter().flatten().copied());
            now.kept_awake = awake.is_some();
            let (folder, manifest) = open_folder(&plan, now, locked, options)?;
            let progress = Progress::new(estimate, plan.attempts_stored(), options.progress);
            Ok(OpenRun::new(
                folder,
                progress,
                &manifest,
                &backends,
                plan.slots(),
            ))
        })?;
        let is_traced = !options.traces.is_empty();
        let keeper = is_traced.then(|| Keeper::new(&options.traces, &path, plan.manifest([])));
        work(executors, gap, ledger, keeper.as_ref()).map(|()| path)
    }
}

/// A variable-time scheme's speed depends on the key. With one certified key, a case would
/// measure that key's luck, and its intervals would not show it.
fn needs_new_keys(design: &Design, handshake: &Handshake) -> bool {
    let uses_key = !handshake.compute.is_replayed() && !handshake.resumption;
    uses_key && design.variable_time.contains(&handshake.auth)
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
    stored.check_choices(&now)?;
    let mut manifest = stored.manifest.clone();
    if (&manifest.version, &manifest.commit) != (&now.version, &now.commit) {
        options.tell("warning: another build of netbench began this run; the manifest lists both");
    }
    manifest.resume(now);
    folder.resume(&manifest, stored.torn)?;
    options.tell(&format!("resuming {}", folder.path().display()));
    Ok((folder, manifest))
}

/// Makes every attempt of a new run on these executors, side by side, and returns its folder.
pub(super) fn run_new(
    executors: Vec<impl Executor>,
    manifest: &Manifest,
    out: Option<&Path>,
    estimate: Estimate,
) -> Result<PathBuf> {
    let (ledger, slots) = (Ledger::default(), order::slots(manifest.experiment.clone()));
    let path = ledger.open(|| {
        let (folder, progress) = (
            RunFolder::create(out, manifest)?,
            Progress::new(estimate, 0, true),
        );
        Ok(OpenRun::new(
            folder,
            progress,
            manifest,
            &executors[0].field_backends(),
            slots,
        ))
    })?;
    work(executors, Duration::ZERO, &ledger, None).map(|()| path)
}

/// Pairs that share cores and start together stay in step, and so wait for each other at every
/// flight. Their starts are spread over the time of one attempt.
fn gap_between_starts(plan: &Plan<'_>, estimate: &Estimate) -> Duration {
    if !plan.shares_cores() {
        return Duration::ZERO;
    }
    let attempts = plan.left.iter().sum::<u64>().max(1);
    estimate
        .remaining()
        .div_f64(attempts as f64)
        .min(LONGEST_GAP)
}

/// Runs the executors side by side, each from `gap` after the one before. One that fails stops the
/// others after their attempts.
fn work(
    executors: Vec<impl Executor>,
    gap: Duration,
    ledger: &Ledger,
    keeper: Option<&Keeper<'_>>,
) -> Result<()> {
    let jobs = executors.len();
    let ended = thread::scope(|scope| {
        let threads = executors
            .into_iter()
            .enumerate()
            .map(|(job, mut executor)| {
                let share = match executor.keeps_real_time() {
                    true => (job, jobs),
                    false => (0, 1),
                };
                let work = move || {
                    let outcome = executor::work(&mut executor, ledger, keeper);
                    (outcome.inspect_err(|_| ledger.abandon()), executor)
                };
                thread::sleep(gap);
                spawn_on_share(scope, share, work)
            });
        Vec::from_iter(Vec::from_iter(threads).into_iter().map(join))
    });
    // Closing a link would disturb the attempts of others. It is mostly waiting, so all close at once.
    thread::scope(|scope| {
        let close = |(outcome, executor)| {
            scope.spawn(move || drop(executor));
            outcome
        };
        Vec::from_iter(ended.into_iter().map(close))
    })
    .into_iter()
    .chain([ledger.finish()])
    .collect()
}

#[cfg(test)]
mod tests;
