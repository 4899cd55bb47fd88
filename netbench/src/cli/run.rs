//! `netbench run`

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use rustix::process::{Resource, getrlimit, setrlimit};

use super::{Algorithms, FieldBackend, Network, dry_run, interrupt, table, tell};
use crate::analyse::criterion::Chosen;
use crate::analyse::results::Selection;
use crate::case::text::argument;
use crate::measure::runner::{Ledger, Standing};
use crate::measure::waiting::Waiting;
use crate::store::experiment;
use crate::store::folder::RunFolder;
use crate::{Error, Experiment, Format, Registry, Result, Results, RunOptions, Shard, Traces};

/// Run an experiment on emulated links, and print its table.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  netbench run
  netbench run paper --dry-run
  netbench run mine.toml --samples 100 --out runs/mine
  netbench run loss --network sim --samples 2000
  netbench run web --network sim --calibration server.json --seed 1
  netbench run --resume --out runs/mine
  netbench run paper --samples 8000 --shard 3/200 --out runs/paper/shard-3 --resume")]
pub(super) struct Args {
    /// tour, quick, paper, best, crossover, loss, candidates, signatures, nikes, web, mobile, iot, quic, or an
    /// experiment file [default: tour; with --resume, the stored experiment].
    #[arg(value_name = "PRESET | FILE")]
    experiment: Option<PathBuf>,
    /// The run folder [default: a new one under runs/].
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Make only the attempts that --out lacks. If it holds no run yet, start one.
    #[arg(long)]
    resume: bool,
    /// Make only part I of N, counted from 1. `netbench table` merges the parts.
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Print the cases and a predicted time, and write nothing.
    #[arg(long)]
    dry_run: bool,
    /// Run the experiment's server_command and client_command, which can do all that you can.
    #[arg(long)]
    allow_commands: bool,
    /// Attempts per case, in place of the experiment's. With --resume, more extend the run.
    #[arg(long, value_name = "N", value_parser = experiment::samples)]
    samples: Option<u64>,
    /// The seed of loss and jitter, in place of the experiment's.
    #[arg(long, value_name = "N", value_parser = experiment::seed)]
    seed: Option<u64>,
    /// Replay the times in this file, from `netbench calibrate`, at each end that names none.
    /// With a seed, a run on sim then repeats exactly on any machine.
    #[arg(long, value_name = "FILE", conflicts_with_all = ["replay_compute", "backend"])]
    calibration: Option<PathBuf>,
    /// What carries the packets: netem or packet, in real time; sim, on a virtual clock; or auto, the first that works.
    #[arg(long, default_value = "auto")]
    network: Network,
    /// The field arithmetic: auto, or one that `netbench doctor` lists.
    #[arg(long, default_value = "auto")]
    backend: FieldBackend,
    /// Pairs of client and server that run side by side, each on its own link [default: 1; on
    /// sim, one for each core].
    #[arg(long, value_name = "N", value_parser = super::cores)]
    jobs: Option<NonZeroUsize>,
    /// The cores of each pair, half for each end [default: an equal share of all; on sim,
    /// where they are simulated, 2].
    #[arg(long, value_name = "N", value_parser = super::cores)]
    cores: Option<NonZeroUsize>,
    /// Time each algorithm once, and then wait in place of computing, so that --jobs can far
    /// exceed the cores. The rows are marked as modelled.
    #[arg(long)]
    replay_compute: bool,
    /// Keep idle cores spinning, which steadies a virtual machine on a busy host: on or off
    /// [default: as a short trial decides].
    #[arg(long, value_name = "ON|OFF", value_parser = crate::case::text::truth)]
    awake: Option<bool>,
    /// Keep traces in the folder's traces/, for `netbench trace --from` [default: slowest,failed].
    #[arg(
        long,
        value_name = "WHICH",
        value_enum,
        value_delimiter = ',',
        ignore_case = true
    )]
    #[arg(num_args = 0..=1, default_missing_value = "slowest,failed")]
    traces: Vec<Traces>,
    #[command(flatten)]
    comparing: table::Comparing,
    /// How to write the table.
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(super) fn run(args: Args, algorithms: Algorithms<'_>) -> Result<()> {
    let mut options = RunOptions {
        out: args.out,
        resume: args.resume,
        shard: args.shard,
        network: args.network.0,
        jobs: args.jobs,
        cores: args.cores,
        traces: args.traces,
        awake: args.awake,
        replay_compute: args.replay_compute,
        progress: true,
        allow_commands: args.allow_commands,
    };
    let mut source = args.experiment;
    // `run DIR --resume` can mean nothing else.
    if options.resume && options.out.is_none() {
        options.out = source.take_if(|path| RunFolder::holds_run(path));
    }
    let registry = algorithms.registry(args.backend)?;
    let mut experiment = load(source.as_deref(), &options, &registry)?;
    if let Some(samples) = args.samples {
        experiment.set_samples(samples)?;
    }
    if let Some(seed) = args.seed {
        experiment.set_seed(seed);
    }
    if let Some(file) = args.calibration {
        experiment.set_calibration(file)?;
    }
    if let Some(goal) = args.comparing.metric {
        let refusal = |cause| Error::Usage(format!("--metric: {cause}"));
        goal.check(&experiment.design.handshakes).map_err(refusal)?;
    }
    experiment.design.metric = args.comparing.metric.or(experiment.design.metric);
    experiment
        .own_schemes
        .iter()
        .for_each(super::warn_of_weakness);
    raise_descriptor_limit();
    if args.dry_run {
        return dry_run::show(&experiment.replaying(&options)?, &options, args.format);
    }

    let ledger = Ledger::default();
    let flags = flags_to_repeat(&options, args.backend);
    let advise = move |standing| tell(&advice(&standing, &flags));
    let advise_on_stop = advise.clone();
    let watched = ledger.clone();
    interrupt::on_stop(move || {
        watched
            .freeze()
            .map_or_else(|| tell("stopped"), &advise_on_stop)
    })?;
    let folder = experiment.run_into(&ledger, &options);
    if let Some(standing) = ledger.close() {
        advise(standing);
    }
    conclude(&folder?, args.format, args.comparing.chosen())
}

fn load(source: Option<&Path>, options: &RunOptions, registry: &Registry) -> Result<Experiment> {
    match (source, options.run_to_resume()?, &options.out) {
        (Some(source), ..) => Experiment::load(source, registry),
        (None, Some(folder), _) => Experiment::stored(folder, registry),
        // More likely a mistyped folder than a wish for the first run.
        (None, None, Some(out)) if options.resume => Err(Error::Refused(format!(
            "{} holds no run to resume; to start one there, name its experiment",
            out.display()
        ))),
        (None, None, _) => Experiment::load(experiment::FIRST_RUN, registry),
    }
}

/// The usual 1024 would make many jobs close and reopen their links.
fn raise_descriptor_limit() {
    let mut limit = getrlimit(Resource::Nofile);
    limit.current = limit.maximum;
    let _ = setrlimit(Resource::Nofile, limit);
}

/// The manifest supplies every option that is left out here.
fn flags_to_repeat(options: &RunOptions, backend: FieldBackend) -> String {
    let jobs = options.jobs.map(|jobs| format!(" --jobs {jobs}"));
    let backend = backend.0.map(|backend| format!(" --backend {backend}"));
    let traces = options
        .traces
        .iter()
        .map(|which| format!(" --traces {which}"));
    let commands = (options.allow_commands).then(|| " --allow-commands".to_owned());
    jobs.into_iter()
        .chain(backend)
        .chain(traces)
        .chain(commands)
        .collect()
}

/// How to go on.
fn advice(standing: &Standing, flags: &str) -> String {
    let folder = argument(&standing.folder);
    format!(
        "stopped with {} of {} attempts stored; go on with: netbench run --resume --out {folder}{flags}",
        standing.stored, standing.attempts,
    )
}

/// Prints the table of a run that has just ended, from its stored rows. Any failed attempt fails it.
pub(super) fn conclude(folder: &Path, format: Format, chosen: Chosen) -> Result<()> {
    let waiting = Waiting::on(table::READING);
    let on_rows = table::count_rows(&waiting);
    let selection = Selection {
        chosen,
        on_rows: Some(&on_rows),
        ..Selection::default()
    };
    let results = Results::select(&[folder], &selection)?;
    let is_first_run =
        (results.manifests.iter()).any(|it| it.experiment.name == experiment::FIRST_RUN);
    let mut next = String::new();
    if is_first_run && format == Format::Text {
        table::show_briefly(&results)?;
        next += "; `netbench table` on that folder shows more, and `netbench report` draws it";
    } else {
        table::show(&results, format)?;
    }
    tell(&format!("the samples are in {}{next}", argument(folder)));
    match results.failed() {
        0 => Ok(()),
        failed => Err(Error::Refused(format!(
            "{failed} of the attempts failed; samples.csv gives each cause"
        ))),
    }
}
