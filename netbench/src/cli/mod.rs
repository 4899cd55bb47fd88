//! The command line. Results go to standard output; progress and warnings to standard error.

mod table;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::text::printable;
use crate::{Error, Result};

/// Latency experiments with post-quantum TLS handshakes.
#[derive(Parser)]
#[command(name = "netbench", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Table(table::Args),
}

/// Runs the `netbench` command on this process's arguments.
pub fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Table(args) => table::run(&args),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tell(&format!("error: {error}"));
            ExitCode::from(error.exit_code())
        }
    }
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
