//! `netbench completions`

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, print};
use crate::Result;

/// Print a script with which your shell completes this command's words.
#[derive(clap::Args)]
#[command(after_help = "Example, for ~/.bashrc:\n  source <(netbench completions bash)")]
pub(super) struct Args {
    #[arg(value_enum, ignore_case = true)]
    shell: Shell,
}

pub(super) fn run(args: &Args) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "netbench", &mut script);
    print(&String::from_utf8_lossy(&script))
}
