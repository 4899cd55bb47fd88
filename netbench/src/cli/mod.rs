//! The command line. Results go to standard output; progress and warnings to standard error.

mod cert;
mod client;
mod doctor;
mod dry_run;
mod endpoint;
mod interrupt;
mod nike;
mod report;
mod run;
mod server;
mod table;
mod trace;

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::str::FromStr;

use clap::{Parser, Subcommand};

use crate::text::printable;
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
    Table(table::Args),
    Report(report::Args),
    Doctor(doctor::Args),
    Trace(Box<trace::Args>),
    Cert(cert::Args),
    Server(server::Args),
    Client(client::Args),
    Nike(nike::Args),
}

/// Runs the `netbench` command on this process's arguments.
pub fn main() -> ExitCode {
    main_with(|_| Ok(()))
}

/// Runs the `netbench` command with the algorithms that `register` adds, under their own names.
pub fn main_with(register: impl Fn(&mut Registry) -> Result<()>) -> ExitCode {
    let algorithms = Algorithms(&register);
    let result = match Cli::parse().command {
        Command::Run(args) => run::run(args, algorithms),
        Command::Table(args) => table::run(&args),
        Command::Report(args) => report::run(&args),
        Command::Doctor(args) => doctor::run(&args),
        Command::Trace(args) => trace::run(&args, algorithms),
        Command::Cert(args) => cert::run(&args, algorithms),
        Command::Server(args) => server::run(&args, algorithms),
        Command::Client(args) => client::run(&args, algorithms),
        Command::Nike(args) => nike::run(&args),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tell(&format!("error: {error}"));
            ExitCode::from(error.exit_code())
        }
    }
}

/// Makes the registry, once a command knows its field back end.
#[derive(Clone, Copy)]
struct Algorithms<'a>(&'a dyn Fn(&mut Registry) -> Result<()>);

impl Algorithms<'_> {
    fn registry(self, backend: FieldBackend) -> Result<Registry> {
        let mut registry = Registry::new(backend.0);
        self.0(&mut registry)?;
        Ok(registry)
    }
}

/// The value of `--backend`. `None` is `auto`.
#[derive(Clone, Copy, Default)]
struct FieldBackend(Option<csidh::Backend>);

impl FromStr for FieldBackend {
    type Err = <csidh::Backend as FromStr>::Err;

    fn from_str(typed: &str) -> Result<Self, Self::Err> {
        unless_auto(typed).map(Self)
    }
}

fn unless_auto<T: FromStr>(typed: &str) -> Result<Option<T>, T::Err> {
    let typed = typed.to_ascii_lowercase();
    (typed != "auto").then(|| typed.parse()).transpose()
}

/// The value of `--cores`.
fn cores(typed: &str) -> Result<NonZeroUsize, &'static str> {
    let cores = typed
        .parse()
        .ok()
        .filter(|cores: &NonZeroUsize| cores.get() <= 1024);
    cores.ok_or("give a number from 1 to 1024")
}

/// Writes a result to standard output. A reader that has left, as `head` does, is no error.
fn print(text: &str) -> Result<()> {
    let mut output = io::stdout().lock();
    match output
        .write_all(text.as_bytes())
        .and_then(|()| output.flush())
    {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.map_err(Error::io("write to standard output")),
    }
}

/// Writes one line to standard error, where a failure has nowhere to be reported.
pub(crate) fn tell(line: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(line));
}
