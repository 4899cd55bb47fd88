//! The command line. Results go to standard output; progress and warnings to standard error.

mod algorithms;
mod calibrate;
mod cert;
mod client;
mod completions;
mod doctor;
mod dry_run;
mod endpoint;
mod flags;
mod interrupt;
#[cfg(target_os = "linux")]
mod link;
mod nike;
mod preset;
mod reference;
mod report;
mod reproduce;
mod run;
mod server;
mod table;
mod trace;

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::str::FromStr;

use clap::{CommandFactory, Parser, Subcommand};
use csidh::Parameters;

use crate::case::Protocol;
use crate::measure::progress::tell;
use crate::measure::waiting::{Waiting, aside};
use crate::store::experiment::Catalog;
use crate::{Error, Registry, Result};

/// Latency experiments with post-quantum TLS handshakes.
#[derive(Parser)]
#[command(name = "netbench", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    Preset(preset::Args),
    Table(table::Args),
    Report(report::Args),
    Doctor(doctor::Args),
    Algorithms(algorithms::Args),
    Calibrate(calibrate::Args),
    Trace(Box<trace::Args>),
    Cert(cert::Args),
    Server(Box<server::Args>),
    Client(Box<client::Args>),
    #[cfg(target_os = "linux")]
    Link(Box<link::Args>),
    Nike(nike::Args),
    Reproduce(reproduce::Args),
    Reference(reference::Args),
    Completions(completions::Args),
}

impl Command {
    /// The progress of the commands that show none of their own.
    fn waiting(&self) -> Option<Waiting> {
        Some(Waiting::on(match self {
            Self::Doctor(_) => "trying the back ends",
            Self::Calibrate(_) => "timing algorithms",
            Self::Trace(_) => "tracing",
            Self::Cert(_) => "working on certificates",
            _ => return None,
        }))
    }
}

/// Runs the `netbench` command on this process's arguments.
pub fn main() -> ExitCode {
    main_with(|_| Ok(()))
}

/// Runs the `netbench` command with the algorithms and protocols that `register` adds, under their own names.
pub fn main_with(register: impl Fn(&mut Registry) -> Result<()>) -> ExitCode {
    interrupt::survive_size_limit();
    let algorithms = Algorithms(&register);
    let command = parse().command;
    let waiting = command.waiting();
    let result = match command {
        Command::Run(args) => run::run(args, algorithms),
        Command::Preset(args) => preset::run(&args),
        Command::Table(args) => table::run(&args),
        Command::Report(args) => report::run(&args),
        Command::Doctor(args) => doctor::run(&args),
        Command::Algorithms(args) => algorithms::run(&args, algorithms),
        Command::Calibrate(args) => calibrate::run(&args, algorithms),
        Command::Trace(args) => trace::run(&args, algorithms),
        Command::Cert(args) => cert::run(&args, algorithms),
        Command::Server(args) => server::run(&args, algorithms),
        Command::Client(args) => client::run(&args, algorithms),
        #[cfg(target_os = "linux")]
        Command::Link(args) => match link::run(&args) {
            Ok(code) => return code,
            Err(error) => Err(error),
        },
        Command::Nike(args) => nike::run(&args),
        Command::Reproduce(args) => reproduce::run(&args),
        Command::Reference(args) => reference::run(&args),
        Command::Completions(args) => completions::run(&args),
    };
    drop(waiting);
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            error.lines().iter().for_each(|line| tell(line));
            ExitCode::from(error.exit_code())
        }
    }
}

fn parse() -> Cli {
    Cli::try_parse().unwrap_or_else(|error| {
        let (all, name) = (
            Cli::command(),
            std::env::args_os().nth(1).unwrap_or_default(),
        );
        flags::point_to_ours(error, all.find_subcommand(name)).exit()
    })
}

/// Makes the registry, once a command knows its field back end.
#[derive(Clone, Copy)]
struct Algorithms<'a>(&'a dyn Fn(&mut Registry) -> Result<()>);

impl Algorithms<'_> {
    fn registry(self, backend: FieldBackend) -> Result<Registry> {
        let mut registry = Registry::new(backend.0);
        self.0(&mut registry)?;
        Protocol::check_registered(&registry)?;
        Ok(registry)
    }

    /// For options, whose paths start from the working directory.
    fn catalog(self, backend: FieldBackend) -> Result<Catalog> {
        Ok(Catalog::new(self.registry(backend)?, "".as_ref()))
    }
}

/// A back end, or `None` for `auto`.
#[derive(Clone, Copy)]
struct OrAuto<T>(Option<T>);

/// The values of `--backend` and `--network`.
type FieldBackend = OrAuto<csidh::Backend>;
type Network = OrAuto<linkemu::Backend>;

impl<T: FromStr> FromStr for OrAuto<T> {
    type Err = T::Err;

    fn from_str(typed: &str) -> Result<Self, T::Err> {
        let typed = typed.to_ascii_lowercase();
        let chosen = (typed != "auto").then(|| typed.parse());
        chosen.transpose().map(Self)
    }
}

/// The value of `--cores`.
fn cores(typed: &str) -> Result<NonZeroUsize, &'static str> {
    let cores = typed
        .parse()
        .ok()
        .filter(|cores: &NonZeroUsize| cores.get() <= 1024);
    cores.ok_or("give a number from 1 to 1024")
}

/// The value of `--runs`.
fn runs() -> clap::builder::RangedI64ValueParser<u32> {
    clap::value_parser!(u32).range(1..=1_000_000)
}

fn warn_of_weakness(parameters: &Parameters) {
    let name = parameters.name();
    if !parameters.is_constant_time() {
        tell(&format!(
            "warning: {name} is variable-time: its timing reveals the key"
        ));
    }
    if parameters.log2_keys() < 128.0 {
        let bits = parameters.log2_keys();
        tell(&format!(
            "warning: {name} has only 2^{bits:.1} keys, under 2^128"
        ));
    }
}

fn warn_of_debug_build() {
    if cfg!(debug_assertions) {
        tell("warning: this debug build checks every bound, so it is slow; build with --release");
    }
}

/// Writes a result to standard output. A reader that has left, as `head` does, is no error.
fn print(text: &str) -> Result<()> {
    let mut output = io::stdout().lock();
    match aside(|| {
        output
            .write_all(text.as_bytes())
            .and_then(|()| output.flush())
    }) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.map_err(Error::io("write to standard output")),
    }
}

#[test]
fn every_subcommand_s_help_has_examples_that_parse() {
    fn check(command: &clap::Command, path: &str) {
        for subcommand in command.get_subcommands() {
            let path = format!("{path} {}", subcommand.get_name());
            let help = subcommand.get_after_help().map(ToString::to_string);
            let help = help
                .unwrap_or_default()
                .replace("\"$(cat bob.public)\"", "00")
                .replace("'python3 -m http.server 80'", "serve");
            assert!(help.contains(&path), "{path}");
            for line in help.lines().filter_map(|line| line.split_once("netbench ")) {
                let words = line.1.trim_end_matches(')').split(' ');
                let words = words.take_while(|&word| word != ">");
                let parsed = Cli::try_parse_from(["netbench"].into_iter().chain(words));
                assert!(parsed.is_ok(), "{line:?}");
            }
            check(subcommand, &path);
        }
    }
    check(&Cli::command(), "netbench");
}
