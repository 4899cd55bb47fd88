//! `netbench table`

use std::path::PathBuf;

use super::{print, tell};
use crate::{Format, Result, Results};

/// Print the comparison table of stored runs.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  netbench table runs/first runs/second --format json")]
pub(super) struct Args {
    /// Run folders, or samples.csv files. Their rows are merged.
    #[arg(value_name = "DIR", required = true)]
    runs: Vec<PathBuf>,
    /// How to write the table.
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(super) fn run(args: &Args) -> Result<()> {
    show(&Results::load(&args.runs)?, args.format)
}

/// Prints the table, and then the warnings, where they are seen.
pub(super) fn show(results: &Results, format: Format) -> Result<()> {
    print(&results.table(format))?;
    for warning in results.warnings() {
        tell(&format!("warning: {warning}"));
    }
    Ok(())
}
