//! `netbench run`

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use super::{Algorithms, FieldBackend, table, tell};
use crate::{Error, Experiment, Format, Result, Results, RunOptions, experiment};

/// Run an experiment on emulated links, and print its table.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  netbench run\n  netbench run mine.toml --samples 100 --out runs/mine"
)]
pub(super) struct Args {
    /// A built-in preset, or an experiment file.
    #[arg(value_name = "PRESET | FILE", default_value = "quick")]
    experiment: PathBuf,
    /// The run folder [default: a new one under runs/].
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Attempts per case, in place of the experiment's.
    #[arg(long, value_name = "N", value_parser = experiment::samples)]
    samples: Option<u64>,
    /// How links are emulated: auto, netem, packet or stream.
    #[arg(long, default_value = "auto", value_parser = network)]
    network: Network,
    /// The field arithmetic: auto, portable, mulx or avx2.
    #[arg(long, default_value = "auto")]
    backend: FieldBackend,
    /// The cores that client and server share, half each [default: all].
    #[arg(long, value_name = "N", value_parser = super::cores)]
    cores: Option<NonZeroUsize>,
    /// How to write the table.
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// `None` is `auto`.
#[derive(Clone)]
struct Network(Option<linkemu::Backend>);

fn network(typed: &str) -> Result<Network, linkemu::Error> {
    super::unless_auto(typed).map(Network)
}

pub(super) fn run(args: Args, algorithms: Algorithms<'_>) -> Result<()> {
    let mut experiment = Experiment::load(&args.experiment, &algorithms.registry(args.backend)?)?;
    if let Some(samples) = args.samples {
        experiment.set_samples(samples)?;
    }
    let folder = experiment.run(&RunOptions {
        out: args.out,
        network: args.network.0,
        cores: args.cores,
        progress: true,
    })?;
    conclude(&folder, args.format)
}

/// Prints the table of a run that has just ended, from its stored rows. Any failed attempt fails it.
pub(super) fn conclude(folder: &Path, format: Format) -> Result<()> {
    let results = Results::load(&[folder])?;
    table::show(&results, format)?;
    tell(&format!("the samples are in {}", folder.display()));
    match results.failed() {
        0 => Ok(()),
        failed => Err(Error::Refused(format!(
            "{failed} of the attempts failed; samples.csv gives each cause"
        ))),
    }
}
